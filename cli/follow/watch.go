package follow

import (
	"context"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Watching says how to follow a whole task.
type Watching struct {
	Task event.ID
	// From is where to start. If nil, text starts with the newest rows and JSON with the first event.
	From *event.Cursor
	// UntilIdle leaves once the task has nothing left to run.
	UntilIdle bool
}

// wholeTask is the mode that shows everything that happens in a task.
type wholeTask struct {
	*display
	untilIdle bool
}

// Watch follows a task until the person leaves.
func (v *View) Watch(ctx context.Context, w Watching) error {
	t := &wholeTask{v.display(), w.UntilIdle}
	return t.run(ctx, t, func() { t.watch(w) })
}

func (t *wholeTask) caughtUp() {
	if t.untilIdle && t.state.Run == nil && t.state.Next() == nil {
		t.leaving = true
	}
}

func (d *display) watch(w Watching) {
	const rows = 200
	if w.From == nil && d.JSON {
		w.From = &event.Cursor{}
	}
	if w.From != nil {
		// If this fails or does not find the cursor, the subscription says so.
		d.state, _, _ = d.Client.StateAt(d.ctx, w.Task, *w.From)
		if !d.JSON {
			d.transcript.Skip()
		}
	}
	d.subscribe(wire.FollowRequest{Task: w.Task, From: w.From, Rows: rows})
}

// oneQuestion follows a task only to ask one question, and leaves when that is settled.
type oneQuestion struct {
	*display
	question event.ID
}

// Answer asks the person one of a task's open questions.
func (v *View) Answer(ctx context.Context, state projections.State, question event.ID) error {
	o := &oneQuestion{v.display(), question}
	return o.run(ctx, o, func() {
		o.state = state
		o.subscribe(wire.FollowRequest{Task: state.Task, From: &state.Cursor})
	})
}

func (o *oneQuestion) shows(event.ID) bool { return false }
func (o *oneQuestion) farewell()           {}

func (o *oneQuestion) prepare() {
	open := slices.DeleteFunc(o.state.Questions(), func(q projections.Question) bool { return q.ID != o.question })
	o.leaving = o.leaving || len(open) == 0
	o.ask(open)
	o.listen()
}
