package host

import (
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// watch is the changes to an account's list that a subscriber has yet to be
// sent: the latest for each task. It is guarded by the host's lock.
type watch struct {
	account string
	changes map[event.ID]*projections.Summary // nil for a task that was deleted
	changed chan struct{}
}

func (h *Host) summaryChanged(account string, s projections.Summary) {
	if s.Messages > 0 {
		h.listChanged(account, s.Task, &s)
	}
}

func (h *Host) listChanged(account string, task event.ID, s *projections.Summary) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for w := range h.watches {
		if w.account == account {
			w.changes[task] = s
			signal(w.changed)
		}
	}
}

func init() { handle(wire.Watch, (*connection).watch) }

func (c *connection) watch(_ context.Context, r wire.SubscriptionRequest) (wire.None, error) {
	h := c.host
	return wire.None{}, c.subscribe(r.Subscription, event.ID{}, func(s *subscription) error {
		w := &watch{c.era.account, map[event.ID]*projections.Summary{}, make(chan struct{}, 1)}
		h.mu.Lock()
		h.watches[w] = true
		h.mu.Unlock()
		defer func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			delete(h.watches, w)
		}()
		for u := (wire.Update{Reset: true, Live: true}); ; u = h.takeChanges(w) {
			if u.Reset || len(u.Tasks)+len(u.Removed) > 0 {
				if err := s.send(u); err != nil {
					return err
				}
			}
			if err := s.awaitRoom(); err != nil {
				return err
			}
			if err := s.await(w.changed); err != nil {
				return err
			}
		}
	})
}

func (h *Host) takeChanges(w *watch) (u wire.Update) {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer clear(w.changes)
	if len(w.changes) > wire.MaxPage {
		return wire.Update{Reset: true}
	}
	for task, s := range w.changes {
		if s == nil {
			u.Removed = append(u.Removed, task)
		} else {
			u.Tasks = append(u.Tasks, *s)
		}
	}
	return u
}
