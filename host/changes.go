package host

import (
	"cmp"
	"context"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/tools/changes"
	"taskhost/host/wire"
)

func init() {
	handle(wire.Diff, (*connection).diff)
	handle(wire.Revert, (*connection).revert)
}

// Read and Payload make a task a [changes.Log].
func (t *task) Read(after int64, fn func(event.Event) error) error { return t.log.Read(after, fn) }

func (t *task) Payload(hash string) ([]byte, error) { return t.host.log.Payload(t.log.ID(), hash) }

func (c *connection) diff(ctx context.Context, r wire.DiffRequest) (wire.DiffResult, error) {
	caller, err := c.sender.caller()
	if err != nil {
		return wire.DiffResult{}, err
	}
	return with(c, r.Task, func(t *task) (wire.DiffResult, error) {
		return changes.Diff(ctx, t, t.state(), caller, r.Changes)
	})
}

// revert holds the task's lock throughout, so no run can start on half-reverted files.
func (c *connection) revert(_ context.Context, r wire.RevertRequest) (wire.RevertResult, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.RevertResult{}, err
	}
	return deciding(c, r.Task, func(t *task) (wire.RevertResult, error) {
		var running error
		if t.state().Run != nil {
			running = wire.Errorf(wire.Invalid, "task %s is running; cancel it or let it finish, then revert", r.Task)
		}
		if err := cmp.Or(running, checkTaskFolder(t.state())); err != nil {
			return wire.RevertResult{}, err
		}
		return changes.Revert(t, caller, r, func(data event.Data) error {
			_, err := t.log.Append(eventlog.Entry{Data: data})
			return err
		})
	})
}
