package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Compare gives one prompt to several engines. One commit creates and starts all the lanes.
func (c Messages) Compare(ctx context.Context, r wire.CompareRequest) (wire.Admission, error) {
	if len(r.Lanes) < wire.MinLanes || len(r.Lanes) > wire.MaxLanes {
		return wire.Admission{}, wire.Errorf(wire.Invalid, "a comparison has %d to %d lanes, not %d", wire.MinLanes, wire.MaxLanes, len(r.Lanes))
	}
	messages := make([]*event.MessageAdmitted, len(r.Lanes))
	for i, own := range r.Lanes {
		// Each lane needs its own blocks, because the log takes the bytes out of their payloads.
		messages[i] = &event.MessageAdmitted{Type: event.MessagePrompt, Blocks: slices.Clone(r.Blocks), Options: r.Options.With(own), Creates: true, By: c.sender.by}
		if err := checkMessage(messages[i]); err != nil {
			return wire.Admission{}, err
		}
	}
	same := func(_ *task, first event.Data) bool { return c.sameComparison(first, r.New, messages) }
	return c.once(r.Receipt, same, func() (event.Event, error) {
		for i, m := range messages {
			err := cmp.Or(c.checkLane(m, r.New.Worktree), c.compose(ctx, wire.SendRequest{New: r.New, Mentions: r.Mentions}, m))
			if err != nil {
				return event.Event{}, wire.Errorf(wire.CodeOf(err), "lane %d cannot start, so none has: %v", i+1, err)
			}
		}
		return c.startLanes(r.Receipt, r.New, messages)
	})
}

func (c Messages) checkLane(m *event.MessageAdmitted, inWorktree bool) error {
	o, err := c.sender.resolve(m.Options, m.Type)
	if err != nil {
		return err
	}
	// An external agent cannot be relied on to only read.
	if !inWorktree && (o.Engine != event.EngineBuiltin || o.Mode != event.ModeReadOnly) {
		return wire.Errorf(wire.Invalid, "lanes without git worktrees share one folder, so each must be the built-in engine in the mode read-only")
	}
	return c.sender.checkMayRun(new(projections.State), m.Options, m.Type)
}

// laneMessageRevision is where a lane has its message: after its creation and the start of the comparison.
const laneMessageRevision = 3

func (c Messages) startLanes(receipt event.ID, n wire.NewTask, messages []*event.MessageAdmitted) (event.Event, error) {
	started := &event.ComparisonStarted{Comparison: receipt}
	var lanes []*task
	var streams []*eventlog.Stream
	var entries [][]eventlog.Entry
	for _, m := range messages {
		t, created, err := c.newTask(n)
		if err != nil {
			return event.Event{}, err
		}
		defer t.release()
		lanes, streams = append(lanes, t), append(streams, t.log.Stream(nil))
		started.Lanes = append(started.Lanes, t.log.ID())
		entries = append(entries, []eventlog.Entry{{Data: created}, {Data: started}, {Receipt: event.NewID(), Data: m}})
	}
	entries[0][1].Receipt = receipt

	// Nobody else knows these tasks yet, so the order of their locks does not matter.
	runs := make([]*run, len(lanes))
	for i, t := range lanes {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.senders[entries[i][laneMessageRevision-1].Receipt] = c.sender
		entries[i], runs[i] = t.withNextRun(entries[i])
	}
	events, err := c.host.log.AppendTogether(streams, entries)
	if err != nil {
		return event.Event{}, err
	}
	for i, t := range lanes {
		t.launch(runs[i])
		t.forgetSenders()
	}
	return events[0][1], nil
}

func (c Messages) sameComparison(first event.Data, n wire.NewTask, messages []*event.MessageAdmitted) bool {
	started, ok := first.(*event.ComparisonStarted)
	if !ok || len(started.Lanes) != len(messages) {
		return false
	}
	for i, lane := range started.Lanes {
		same, err := with(c.Client, lane, func(t *task) (bool, error) {
			e, err := t.log.Event(laneMessageRevision)
			return t.sameSend(e.Data, messages[i], wire.SendRequest{New: n}), err
		})
		if !same && !errors.Is(err, eventlog.ErrDeleted) {
			return false
		}
	}
	return true
}

