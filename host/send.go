package host

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Send admits a message, and creates its task if it names none.
func (c Messages) Send(ctx context.Context, r wire.SendRequest) (wire.Admission, error) {
	m := &event.MessageAdmitted{
		Type: cmp.Or(r.Type, event.MessagePrompt), Blocks: r.Blocks, Options: r.Options,
		Creates: r.Task.IsZero(), Transport: r.Transport, By: c.sender.by,
	}
	if err := checkMessage(m); err != nil {
		return wire.Admission{}, err
	}
	same := func(t *task, first event.Data) bool { return t.sameSend(first, m, r) }
	return c.once(r.Receipt, same, func() (event.Event, error) {
		if err := c.checkDeviceSend(r); err != nil {
			return event.Event{}, err
		}
		if err := c.compose(ctx, r, m); err != nil {
			return event.Event{}, err
		}
		if r.Session != "" {
			return c.sendToSession(r, m)
		}
		if m.Creates {
			return c.createWith(r.New, r.Receipt, m)
		}
		if err := c.checkRunnable(r.Task, m.Options, m.Type); err != nil {
			return event.Event{}, err
		}
		return deciding(c.Client, r.Task, func(t *task) (event.Event, error) {
			if r.IfRunning && t.state().Run == nil {
				return event.Event{}, wire.Errorf(wire.NotRunning, "task %s has no running turn to steer", r.Task)
			}
			e, err := t.admit(c.sender, r.Receipt, m)
			if m.Type == event.MessageSteer {
				t.steered.Ring()
			}
			return e, err
		})
	})
}

// sameSend reports whether an admitted event is the message of a request. It compares
// only what the sender chose, and not what came from its environment or the defaults.
func (t *task) sameSend(data event.Data, m *event.MessageAdmitted, r wire.SendRequest) bool {
	first, ok := data.(*event.MessageAdmitted)
	sameBlock := func(a, b event.Block) bool {
		x, y := a.Payload, b.Payload
		a.Payload, b.Payload = nil, nil
		return a == b && (x == nil) == (y == nil) && (x == nil || x.Hash == y.Hash)
	}
	if !ok || first.Type != m.Type || first.Creates != m.Creates || !sameJSON(first.Options, m.Options) || !slices.EqualFunc(unmentioned(first.Blocks), unmentioned(m.Blocks), sameBlock) {
		return false
	}
	if !m.Creates {
		return r.Task == t.log.ID()
	}
	e, _ := t.log.Event(1) // A task that has no readable start matches nothing.
	created, ok := e.Data.(*event.TaskCreated)
	return ok && created.Title == r.New.Title && slices.Equal(created.Folders, r.New.Folders) && (created.Worktree != nil) == r.New.Worktree &&
		(created.Worktree == nil || created.Worktree.WithChanges == r.New.WithChanges) &&
		(r.New.Folder == "" || r.New.Worktree || filepath.Clean(r.New.Folder) == created.Folder)
}

// checkRunnable refuses a message that could only fail or that the client may not send, before it is admitted.
func (c Messages) checkRunnable(id event.ID, options event.Options, typ event.MessageType) error {
	state, err := c.stateOf(id)
	if err != nil {
		return err
	}
	return cmp.Or(checkTaskFolder(state), c.sender.checkMayRun(state, options, typ))
}

// admit queues a new or a retried message, after any events that must come before it. It is called with t.mu held.
func (t *task) admit(s *sender, receipt event.ID, message event.Data, before ...event.Data) (event.Event, error) {
	var blocks []event.Block
	if m, isNew := message.(*event.MessageAdmitted); isNew {
		blocks = m.Blocks
	}
	if err := checkQueue(t.state().Queue, blocks); err != nil {
		return event.Event{}, err
	}
	pointMentionsAtWorktree(blocks, *t.state(), before)
	t.senders[receipt] = s
	events, err := t.decide(append(eventlog.Entries(before...), eventlog.Entry{Receipt: receipt, Data: message})...)
	if err != nil {
		return event.Event{}, err
	}
	return events[len(before)], nil
}

// Retry runs the last run's message again.
func (c Messages) Retry(_ context.Context, r wire.RetryRequest) (wire.Admission, error) {
	if err := checkOptions(r.Options); err != nil {
		return wire.Admission{}, err
	}
	same := func(t *task, data event.Data) bool {
		first, ok := data.(*event.MessageRetried)
		return ok && t.log.ID() == r.Task && sameJSON(first.Options, r.Options)
	}
	return c.once(r.Receipt, same, func() (event.Event, error) {
		last, err := deciding(c.Client, r.Task, func(t *task) (projections.Message, error) { return retriable(t.state()) })
		if err == nil {
			err = c.checkRunnable(r.Task, r.Options, last.Type)
		}
		if err != nil {
			return event.Event{}, err
		}
		return deciding(c.Client, r.Task, func(t *task) (event.Event, error) {
			last, err := retriable(t.state())
			if err != nil {
				return event.Event{}, err
			}
			if err := c.checkDeviceMessage(t.state(), last, r.Options); err != nil {
				return event.Event{}, err
			}
			retried := &event.MessageRetried{Message: last.ID, Options: r.Options, Transport: r.Transport, By: c.sender.by}
			return t.admit(c.sender, r.Receipt, retried)
		})
	})
}

func retriable(state *projections.State) (projections.Message, error) {
	var why string
	switch {
	case state.Run != nil:
		why = "it is running"
	case state.Last == nil:
		why = "it has not run yet"
	case state.Last.End.Outcome == event.Completed:
		why = "its last run completed"
	case state.Last.Message.Type == event.MessageShell && len(state.Last.Message.Blocks) == 0:
		why = "its last command was imported; send it yourself to run it"
	default:
		return state.Last.Message, nil
	}
	return projections.Message{}, wire.Errorf(wire.Invalid, "task %s has nothing to retry: %s", state.Task, why)
}
