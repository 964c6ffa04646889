package host

import (
	"context"
	"os"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

func init() {
	handle(wire.Delete, func(c *connection, ctx context.Context, r wire.TaskRequest) (wire.DeleteResult, error) {
		return c.delete(ctx, wire.DeleteRequest{Tasks: []event.ID{r.Task}})
	})
	handle(wire.DeleteMany, (*connection).delete)
}

// delete answers once the tasks' text is in none of the database's files.
func (c *connection) delete(ctx context.Context, r wire.DeleteRequest) (result wire.DeleteResult, err error) {
	h := c.host
	for _, id := range r.Tasks {
		if err := c.owns(id); err != nil {
			return result, err
		}
	}
	result.Tasks, err = h.log.Relatives(c.era.account, r.Tasks)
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
		h.mu.Lock()
		seats := t.seats()
		h.mu.Unlock()
		for _, s := range seats {
			s.close()
		}
	}
	if err := h.log.Delete(id); err != nil {
		if openErr == nil {
			t.setGone(false)
		}
		return err
	}
	h.listChanged(by.era.account, id, nil)
	return os.RemoveAll(h.opts.Profile.Draft(id.String()))
}

func (t *task) setGone(gone bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.gone = gone
}
