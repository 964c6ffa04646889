package follow

import (
	"context"
	"fmt"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// delivery is a step of a subscription, or the error that ended it.
type delivery struct {
	client.Progress
	err error
}

// subscribe follows a task, in place of any other.
func (d *display) subscribe(req wire.FollowRequest) {
	d.unsubscribe()
	ctx, cancel := context.WithCancel(d.ctx)
	updates := make(chan delivery, 8)
	req.Raw = d.JSON
	d.state.Task, d.updates, d.unsubscribe, d.live = req.Task, updates, cancel, false
	deliver := func(step client.Progress, err error) (more bool) {
		select {
		case updates <- delivery{step, err}:
			return err == nil
		case <-ctx.Done():
			return false
		}
	}
	d.workers.Go(func() {
		sub, err := d.Client.Follow(ctx, req)
		if err != nil {
			deliver(client.Progress{}, err)
			return
		}
		defer sub.Close()
		for deliver(sub.Advance(ctx)) {
		}
	})
}

func (d *display) update(u delivery) {
	if d.leaving {
		return
	}
	if u.err != nil {
		d.fail(u.err)
		return
	}
	if u.Reset {
		d.reset()
	}
	if u.Snapshot != nil {
		d.mode.restore(u.Snapshot.Timeline())
	}
	for _, e := range u.Events {
		d.mode.apply(e)
		if d.leaving {
			return
		}
	}
	d.live = u.Current
	if d.live {
		d.mode.caughtUp()
	} else if u.Lost != nil {
		d.mode.lost(u.Lost)
	}
}

func (d *display) caughtUp() {}

func (d *display) lost(err error) {
	d.fail(fmt.Errorf("%w\nWhat you saw is saved. Go on with: %s attach %s", err, d.Program, d.id()))
}

func (d *display) reset() {
	d.transcript.Close()
	d.state = projections.State{Task: d.state.Task}
	d.transcript.Forget()
	if d.JSON {
		d.fail(d.screen.JSON(map[string]any{"task": d.state.Task, "kind": "reset"}))
	} else {
		d.transcript.Say(d.screen.Yellow, "The log does not hold that position, so the task is shown afresh.")
	}
}

func (d *display) restore(timeline *projections.Timeline) {
	d.state = timeline.State
	if d.state.Messages > 0 {
		d.sayf("%s", term.Join("task "+d.id(), term.Line(d.state.Title), term.Path(d.state.Folder)))
	}
	if timeline.More {
		d.sayf("For what came before: %s replay %s", d.Program, d.id())
	}
	for _, row := range timeline.Rows {
		d.row(row)
	}
}

func (d *display) apply(e event.Event) {
	if d.JSON {
		d.fail(d.screen.JSON(e))
	}
	d.fold(e, d.row)
}

// fold advances the state, and prints the rows and the progress that an event brings.
func (d *display) fold(e event.Event, changed func(projections.Row)) {
	if d.JSON && event.DeltaOf(e.Data) != nil {
		return // nothing reads the text, which would only take memory
	}
	d.state.Apply(e, changed)
	switch data := e.Data.(type) {
	case *event.PlanUpdated:
		if d.mode.shows(d.state.Run.ID()) {
			d.transcript.Plan()
		}
	case *event.RunEnded:
		finished := data.Outcome != event.Cancelled && d.state.Next() == nil && d.state.Last != nil && d.state.Last.Message.Type != event.MessageShell
		if finished && d.live && !d.inView && d.mode.shows(data.Run) {
			d.screen.Bell()
		}
	case *event.ToolStarted:
		if row := d.state.Call(data.Call); row != nil && d.mode.shows(row.Run) {
			d.transcript.Started(*row)
		}
	}
}

func (d *display) shows(event.ID) bool { return !d.JSON }

func (d *display) row(row projections.Row) {
	if d.mode.shows(row.Run) && !d.state.TakenBack(row.ID) {
		d.transcript.Row(row)
	}
}

func (d *display) notice(n wire.Notice) {
	if n.Code != wire.AccountChanged { // A change of account ends the subscription, whose error says the same.
		d.transcript.Say(d.screen.Yellow, n.Message)
	}
}
