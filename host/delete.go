package host

import (
	"context"
	"os"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// Delete deletes one task.
func (c Tasks) Delete(ctx context.Context, r wire.TaskRequest) (wire.DeleteResult, error) {
	return c.DeleteMany(ctx, wire.DeleteRequest{Tasks: []event.ID{r.Task}})
}

// DeleteMany deletes tasks. It answers once their text is in none of the database's files.
func (c Tasks) DeleteMany(ctx context.Context, r wire.DeleteRequest) (result wire.DeleteResult, err error) {
	h := c.host
	for _, id := range r.Tasks {
		if err := c.owns(id); err != nil {
			return result, err
		}
	}
	result.Tasks, err = h.log.Relatives(c.epoch.account, r.Tasks)
	if err != nil {
		return result, err
	}
	var worktrees []*event.Worktree
	for _, id := range r.Tasks {
		if state, err := h.log.State(id); err == nil {
			worktrees = append(worktrees, state.Worktree)
		}
		if err := h.remove(id, c.sender); err != nil {
			return result, err
		}
	}
	result.Worktrees = c.dropWorktrees(worktrees...)
	result.Backups, err = h.log.Backups()
	if err != nil {
		return result, err
	}
	return result, h.log.Scrub(ctx)
}

// remove stops a task's work and makes it a tombstone. A damaged task has no work to stop.
func (h *Host) remove(id event.ID, by *sender) error {
	t, openErr := h.open(id)
	if openErr == nil {
		defer t.release()
		t.setGone(true)
		if r := t.running.Load(); r != nil {
			r.cancel(cancelledBy(by.by))
			<-r.done
		}
		for _, s := range h.workers.ofTask(t) {
			s.close()
		}
	}
	if err := h.log.Delete(id); err != nil {
		if openErr == nil {
			t.setGone(false)
		}
		return err
	}
	h.listChanged(by.epoch.account, id, nil)
	return os.RemoveAll(h.opts.Profile.Draft(id.String()))
}

func (t *task) setGone(gone bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.gone = gone
}
