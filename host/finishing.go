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
	// Like any admission, it goes on if the client's connection breaks. So ctx is the epoch's.
	ctx    context.Context
	client *Client
	task   *task
	state  *projections.State // the task as it was at the start
	// sharers are the forks and delegates that have the same worktree.
	sharers []*projections.State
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
	f := &finishing{ctx: c.epoch.ctx, client: c.Client, task: t, state: t.state()}
	caller, callerErr := c.sender.caller()
	inside, listErr := c.tasksInWorktrees()
	sharers, sharersErr := c.host.sharers(c.epoch.account, f.state)
	if err := cmp.Or(callerErr, listErr, sharersErr); err != nil {
		return nil, err
	}
	f.Request = worktree.Request{Env: caller.ToolEnv(), Account: c.epoch.account, Task: t.log.ID(), Receipt: receipt, Worktree: w}
	f.sharers = sharers
	affected := append(inside[w.Path], f.state.Summary())
	for _, sharer := range sharers {
		affected = append(affected, sharer.Summary())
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

// log calls appendEvent under the task's lock. The change stands if that succeeds, and is otherwise rolled back.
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
		h := f.client.host
		for _, moved := range append(f.sharers, f.state) {
			h.closeWorkers(moved.Task)
		}
		h.tellSharers(f.sharers, data)
		f.finish(change)
	}
	return e, err
}

// finish completes a change that is in the log. The request has succeeded, so a failure is only a warning.
func (f *finishing) finish(change *worktree.Transaction) {
	if err := change.Finish(); err != nil {
		warning := &event.Notice{Warning: true, Text: "The worktree " + f.Worktree.Path + " was not removed entirely: " + err.Error()}
		_, _ = f.task.log.Append(eventlog.Entry{Data: warning}) // The log reports its own failures.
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
