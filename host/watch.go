package host

import (
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/wake"
	"taskhost/host/wire"
	"taskhost/projections"
)

// watch is a [Feed] of changes to an account's list of tasks. It keeps only the latest change of each task.
type watch struct {
	client  *Client
	changed wake.Bell

	mu      sync.Mutex
	opened  bool
	changes map[event.ID]*projections.Summary // nil for a task that was deleted
}

// Watch returns the changes to the list of tasks from now on.
func (c Reader) Watch() Feed {
	w := &watch{client: c.Client, changed: wake.NewBell(), changes: map[event.ID]*projections.Summary{}}
	c.host.watches.add(w)
	return w
}

func (h *Host) summaryChanged(account string, s projections.Summary) {
	if s.Messages > 0 {
		h.listChanged(account, s.Task, &s)
	}
}

func (h *Host) listChanged(account string, task event.ID, s *projections.Summary) {
	for _, w := range h.watches.list() {
		if w.client.epoch.account == account {
			w.note(task, s)
		}
	}
}

func (w *watch) note(task event.ID, s *projections.Summary) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changes[task] = s
	w.changed.Ring()
}

func (w *watch) Next() (u wire.Update, later <-chan struct{}, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.opened {
		w.opened = true
		return wire.Update{Reset: true, Live: true}, nil, nil
	}
	if len(w.changes) == 0 {
		return u, w.changed, nil
	}
	defer clear(w.changes)
	if len(w.changes) > wire.MaxPage {
		return wire.Update{Reset: true}, nil, nil
	}
	for task, s := range w.changes {
		if s == nil {
			u.Removed = append(u.Removed, task)
		} else {
			u.Tasks = append(u.Tasks, *s)
		}
	}
	return u, nil, nil
}

func (w *watch) Close() { w.client.host.watches.remove(w) }
