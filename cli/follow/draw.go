package follow

import (
	"cmp"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/projections"
)

// draw replaces the live region.
func (d *display) draw(link client.Link) {
	var frame term.Frame
	if d.hasLiveRegion() {
		d.screen.Measure()
		d.screen.Title(d.title())
		if d.mode.shows(d.state.Run.ID()) {
			frame.Lines = d.transcript.Live(time.Now())
		}
		footer := d.mode.footer(link)
		if d.dialog != nil {
			frame.AddApart(d.dialog.Frame(d.screen.Height()-len(footer.Lines)-1, d.dialogHelp()))
		}
		frame.AddApart(footer)
	}
	d.fail(d.screen.Draw(frame))
}

// title names the terminal's window, with what the task is doing at the front, where a narrow tab shows it.
func (d *display) title() string {
	state := map[projections.Activity]string{projections.Waiting: "Needs you", projections.Running: "Working"}[d.state.Activity()]
	if last := d.state.Last; state == "" && last != nil {
		state = cmp.Or(map[event.Outcome]string{event.Completed: "Done", event.Cancelled: "Cancelled"}[last.End.Outcome], "Failed")
	}
	return term.Join(state, cmp.Or(d.state.Title, "taskhost"))
}

func (d *display) hasLiveRegion() bool {
	return d.screen.Capable() && !d.JSON && (d.screen.Steady() || d.dialog != nil)
}

// moving reports whether the live region changes with time alone.
func (d *display) moving(link client.Link) bool {
	if d.dialog != nil {
		return !d.answering() && !d.mode.occupied()
	}
	return d.hasLiveRegion() && (d.state.Run != nil || link.State == client.Reconnecting)
}

func (d *display) footer(link client.Link) term.Frame {
	return d.status(link, d.activity(), term.Join(term.Spent(&d.state), "ctrl+c detaches"))
}

// status returns the line that says what goes on and which key stops it, if anything goes on.
func (d *display) status(link client.Link, activity, hint string) term.Frame {
	s, run := d.screen, d.state.Run
	switch {
	case link.State != client.Connected:
		return term.Lines(s.Fit(s.Yellow("The connection to the host broke; reconnecting…")))
	case run == nil, d.dialog != nil:
		return term.Frame{}
	case d.cancelling == run.ID():
		activity, hint = "Cancelling", "ctrl+c leaves"
	}
	return term.Lines(append([]string{s.Busy(activity, time.Since(run.Started), hint)}, d.transcript.PlanStep()...)...)
}

func (d *display) activity() string {
	switch open := d.state.Open; {
	case d.state.Run == nil:
		return ""
	case time.Until(d.state.Run.RetryAt) > 0:
		return "Retrying in " + (time.Until(d.state.Run.RetryAt).Truncate(time.Second) + time.Second).String()
	case d.state.Run.Message.Type == event.MessageCompact:
		return "Compacting"
	case d.state.Run.Message.Type == event.MessageShell:
		return "Running"
	case len(d.state.Questions()) > 0:
		return "Waiting for an answer"
	case len(open) > 0 && open[len(open)-1].Type == projections.RowThought:
		return "Thinking"
	}
	return "Working"
}
