package host

import (
	"context"
	"errors"
	"os"

	"taskhost/eventlog/event"
	"taskhost/host/sandbox"
	"taskhost/host/wire"
	"taskhost/host/workspace/worktree"
	"taskhost/projections"
)

// Delete deletes one task.
func (c Tasks) Delete(ctx context.Context, r wire.TaskRequest) (wire.DeleteResult, error) {
	return c.DeleteMany(ctx, wire.DeleteRequest{Tasks: []event.ID{r.Task}})
}

// DeleteMany deletes tasks. It answers once their text is in none of the database's files.
func (c Tasks) DeleteMany(ctx context.Context, r wire.DeleteRequest) (result wire.DeleteResult, err error) {
	if err := c.sender.requirePerson("delete a task"); err != nil {
		return result, err
	}
	h := c.host
	for _, id := range r.Tasks {
		if err := c.owns(id); err != nil {
			return result, err
		}
	}
	seen := map[event.ID]*wire.SeenTask{}
	for _, s := range r.Seen {
		seen[s.Task] = &s
	}
	result.Tasks, err = h.log.Relatives(c.epoch.account, r.Tasks)
	if err != nil {
		return result, err
	}
	var worktrees []*event.Worktree
	for _, id := range r.Tasks {
		state, stateErr := h.log.State(id)
		err := h.remove(id, seen[id], c.sender)
		switch {
		case errors.Is(err, errUsedSince):
			result.Kept = append(result.Kept, id)
		case err != nil:
			return result, err
		case stateErr == nil:
			worktrees = append(worktrees, state.Worktree)
		}
	}
	for _, kept := range c.dropWorktrees(worktrees...) {
		result.Worktrees = append(result.Worktrees, kept.Path)
		result.Removal = append(result.Removal, worktree.RemovalCommands(kept)...)
	}
	h.checkpoints.DropIdle()
	result.Backups, err = h.log.Backups()
	if err != nil {
		return result, err
	}
	return result, h.log.Scrub(ctx)
}

// deleteAfter deletes a task that could not be set up, and returns the error that says why.
func (c *Client) deleteAfter(failure error, id event.ID) error {
	_, err := Tasks{c}.Delete(context.Background(), wire.TaskRequest{Task: id})
	return errors.Join(failure, err)
}

// remove stops a task's work and makes it a tombstone. A damaged task has no work to stop.
func (h *Host) remove(id event.ID, seen *wire.SeenTask, by *sender) error {
	t, openErr := h.open(id)
	if openErr == nil {
		defer t.release()
		if err := t.startDeleting(seen); err != nil {
			return err
		}
		if r := t.running.Load(); r != nil {
			r.cancel(cancelledBy(by.by))
			<-r.done
		}
		h.closeWorkers(id)
	}
	if err := h.log.Delete(id); err != nil {
		if openErr == nil {
			t.stopDeleting()
		}
		return err
	}
	h.listChanged(by.epoch.account, id, nil)
	return errors.Join(os.RemoveAll(h.opts.Profile.Draft(id.String())), h.worktrees.Forget(id), sandbox.Forget(h.opts.Profile.Data, id))
}

var errUsedSince = errors.New("the task was used after its deletion was confirmed")

// startDeleting makes the task refuse every request. If seen is not nil, the
// task must still be what the person saw when they agreed to delete it.
func (t *task) startDeleting(seen *wire.SeenTask) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if seen != nil && usedSince(*seen, t.state()) {
		return errUsedSince
	}
	t.deleting = true
	return nil
}

// usedSince reports whether a task has had a message or a run that the person
// did not see. The progress of a run that they did see does not count.
func usedSince(seen wire.SeenTask, now *projections.State) bool {
	if now.Messages != seen.Messages {
		return true
	}
	return seen.State == projections.Idle && (now.Activity() != projections.Idle || !now.Updated.Equal(seen.Updated))
}

func (t *task) stopDeleting() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.deleting = false
}
