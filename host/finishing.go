package host

import (
	"cmp"
	"context"
	"errors"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/worktree"
	"taskhost/projections"
)

// finishing is a landing, a discard or the undoing of one, while it is being done.
// It holds the worktree's lock, so a run that starts meanwhile waits before it touches a file.
type finishing struct {
	worktree.Request
	// ctx does not end with the client's connection, as no admission does.
	ctx    context.Context
	client *Client
	task   *task
	state  *projections.State // the task as it was at the start
	// sharers are the forks and delegates that have the same worktree.
	sharers []event.ID
}

// lockForFinishing locks a task's worktree. It also lets only one task at a time
// change a checkout, so that each merges with what the one before has landed.
func (h *Host) lockForFinishing(t *task) (unlock func()) {
	unlockWorktree := h.worktreeLocks.lock(worktreePath(t.state()))
	h.finishing.Lock()
	return func() {
		h.finishing.Unlock()
		unlockWorktree()
	}
}

// finishing calls do for a task that has a worktree, in which nothing is running.
func (c Files) finishing(id, receipt event.ID, version string, do func(*finishing) (event.Event, error)) (event.Event, error) {
	return with(c.Client, id, func(t *task) (event.Event, error) {
		// A run holds the lock for as long as it takes to make the worktree, so do not wait for one.
		if err := checkNotRunning(t.state().Summary()); err != nil {
			return event.Event{}, err
		}
		defer c.host.lockForFinishing(t)()
		state := t.state()
		if err := c.host.checkHasWorktree(state); err != nil {
			return event.Event{}, err
		}
		f, err := c.beginFinishing(t, state.Worktree, receipt)
		if err != nil {
			return event.Event{}, err
		}
		f.Version = version
		return do(f)
	})
}

func (c Files) beginFinishing(t *task, w *event.Worktree, receipt event.ID) (*finishing, error) {
	id := t.log.ID()
	f := &finishing{ctx: c.epoch.ctx, client: c.Client, task: t, state: t.state()}
	caller, callerErr := c.sender.caller()
	inside, listErr := c.tasksInWorktrees()
	relatives, relativesErr := c.host.log.Relatives(c.epoch.account, []event.ID{id})
	if err := cmp.Or(callerErr, listErr, relativesErr); err != nil {
		return nil, err
	}
	f.Request = worktree.Request{Env: caller.ToolEnv(), Account: c.epoch.account, Task: id, Receipt: receipt, Worktree: w}
	affected := append(inside[w.Path], f.state.Summary())
	for _, relative := range relatives {
		state, err := c.host.log.State(relative)
		if err == nil && worktreePath(state) == w.Path {
			f.sharers = append(f.sharers, relative)
			affected = append(affected, state.Summary())
		}
	}
	for _, task := range affected {
		if err := checkNotRunning(task); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// refusal gives an error of package worktree its code.
func (f *finishing) refusal(err error) error {
	if errors.Is(err, worktree.ErrChanged) {
		return wire.Errorf(wire.Conflict, "%v", err)
	}
	return cmp.Or(f.client.epoch.err(), invalid(err))
}

// log calls appendEvent under the task's lock, which decides the fate of the change. If that fails, the change is rolled back.
func (f *finishing) log(change *worktree.Transaction, appendEvent func() (event.Event, error)) (event.Event, error) {
	e, err := deciding(f.client, f.Task, func(t *task) (event.Event, error) {
		if t.state().Folder != f.state.Folder {
			return event.Event{}, wire.Errorf(wire.Conflict, "task %s was moved to another folder meanwhile", f.Task)
		}
		return appendEvent()
	})
	if err != nil {
		return e, errors.Join(err, change.RollBack())
	}
	return e, nil
}

// describeLanding returns the events, if any, that say what a landing did to the checkout's files.
func (f *finishing) describeLanding(change *worktree.Transaction) ([]event.Data, error) {
	caller, err := f.client.sender.caller()
	if err != nil {
		return nil, err
	}
	family := Files{f.client}.family(f.task, false)
	defer family.close()
	return family.changes(caller).DescribeLanding(change.OldCopies())
}

// commit logs a change that moves the task to another folder, with any events that go with it, and finishes it.
func (f *finishing) commit(change *worktree.Transaction, data event.Data, more ...event.Data) (event.Event, error) {
	entries := append([]eventlog.Entry{{Receipt: f.Receipt, Data: data}}, eventlog.Entries(more...)...)
	e, err := f.log(change, func() (event.Event, error) {
		return firstEvent(f.task.decide(entries...))
	})
	if err == nil {
		f.task.closeWorkers()
		f.tellSharers(forSharers(data), true)
		f.finish(change)
	}
	return e, err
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

// tellSharers logs an event in the other tasks that have the worktree.
func (f *finishing) tellSharers(data event.Data, moved bool) {
	for _, id := range f.sharers {
		_, err := with(f.client, id, func(t *task) (wire.None, error) {
			if moved {
				t.closeWorkers()
			}
			return deciding(f.client, id, func(t *task) (wire.None, error) {
				return wire.None{}, t.record(data)
			})
		})
		if err != nil {
			f.client.host.logger.Warn("a task was not told what became of its worktree", "task", id, "error", err)
		}
	}
}

// finish completes a change that is in the log. The request has succeeded, so a failure is only a warning.
func (f *finishing) finish(change *worktree.Transaction) {
	if err := change.Finish(); err != nil {
		warning := &event.Notice{Warning: true, Text: "The worktree " + f.Worktree.Path + " was not removed entirely: " + err.Error()}
		_, _ = f.task.log.Append(eventlog.Entry{Data: warning}) // The log reports its own failures.
	}
}

// closeWorkers ends a task's agent and its background jobs.
func (t *task) closeWorkers() {
	for _, s := range t.host.workers.ofTask(t) {
		s.close()
	}
}

// recoverLandings finishes or takes back the landings that a crash interrupted.
func (h *Host) recoverLandings(ctx context.Context) {
	err := h.worktrees.Recover(ctx, func(account string, receipt event.ID) (bool, error) {
		first, err := h.log.Lookup(account, receipt)
		if first != nil && !first.Deleted {
			if err := h.catchSharersUp(account, first); err != nil {
				h.logger.Warn("a task was not told what became of its worktree", "error", err)
			}
		}
		return first != nil, err
	})
	if err != nil {
		h.logger.Error("a landing was not recovered entirely", "error", err)
	}
}

// catchSharersUp logs a landing, a discard, an undo or a resolve in those sharers that a crash kept from hearing of it.
func (h *Host) catchSharersUp(account string, first *eventlog.Admission) error {
	state, stateErr := h.log.State(first.Task)
	relatives, relativesErr := h.log.Relatives(account, []event.ID{first.Task})
	var data event.Data
	readErr := h.log.ReadMerged(first.Task, first.Revision-1, first.Revision, func(e event.Event) error {
		data = forSharers(e.Data)
		return nil
	})
	if err := cmp.Or(stateErr, relativesErr, readErr); err != nil {
		return err
	}
	if _, resolves := data.(*event.MessageAdmitted); resolves && state.HasWorktree() {
		data = &event.WorktreeUpdated{Worktree: *state.Worktree}
	}
	path := worktreePath(state)
	var problems []error
	for _, id := range relatives {
		sharer, err := h.log.Task(id)
		if err != nil {
			continue // It is listed as damaged.
		}
		if worktreePath(sharer.State()) == path && hasMissed(sharer.State(), data) {
			_, err = sharer.Append(eventlog.Entry{Data: data})
			problems = append(problems, err)
		}
		sharer.Release()
	}
	return errors.Join(problems...)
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
