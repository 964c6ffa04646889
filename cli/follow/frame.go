package follow

import (
	"fmt"
	"strings"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/projections"
)

// frame returns the live region, and whether it changes with time alone.
func (v *View) frame(link client.Link) (frame term.Frame, moving bool) {
	s := v.screen
	if !s.Capable() {
		v.promptPlainly()
		return frame, false
	}
	if v.JSON || !s.Steady() && v.dialog == nil {
		return frame, false
	}
	s.Measure()
	if v.shows(v.state.Run.ID()) {
		frame.Lines = v.transcript.Live(time.Now())
	}
	var below term.Frame
	if v.dialog == nil || link.State != client.Connected {
		var status string
		status, moving = v.status(link)
		if status != "" {
			below.Lines = []string{status}
		}
	}
	if v.talk != nil && !v.answering() {
		below.Lines = append(below.Lines, v.transcript.Queue()...)
		below.Add(v.talk.editor.Frame(s, v.placeholder()))
		below.Lines = append(below.Lines, v.footer()...)
	}
	if v.dialog != nil {
		moving = moving || !v.answering()
		frame.Lines = append(frame.Lines, "")
		frame.Add(v.dialog.Frame(s.Height() - len(below.Lines) - 1))
	}
	if len(below.Lines) > 0 {
		frame.Lines = append(frame.Lines, "")
		frame.Add(below)
	}
	return frame, moving
}

func (v *View) status(link client.Link) (line string, moving bool) {
	s, run := v.screen, v.state.Run
	var since time.Duration
	if run != nil {
		since = time.Since(run.Started)
	}
	switch {
	case link.State == client.Lost:
		return s.Fit(s.Yellow("The host has gone. Press enter to start it again.")), false
	case link.State == client.Reconnecting:
		return s.Fit(s.Yellow("The connection to the host broke; reconnecting…")), false
	case run == nil:
		return "", false
	case v.cancelling == run.ID():
		return s.Busy("Cancelling", since, "ctrl+c leaves"), true
	case v.talk != nil:
		return s.Busy(v.activity(), since, "esc cancels"), true
	case v.goal != nil && v.goal.run != run.ID():
		return s.Busy("Waiting for the run ahead", since, "ctrl+c withdraws"), true
	case !v.mine[run.ID()]:
		return s.Busy(v.activity(), since, "ctrl+c detaches"), true
	case v.keyboard.Keys() != nil:
		return s.Busy(v.activity(), since, "ctrl+c cancels · ctrl+d detaches"), true
	}
	return s.Busy(v.activity(), since, "ctrl+c cancels"), true
}

func (v *View) activity() string {
	switch open := v.state.Open; {
	case v.state.Run.Message.Type == event.MessageCompact:
		return "Compacting"
	case v.state.Run.Message.Type == event.MessageShell:
		return "Running"
	case len(v.state.Questions()) > 0:
		return "Waiting for an answer"
	case len(open) > 0 && open[len(open)-1].Type == projections.RowThought:
		return "Thinking"
	}
	return "Working"
}

func (v *View) placeholder() string {
	switch {
	case v.state.Run != nil:
		return "enter queues a message · ctrl+s steers this run"
	case v.state.Summary().Held > 0:
		return "/continue runs the held messages · /drop removes the last"
	}
	return "Ask for something · !command runs it · /help"
}

// footer shows the commands that fit what is typed, or else what the next run would use.
func (v *View) footer() []string {
	s, t := v.screen, v.talk
	var lines []string
	for _, b := range t.attachments {
		lines = append(lines, s.Fit(s.Dim("  + "+term.Line(b.Name))))
	}
	text := t.editor.Text()
	if matches := v.commandsLike(text); len(matches) > 0 {
		for _, line := range v.describe(matches[:min(len(matches), 6)]) {
			lines = append(lines, s.Fit(line))
		}
		return lines
	}
	if len(t.candidates) > 0 {
		return append(lines, s.Fit(s.Dim("  "+term.Line(strings.Join(t.candidates, " ")))))
	}
	if strings.HasPrefix(text, "!") {
		return append(lines, s.Fit(s.Yellow("  runs in your shell, without a model")))
	}
	options := v.options()
	options.Reasoning = strings.TrimPrefix(options.Reasoning, "default")
	var window string
	if w := v.state.Window; w.Size > 0 {
		window = fmt.Sprintf("%d%% of context", 100*w.Used/w.Size)
	}
	return append(lines, s.Fit(s.Dim("  "+term.Line(term.Join(term.Options(options), window, term.Path(v.folder()))))))
}

// promptPlainly shows, on a terminal with no live region, that it is the person's turn.
func (v *View) promptPlainly() {
	if v.talk == nil {
		return
	}
	ready := v.state.Run == nil && v.state.Next() == nil && v.dialog == nil && len(v.requests) == 0 &&
		!v.leaving && (v.live || v.state.Task.IsZero())
	if ready && !v.talk.prompted {
		v.screen.Write("> ")
	}
	v.talk.prompted = ready
}
