package host

import (
	"cmp"
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Fork starts a new task from a step of another.
func (c Tasks) Fork(_ context.Context, r wire.ForkRequest) (wire.Admission, error) {
	if err := cmp.Or(checkOptions(r.Options), c.sender.checkPowers(r.Options)); err != nil {
		return wire.Admission{}, err
	}
	same := func(_ *task, data event.Data) bool {
		first, ok := data.(*event.TaskCopied)
		return ok && first.From == r.Task && first.At == r.At && sameJSON(first.Options, r.Options)
	}
	return c.once(r.Receipt, same, func() (event.Event, error) {
		if err := c.owns(r.Task); err != nil {
			return event.Event{}, err
		}
		// The original is only read and not opened. So a damaged task can be forked from before its damage.
		var b projections.Boundary
		err := c.host.log.ReadMerged(r.Task, 0, r.At, func(e event.Event) error {
			b.Apply(e)
			return nil
		})
		if head := b.State.Cursor.Revision; err == nil && (r.At < 0 || r.At > head) {
			err = wire.Errorf(wire.NotFound, "task %s has no revision %d; its last is %d", r.Task, r.At, head)
		}
		if err == nil && (r.Options.Engine != "" || r.Options.Model != "") {
			_, err = c.sender.resolve(b.State.OptionsWith(r.Options), event.MessagePrompt)
		}
		if err == nil { // A fork inherits the mode that its original had.
			err = c.sender.checkPowers(event.Options{Mode: b.State.OptionsWith(r.Options).Mode})
		}
		if err != nil {
			return event.Event{}, err
		}
		copied := &event.TaskCopied{From: r.Task, Revision: b.Revision, At: r.At, Options: r.Options, By: c.sender.by}
		return c.copyTask(copied, r.Receipt)
	})
}

func (c Tasks) copyTask(copied *event.TaskCopied, receipt event.ID) (event.Event, error) {
	log := c.host.log
	stage := log.Stage(event.NewID(), c.epoch.account)
	defer stage.Close()
	if err := log.Read(copied.From, 0, copied.Revision, stage.Add); err != nil {
		return event.Event{}, err
	} else if stage.Revision() != copied.Revision {
		return event.Event{}, wire.Errorf(wire.Deleted, "task %s was deleted while it was being forked", copied.From)
	}
	if err := cmp.Or(stage.Append(receipt, copied), c.epoch.err()); err != nil {
		return event.Event{}, err
	}
	if stage.State().Worktree != nil {
		// A landing lists the forks to tell under this lock. So it has either ended, or will find this one.
		c.host.finishing.Lock()
		defer c.host.finishing.Unlock()
		if err := c.host.catchForkUp(stage, copied); err != nil {
			return event.Event{}, err
		}
	}
	state, err := stage.Finish()
	if err != nil {
		return event.Event{}, err
	}
	return event.Event{Task: state.Task, Revision: copied.Revision + 1, Receipt: receipt}, nil
}
