package host

import (
	"cmp"
	"context"
	"errors"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/host/workspace/changes"
)

// family is a task with the delegates that have been opened through it: a [changes.Log].
type family struct {
	*task
	client   *Client
	still    bool // the delegates must not run until it is closed
	children map[event.ID]*task
	locked   []*task
}

func (c Files) family(t *task, still bool) *family {
	return &family{task: t, client: c.Client, still: still, children: map[event.ID]*task{}}
}

func (f *family) ReadDelegate(id event.ID, read func(engine.Log) error) (found bool, err error) {
	if id == f.log.ID() || f.children[id] != nil {
		return false, nil // Only an altered archive names a task twice.
	}
	child, err := f.client.open(id)
	if err == nil {
		f.children[id] = child
		if f.still && child.state().Parent == f.log.ID() {
			child.mu.Lock()
			f.locked, err = append(f.locked, child), checkIdle(child)
		}
	}
	if err == nil {
		err = read(child)
	}
	if errors.Is(err, eventlog.ErrNotFound) || errors.Is(err, eventlog.ErrDeleted) || errors.Is(err, eventlog.ErrDamaged) {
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

func checkIdle(t *task) error {
	if t.state().Run != nil {
		return wire.Errorf(wire.Invalid, "task %s is running; cancel it or let it finish, then revert", t.log.ID())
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
		f := c.family(t, false)
		defer f.close()
		return changes.Diff(ctx, f, t.state(), caller, r.Changes)
	})
}

// Revert undoes a task's changes. It holds the locks of the task and its
// delegates throughout, so no run can start on half-reverted files.
func (c Files) Revert(_ context.Context, r wire.RevertRequest) (wire.RevertResult, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.RevertResult{}, err
	}
	return deciding(c.Client, r.Task, func(t *task) (wire.RevertResult, error) {
		if err := cmp.Or(checkIdle(t), checkTaskFolder(t.state())); err != nil {
			return wire.RevertResult{}, err
		}
		f := c.family(t, true)
		defer f.close()
		return changes.Revert(f, caller, r, func(data event.Data) error {
			_, err := t.log.Append(eventlog.Entry{Data: data})
			return err
		})
	})
}
