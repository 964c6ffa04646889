package follow

import (
	"strings"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/projections"
)

const menuRows = 8

func (c *conversation) prepare() {
	if c.picker == nil {
		c.ask(c.state.Questions())
	} else {
		c.closeDialog() // it comes back when the picker closes
	}
	c.fail(c.keyboard.Grab())
	if !c.screen.Capable() {
		c.promptPlainly()
	}
}

func (c *conversation) footer(link client.Link) term.Frame {
	s := c.screen
	if c.picker != nil {
		return c.picker.Frame(s)
	}
	frame := c.status(link, c.activity(), "esc cancels")
	if link.Up.Err() != nil {
		frame = term.Lines(s.Fit(s.Yellow("The host has gone. Your next message starts it again.")))
	}
	if link.State != client.Connected {
		for _, m := range c.unsent {
			frame.Add(term.Lines(c.transcript.Waiting("sending", &m)))
		}
	}
	if !c.answering() {
		frame.Add(term.Lines(c.transcript.Queue()...))
		frame.Add(c.editor.Frame(s, c.placeholder()))
		for _, b := range c.attachments {
			frame.Add(term.Lines(s.Fit(s.Dim("  + " + term.Line(b.Name)))))
		}
		frame.Add(term.Lines(c.hints()...))
	}
	if others := c.waitingElsewhere(); others != "" {
		frame.Add(term.Lines(s.Fit(s.Yellow("  " + others))))
	}
	return frame
}

func (c *conversation) placeholder() string {
	switch {
	case c.escaped:
		return "esc again edits your last message"
	case c.state.Run != nil:
		return "enter queues a message · ctrl+s steers this run"
	case c.state.Summary().Held > 0:
		return "/continue runs the held messages · /drop removes the last"
	}
	return "Ask for something · @file · !command · /help"
}

// hints shows the ways to finish what is typed, or else what the next run would use.
func (c *conversation) hints() []string {
	s := c.screen
	if _, open := c.menu.Selected(); open {
		return c.menu.Lines(s, min(menuRows, max(s.Height()/3, 1)))
	}
	if len(c.candidates) > 0 {
		return []string{s.Fit(s.Dim("  " + term.Line(strings.Join(c.candidates, " "))))}
	}
	if typ, _ := projections.ParseTyped(c.editor.Text()); typ == event.MessageShell {
		return []string{s.Fit(s.Yellow("  runs in your shell, without a model"))}
	}
	options := c.options()
	options.Reasoning = strings.TrimPrefix(options.Reasoning, "default")
	return []string{s.Fit(s.Dim("  " + term.Line(term.Join(term.Options(options), term.Spent(&c.state), term.Path(c.folder())))))}
}

// promptPlainly shows, on a terminal with no live region, that it is the person's turn.
func (c *conversation) promptPlainly() {
	ready := c.state.Run == nil && c.state.Next() == nil && c.dialog == nil && len(c.requests) == 0 &&
		!c.leaving && (c.live || c.state.Task.IsZero())
	if ready && !c.prompted {
		c.screen.Write("> ")
	}
	c.prompted = ready
}
