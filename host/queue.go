package host

import (
	"context"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

func init() {
	handle(wire.Cancel, (*connection).cancelMessage)
	handle(wire.ContinueQueue, (*connection).continueQueue)
}

func (c *connection) cancelMessage(_ context.Context, r wire.CancelRequest) (wire.CancelResult, error) {
	return deciding(c, r.Task, func(t *task) (wire.CancelResult, error) {
		state := t.state()
		switch running := t.running.Load(); {
		case state.Queued(r.Message) != nil && t.offered != r.Message:
			_, err := t.decide(eventlog.Entry{Data: &event.MessageWithdrawn{Message: r.Message, By: c.sender.by}})
			return wire.CancelResult{Effect: wire.CancelWithdrawn}, err
		case running != nil && !r.IfQueued && (r.Message == state.Run.ID() || r.Message == state.Run.Start.Receipt):
			running.cancel(cancelledBy(c.sender.by))
			return wire.CancelResult{Effect: wire.CancelStopping}, nil
		}
		return wire.CancelResult{Effect: wire.CancelNothing}, nil
	})
}

// continueQueue releases the held messages. They run in this client's
// environment, since their senders' was never stored.
func (c *connection) continueQueue(_ context.Context, r wire.TaskRequest) (wire.None, error) {
	if _, err := c.sender.caller(); err != nil {
		return wire.None{}, err
	}
	return deciding(c, r.Task, func(t *task) (wire.None, error) {
		held := false
		for _, m := range t.state().Queue {
			if m.Held {
				t.senders[m.ID], held = c.sender, true
			}
		}
		if !held {
			return wire.None{}, nil
		}
		_, err := t.decide(eventlog.Entry{Data: &event.QueueContinued{By: c.sender.by}})
		signal(t.steered)
		return wire.None{}, err
	})
}

func (s *seat) Steered() <-chan struct{} { return s.task.steered }

func (s *seat) Steer(accept func(projections.Message) bool) (delivered int, err error) {
	t := s.task
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.running.Load()
	for r != nil && r.ctx.Err() == nil && t.offered.IsZero() {
		m := t.state().Next()
		if m == nil || m.Type != event.MessageSteer {
			break
		}
		t.offered = m.ID
		t.mu.Unlock()
		accepted := accept(*m)
		t.mu.Lock()
		t.offered = event.ID{}
		if !accepted || t.state().Queued(m.ID) == nil {
			break
		}
		if _, err := s.Commit(&event.SteerDelivered{Message: m.ID}); err != nil {
			return delivered, err
		}
		delivered++
	}
	return delivered, nil
}
