package host

import (
	"context"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Cancel withdraws a queued message or stops its run.
func (c Messages) Cancel(_ context.Context, r wire.CancelRequest) (wire.CancelResult, error) {
	return deciding(c.Client, r.Task, func(t *task) (wire.CancelResult, error) {
		state := t.state()
		switch running := t.running.Load(); {
		case state.Queued(r.Message) != nil && t.offered != r.Message:
			return wire.CancelResult{Effect: wire.CancelWithdrawn}, t.record(&event.MessageWithdrawn{Message: r.Message, By: c.sender.by})
		case running != nil && !r.IfQueued && (r.Message == state.Run.ID() || r.Message == state.Run.Start.Receipt):
			running.cancel(cancelledBy(c.sender.by))
			return wire.CancelResult{Effect: wire.CancelStopping}, nil
		}
		return wire.CancelResult{Effect: wire.CancelNothing}, nil
	})
}

// Edit replaces the text of a queued message.
func (c Messages) Edit(_ context.Context, r wire.EditRequest) error {
	// The message will run with the powers of whoever sent it.
	if err := c.sender.requirePerson("edit a queued message"); err != nil {
		return err
	}
	return c.update(r.Task, func(t *task) error {
		state := t.state()
		m := state.Queued(r.Message)
		if m == nil || t.offered == r.Message {
			return wire.Errorf(wire.NotFound, "the message has left the queue, so it was not changed")
		}
		if m.Retry {
			return wire.Errorf(wire.Invalid, "a retry repeats a message that has run; send a new one instead")
		}
		if m.Type != event.MessageCompact && strings.TrimSpace(r.Text) == "" && len(event.WithText(m.Blocks, "")) == 0 {
			return wire.Errorf(wire.Invalid, "the message is empty")
		}
		if len(r.Text) > wire.MaxTextBytes {
			return wire.Errorf(wire.TooLarge, "the message has %d bytes of text; the limit is %d MiB", len(r.Text), wire.MaxTextBytes>>20)
		}
		others := slices.DeleteFunc(slices.Clone(state.Queue), func(other projections.Message) bool { return other.ID == m.ID })
		if err := checkQueue(others, event.WithText(m.Blocks, r.Text)); err != nil {
			return err
		}
		return t.record(&event.MessageEdited{Message: r.Message, Text: r.Text, By: c.sender.by})
	})
}

// ContinueQueue releases the held messages. They run in this client's
// environment, because the environment that they were sent with was not stored.
func (c Messages) ContinueQueue(_ context.Context, r wire.TaskRequest) error {
	if err := c.sender.requirePerson("release held messages"); err != nil {
		return err
	}
	if _, err := c.sender.caller(); err != nil {
		return err
	}
	return c.update(r.Task, func(t *task) error {
		held := false
		for _, m := range t.state().Queue {
			if m.Held {
				t.senders[m.ID] = c.sender
				held = true
			}
		}
		if !held {
			return nil
		}
		err := t.record(&event.QueueContinued{By: c.sender.by})
		t.steered.Ring()
		return err
	})
}

func (s *workerSlot) Steered() <-chan struct{} { return s.task.steered }

func (s *workerSlot) Steer(accept func(projections.Message) bool) (delivered int, err error) {
	for {
		taken, err := s.offerSteer(accept)
		if !taken || err != nil {
			return delivered, err
		}
		delivered++
	}
}

// offerSteer offers the oldest waiting steer to accept, which runs with no lock held.
func (s *workerSlot) offerSteer(accept func(projections.Message) bool) (taken bool, err error) {
	t := s.task
	m := t.reserveSteer()
	if m == nil {
		return false, nil
	}
	defer func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.offered = event.ID{}
		taken = taken && t.state().Queued(m.ID) != nil
		if taken {
			_, err = s.Commit(&event.SteerDelivered{Message: m.ID})
		}
	}()
	return accept(*m), nil
}

// reserveSteer returns the steer that is next in the queue, and keeps it from being withdrawn.
func (t *task) reserveSteer() *projections.Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.running.Load()
	if r == nil || r.ctx.Err() != nil || !t.offered.IsZero() {
		return nil
	}
	m := t.state().Next()
	if m == nil || m.Type != event.MessageSteer {
		return nil
	}
	t.offered = m.ID
	return m
}
