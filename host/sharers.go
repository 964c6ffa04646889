package host

import (
	"cmp"
	"slices"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/projections"
)

// sharers returns the forks and delegates that have a task's worktree, or could get it back with the task.
func (h *Host) sharers(account string, of *projections.State) (sharers []*projections.State, err error) {
	relatives, err := h.log.Relatives(account, []event.ID{of.Task})
	for _, id := range relatives {
		state, err := h.log.State(id)
		if err == nil && worktreePath(state) == worktreePath(of) {
			sharers = append(sharers, state)
		}
	}
	return sharers, err
}

// tellSharers logs what became of a worktree in the other tasks that have it.
// It opens only their logs, so it can be called before they are recovered from a crash.
func (h *Host) tellSharers(sharers []*projections.State, data event.Data) {
	for _, state := range sharers {
		sharer, err := h.log.Task(state.Task)
		if err == nil {
			_, err = sharer.Append(eventlog.Entry{Data: forSharers(data)})
			sharer.Release()
		}
		if err != nil {
			h.logger.Warn("a task was not told what became of its worktree", "task", state.Task, "error", err)
		}
	}
}

// forSharers returns an event as the other tasks in the worktree get it. Only the task that landed or discarded can undo that.
func forSharers(data event.Data) event.Data {
	switch d := data.(type) {
	case *event.WorktreeLanded:
		landed := *d
		landed.Saved.Files = ""
		return &landed
	case *event.WorktreeDiscarded:
		return &event.WorktreeDiscarded{Work: d.Work, By: d.By}
	}
	return data
}

// catchForkUp tells a new fork what has become of its worktree since the revision that it was copied at.
func (h *Host) catchForkUp(fork *eventlog.Stage, copied *event.TaskCopied) error {
	err := h.log.ReadMerged(copied.From, copied.Revision, 0, func(e event.Event) error {
		switch e.Data.(type) {
		case *event.WorktreeUpdated, *event.WorktreeLanded, *event.WorktreeDiscarded, *event.WorktreeRestored:
			return fork.Append(event.ID{}, forSharers(e.Data))
		}
		return nil
	})
	if isUnreadable(err) {
		return nil // A task can be forked from before its damage.
	}
	return err
}

// catchSharersUp logs a landing, a discard, an undo or a resolve in those sharers that a crash kept from hearing of it.
func (h *Host) catchSharersUp(account string, first *eventlog.Admission) error {
	state, err := h.log.State(first.Task)
	if err != nil {
		return err
	}
	var data event.Data
	readErr := h.log.ReadMerged(first.Task, first.Revision-1, first.Revision, func(e event.Event) error {
		data = e.Data
		return nil
	})
	if _, resolves := data.(*event.MessageAdmitted); resolves && state.HasWorktree() {
		data = &event.WorktreeUpdated{Worktree: *state.Worktree}
	}
	sharers, err := h.sharers(account, state)
	h.tellSharers(slices.DeleteFunc(sharers, func(s *projections.State) bool { return !hasMissed(s, data) }), data)
	return cmp.Or(readErr, err)
}

// hasMissed reports whether a sharer is still as it was before an event.
func hasMissed(sharer *projections.State, data event.Data) bool {
	switch d := data.(type) {
	case *event.WorktreeLanded:
		return sharer.Worktree != nil
	case *event.WorktreeDiscarded:
		return sharer.HasWorktree()
	case *event.WorktreeRestored:
		return sharer.Former != nil
	case *event.WorktreeUpdated:
		return sharer.Worktree == nil || *sharer.Worktree != d.Worktree
	}
	return false
}
