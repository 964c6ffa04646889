package host

import (
	"cmp"
	"context"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/host/workspace/changes"
)

// family is a task with the delegates that have been opened through it: a [changes.Log].
type family struct {
	*task
	client   *Client
	locks    bool // it holds its delegates' locks until it is closed, so that they cannot run
	children map[event.ID]*task
	locked   []*task
}

func (c Files) family(t *task, locks bool) *family {
	return &family{task: t, client: c.Client, locks: locks, children: map[event.ID]*task{}}
}

func (f *family) ReadDelegate(id event.ID, read func(engine.Log) error) (found bool, err error) {
	if id == f.log.ID() || f.children[id] != nil {
		return false, nil // Only an altered archive names a task twice.
	}
	child, err := f.client.open(id)
	if err == nil {
		f.children[id] = child
		if f.locks && child.state().Parent == f.log.ID() {
			child.mu.Lock()
			f.locked = append(f.locked, child)
			err = checkIdle(child, "revert")
		}
	}
	if err == nil {
		err = read(child)
	}
	if isUnreadable(err) {
		return false, nil
	}
	return true, err
}

func (f *family) close() {
	for _, child := range f.locked {
		child.mu.Unlock()
	}
	for _, child := range f.children {
		child.release()
	}
}

// checkIdle refuses an action, such as "revert", on a task that is running.
func checkIdle(t *task, action string) error {
	if t.state().Run != nil {
		return wire.Errorf(wire.Invalid, "task %s is running; cancel it or let it finish, then %s", t.log.ID(), action)
	}
	return nil
}

// Diff shows what a task changed.
func (c Files) Diff(ctx context.Context, r wire.DiffRequest) (wire.DiffResult, error) {
	caller, err := c.sender.caller()
	if err != nil {
		return wire.DiffResult{}, err
	}
	return with(c.Client, r.Task, func(t *task) (wire.DiffResult, error) {
		c.host.checkpoints.Flush(r.Task)
		f := c.family(t, false)
		defer f.close()
		return f.changes(caller).Diff(ctx, r.Changes)
	})
}

func (f *family) changes(caller config.Caller) *changes.Task {
	return changes.Of(f, f.state(), caller, f.host.checkpoints.Vault())
}

// Revert undoes a task's changes.
func (c Files) Revert(ctx context.Context, r wire.RevertRequest) (result wire.RevertResult, err error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return result, err
	}
	if !r.DryRun {
		defer c.remeasureWork(r.Task, caller)
	}
	performed := false
	perform := func() (event.Event, error) {
		performed = true
		result, err = deciding(c.Client, r.Task, func(t *task) (wire.RevertResult, error) {
			result, ending, err := c.revertLocked(ctx, t, caller, r)
			if len(ending) > 0 {
				_, err = t.log.Append(ending...)
			}
			return result, err
		})
		return event.Event{}, err
	}
	if r.Receipt.IsZero() || r.DryRun {
		_, err = perform()
		return result, err
	}
	same := func(_ *task, data event.Data) bool {
		first, ok := data.(*event.FilesReverted)
		return ok && first.Request == requestHash(r)
	}
	_, err = c.once(r.Receipt, same, perform)
	if err != nil || performed {
		return result, err
	}
	return with(c.Client, r.Task, func(t *task) (wire.RevertResult, error) {
		f := c.family(t, false)
		defer f.close()
		return f.changes(caller).Reverted(r.Receipt)
	})
}

// requestHash stands for what a revert selects. It leaves out what a dry run adds, so that a repeated command matches.
func requestHash(r wire.RevertRequest) string {
	r.At, r.Plan = 0, ""
	text, _ := json.Marshal(r) // it holds nothing that cannot be encoded
	return event.Hash(text)
}

// revertLocked is called with t.mu held. It holds the locks of the task's delegates
// too, so that no run can start on half-reverted files. If it changes any, it
// returns the entry that ends the revert, which the caller must log.
func (c Files) revertLocked(ctx context.Context, t *task, caller config.Caller, r wire.RevertRequest) (wire.RevertResult, []eventlog.Entry, error) {
	if err := cmp.Or(checkIdle(t, "revert"), checkTaskFolder(t.state())); err != nil {
		return wire.RevertResult{}, nil, err
	}
	if !r.DryRun {
		if err := c.sender.requirePerson("revert a task's changes"); err != nil {
			return wire.RevertResult{}, nil, err
		}
	}
	c.host.checkpoints.Flush(t.log.ID())
	f := c.family(t, true)
	defer f.close()
	result, err := f.changes(caller).Revert(ctx, r, t.fileLog())
	if err != nil || result.Revert.IsZero() {
		return result, nil, err
	}
	ending := changes.Ending(result)
	ending.By = c.sender.by
	f.tellRelatives(*ending)
	if !r.Receipt.IsZero() {
		ending.Request = requestHash(r)
	}
	return result, []eventlog.Entry{{Receipt: r.Receipt, Data: ending}}, nil
}

// tellRelatives logs a revert's end in the task's delegates and its parent, whose models work on the same files.
func (f *family) tellRelatives(ending event.FilesReverted) {
	if id := f.state().Parent; !id.IsZero() {
		// Only its log is opened. The parent's lock must not be taken after a delegate's.
		if parent, err := f.host.log.Task(id); err == nil {
			defer parent.Release()
			_, _ = parent.Append(eventlog.Entry{Data: new(ending)}) // The revert stands whether or not a relative hears of it.
		}
	}
	for _, child := range f.locked {
		_, _ = child.log.Append(eventlog.Entry{Data: new(ending)})
	}
}
