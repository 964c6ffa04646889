package follow

import (
	"context"
	"errors"
	"fmt"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// subscribe follows a task, in place of any other.
func (v *View) subscribe(req wire.FollowRequest) {
	v.unsubscribe()
	ctx, cancel := context.WithCancel(v.ctx)
	updates := make(chan delivery, 8)
	req.Raw = v.JSON
	v.state.Task, v.updates, v.unsubscribe, v.live = req.Task, updates, cancel, false
	deliver := func(u wire.Update, err error) {
		select {
		case updates <- delivery{u, err}:
		case <-ctx.Done():
		}
	}
	v.workers.Go(func() {
		sub, err := v.Client.Follow(ctx, req)
		if err != nil {
			deliver(wire.Update{}, err)
			return
		}
		defer sub.Close()
		for ctx.Err() == nil {
			u, err := sub.Next(ctx)
			deliver(u, err)
			if err == nil {
				continue
			}
			if !errors.Is(err, client.ErrLost) {
				return
			}
			if link, changed := v.Client.Link(); link.State == client.Lost {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			}
		}
	})
}

func (v *View) update(d delivery) {
	switch lost := errors.Is(d.err, client.ErrLost); {
	case v.leaving:
		return
	case lost && v.talk != nil:
		v.closeDialog()
		v.live = false
		return
	case lost:
		v.fail(fmt.Errorf("%w\nWhat you saw is saved. Go on with: taskhost attach %s", d.err, v.id()))
		return
	case d.err != nil:
		v.fail(d.err)
		return
	}
	if d.Reset {
		v.reset()
	}
	if d.Snapshot != nil {
		v.restore(d.Snapshot)
	}
	for _, e := range d.Events {
		v.apply(e)
		if v.leaving {
			return
		}
	}
	v.live = v.live || d.Live
	if v.live && v.goal != nil {
		v.judge()
	}
	if v.live && v.untilIdle && v.state.Run == nil && v.state.Next() == nil {
		v.leaving = true
	}
}

func (v *View) id() string { return term.ShortID(v.state.Task) }

func (v *View) reset() {
	v.transcript.Close()
	v.state, v.live = projections.State{Task: v.state.Task}, false
	v.transcript.Forget()
	if v.JSON {
		v.fail(v.screen.JSON(map[string]any{"task": v.state.Task, "kind": "reset"}))
	} else {
		v.transcript.Say(v.screen.Yellow, "The log does not hold that position, so the task is shown afresh.")
	}
}

func (v *View) restore(snapshot *projections.Snapshot) {
	timeline := snapshot.Timeline()
	v.state = timeline.State
	if v.goal == nil && v.state.Messages > 0 {
		v.sayf("%s", term.Join("task "+v.id(), term.Line(v.state.Title), term.Path(v.state.Folder)))
	}
	if timeline.More {
		v.sayf("For what came before: taskhost replay %s", v.id())
	}
	var typed []string
	for _, row := range timeline.Rows {
		v.row(row)
		if row.Message != nil {
			typed = append(typed, term.Typed(row.Message))
		}
	}
	if v.talk != nil {
		v.talk.editor.Remember(typed...)
	}
}

func (v *View) apply(e event.Event) {
	if v.JSON && (v.goal == nil || e.Revision >= v.goal.from) {
		v.fail(v.screen.JSON(e))
	}
	if event.DeltaOf(e.Data) != nil {
		if !v.JSON { // it needs no text, which would only take memory
			v.state.Apply(e, v.row)
		}
		return
	}
	v.state.Apply(e, v.row)
	switch d := e.Data.(type) {
	case *event.PlanUpdated:
		if v.shows(v.state.Run.ID()) {
			v.transcript.Plan()
		}
	case *event.ToolStarted:
		if row := v.state.Call(d.Call); row != nil && v.shows(row.Run) {
			v.transcript.Started(*row)
		}
	case *event.RunStarted, *event.MessageWithdrawn:
		if v.talk != nil {
			v.talk.starting = event.ID{}
		}
	case *event.RunEnded:
		if v.talk != nil && v.worthRetrying(d) {
			v.sayf("/retry runs that message again.")
		}
	}
	if v.goal != nil {
		v.pursue(e)
	}
}

// shows reports whether a run's rows belong on the screen.
func (v *View) shows(run event.ID) bool {
	return !v.JSON && v.only == nil && (v.goal == nil || v.goal.run == run)
}

func (v *View) row(row projections.Row) {
	own := v.goal != nil && row.Message != nil && row.Message.ID == v.goal.message
	if v.shows(row.Run) && !own {
		v.transcript.Row(row)
	}
}

func (v *View) notice(n wire.Notice) {
	switch {
	case n.Code == wire.Storage && v.goal != nil:
		// The run's end cannot be written either, so there is none to wait for.
		v.fail(fmt.Errorf("%s\nOnce that is mended, see where the task stands with: taskhost attach %s", n.Message, v.id()))
	case n.Code != wire.AccountChanged: // that one ends the subscription, with the same words
		v.transcript.Say(v.screen.Yellow, n.Message)
	}
}