// Comparison describes the comparison that a task is a lane of.
func (c Reader) Comparison(_ context.Context, r wire.TaskRequest) (wire.Comparison, error) {
	started, err := c.comparisonOf(r.Task)
	if err != nil {
		return wire.Comparison{}, err
	}
	var states []*projections.State
	for _, lane := range started.Lanes {
		state, err := c.stateOf(lane)
		if errors.Is(err, eventlog.ErrDeleted) {
			continue
		}
		if err != nil {
			return wire.Comparison{}, err
		}
		states = append(states, state)
	}
	return wire.Comparison{Comparison: started.Comparison, Lanes: projections.Lanes(states)}, nil
}

func (c *Client) comparisonOf(lane event.ID) (*event.ComparisonStarted, error) {
	state, err := c.stateOf(lane)
	if err != nil {
		return nil, err
	}
	if state.Comparison == nil {
		return nil, wire.Errorf(wire.Invalid, "task %s is not a lane of a comparison", lane)
	}
	return state.Comparison, nil
}

// Keep lands one lane of a comparison, and then stops and discards the others.
func (c Files) Keep(ctx context.Context, r wire.LandRequest) (wire.Admission, error) {
	if r.Resolve {
		return wire.Admission{}, wire.Errorf(wire.Invalid, "settle the lane's conflicts with %s, and then keep it", wire.Land.Name)
	}
	started, err := c.comparisonOf(r.Task)
	if err != nil {
		return wire.Admission{}, err
	}
	// Without this, two windows could each land a lane before either discarded the other's.
	defer c.host.worktreeLocks.lock(fmt.Sprint("comparison ", started.Lanes))()
	landed, err := c.Land(ctx, r)
	if err != nil {
		return landed, err
	}
	var failures []error
	for _, lane := range started.Lanes {
		if lane == r.Task {
			continue
		}
		if err := c.discardLane(ctx, lane, discardReceipt(r.Receipt, lane)); err != nil {
			failures = append(failures, fmt.Errorf("the work has landed, but task %s was not discarded: %w", lane, err))
		}
	}
	return landed, errors.Join(failures...)
}

// discardReceipt derives a lane's receipt from that of a Keep. A repeated Keep
// therefore leaves alone whatever the lane has done since its discard.
func discardReceipt(keep, lane event.ID) event.ID {
	const timeBytes = 6
	sum := sha256.Sum256(append(keep[:], lane[:]...))
	copy(keep[timeBytes:], sum[:])
	return keep
}

func (c Files) discardLane(ctx context.Context, lane, receipt event.ID) error {
	earlier, lookupErr := c.host.log.Lookup(c.epoch.account, receipt)
	state, err := c.stateOf(lane)
	if earlier != nil || errors.Is(err, eventlog.ErrDeleted) {
		return nil
	}
	if err := cmp.Or(lookupErr, err); err != nil {
		return err
	}
	if state.Worktree == nil {
		return nil // It has landed too, or has moved.
	}
	if err := c.stopLane(lane); err != nil {
		return err
	}
	state, err = c.stateOf(lane)
	if err != nil || !state.HasWorktree() {
		return err
	}
	_, err = c.Discard(ctx, wire.DiscardRequest{Receipt: receipt, Task: lane})
	return err
}

// stopLane cancels a lane's runs until it is idle. A cancel lets the next queued message start.
func (c Files) stopLane(lane event.ID) error {
	for {
		cancelled, err := deciding(c.Client, lane, func(t *task) (*run, error) {
			r := t.running.Load()
			if r != nil {
				r.cancel(cancelledBy(c.sender.by))
			}
			return r, nil
		})
		if cancelled == nil {
			return err
		}
		select {
		case <-cancelled.done:
		case <-c.epoch.ctx.Done():
			return c.Err()
		}
	}
}
