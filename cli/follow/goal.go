package follow

import (
	"context"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// goal is the one message whose run a view shows.
type goal struct {
	message event.ID
	run     event.ID // the message's own, or the one that it joined as a steer
	from    int64    // the first revision to print as JSON
	outcome event.Outcome
}

// Message shows the run of an admitted message and returns its outcome, or ""
// if the person detached first. Before is the task as it was before the send.
func (v *View) Message(ctx context.Context, before projections.State, admitted wire.Admission) (event.Outcome, error) {
	g := &goal{message: admitted.Receipt, run: admitted.Receipt, from: admitted.Revision}
	if before.Cursor.Revision == 0 {
		g.from = 0
	}
	if before.Task != admitted.Task || before.Cursor.Revision >= admitted.Revision {
		before = projections.State{} // a new task, or a send that was admitted long ago
	}
	v.goal = g
	err := v.run(ctx, func() {
		v.state, v.mine[g.message] = before, true
		v.subscribe(wire.FollowRequest{Task: admitted.Task, From: &before.Cursor})
		if g.from == 0 && !v.JSON {
			v.sayf("task %s", admitted.Task)
		}
	})
	return g.outcome, err
}

// pursue keeps track of the goal's message.
func (v *View) pursue(e event.Event) {
	g := v.goal
	switch d := e.Data.(type) {
	case *event.SteerDelivered:
		if d.Message == g.message {
			g.run = v.state.Run.ID()
		}
	case *event.MessageWithdrawn:
		if d.Message == g.message {
			g.outcome, v.leaving = event.Cancelled, true
			v.sayf("The message was withdrawn before it ran.")
		}
	case *event.RunEnded:
		if d.Run == g.run {
			v.conclude(d)
		}
	case *event.MessageAdmitted:
		if ahead := v.state.Run != nil; e.Receipt == g.message && ahead && !v.screen.Steady() && d.Type != event.MessageSteer {
			v.sayf("Queued until the run ahead of it ends.")
		}
	}
}

func (v *View) conclude(end *event.RunEnded) {
	v.goal.outcome, v.leaving = end.Outcome, true
	if v.JSON && end.Error != "" {
		v.transcript.Say(v.screen.Red, end.Error)
	}
	if v.worthRetrying(end) {
		v.sayf("Run it again with: taskhost retry %s", v.id())
	}
	if held := v.state.Summary().Held; held > 0 {
		v.sayf("Held in the queue: %d. See them with: taskhost queue %s", held, v.id())
	}
}

// worthRetrying reports whether the run that just ended failed through no fault of its message.
func (v *View) worthRetrying(end *event.RunEnded) bool {
	shell := v.state.Last != nil && v.state.Last.Message.Type == event.MessageShell
	return end.Outcome == event.Interrupted || end.Outcome == event.Failed && !shell
}

// judge leaves if, with the view caught up, the goal's message is not going to run by itself.
func (v *View) judge() {
	g := v.goal
	switch queued := v.state.Queued(g.message); {
	case queued != nil && queued.Held:
		v.fail(fmt.Errorf("the message is held, because the run ahead of it did not complete\nLet it run with: taskhost queue %s --continue", v.id()))
	case queued != nil, v.state.Run.ID() == g.run:
	case v.state.Last.ID() == g.run:
		v.conclude(v.state.Last.End)
	default:
		v.fail(fmt.Errorf("the log no longer holds the message; see: taskhost receipt %s", g.message))
	}
}

// Watching says how to follow a whole task.
type Watching struct {
	Task event.ID
	// From is where to start. If nil, text starts with the newest rows and JSON with the first event.
	From *event.Cursor
	// UntilIdle leaves once the task has nothing left to run.
	UntilIdle bool
}

// Watch follows a task until the person leaves.
func (v *View) Watch(ctx context.Context, w Watching) error {
	return v.run(ctx, func() { v.watch(w) })
}

func (v *View) watch(w Watching) {
	const rows = 200
	v.untilIdle = w.UntilIdle
	if w.From == nil && v.JSON {
		w.From = &event.Cursor{}
	}
	if w.From != nil && w.From.Revision > 0 {
		// A cursor that the log does not hold gets a reset, whatever this finds.
		then, _ := client.Call(v.ctx, v.Client, wire.GetSnapshot, wire.SnapshotRequest{Task: w.Task, At: w.From.Revision})
		if then.State.Cursor == *w.From && !v.JSON {
			defer v.transcript.Skip()
		}
		v.state = then.State
	}
	v.subscribe(wire.FollowRequest{Task: w.Task, From: w.From, Rows: rows})
}
