package follow

import (
	"fmt"
	"strings"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/projections"
)

func (c *conversation) prepare(client.Link) {
	c.ask(c.state.Questions())
	c.fail(c.keyboard.Grab())
	if !c.screen.Capable() {
		c.promptPlainly()
	}
}

func (c *conversation) footer(link client.Link) term.Frame {
	s := c.screen
	frame := c.status(link, c.activity(), "esc cancels")
	if link.State == client.Lost {
		frame = term.Lines(s.Fit(s.Yellow("The host has gone. Press enter to start it again.")))
	}
	if !c.answering() {
		frame.Add(term.Lines(c.transcript.Queue()...))
		frame.Add(c.editor.Frame(s, c.placeholder()))
		frame.Add(term.Lines(c.hints()...))
	}
	return frame
}

func (c *conversation) placeholder() string {
	switch {
	case c.state.Run != nil:
		return "enter queues a message · ctrl+s steers this run"
	case c.state.Summary().Held > 0:
		return "/continue runs the held messages · /drop removes the last"
	}
	return "Ask for something · !command runs it · /help"
}

// hints shows the commands that fit what is typed, or else what the next run would use.
func (c *conversation) hints() []string {
	s := c.screen
	var lines []string
	for _, b := range c.attachments {
		lines = append(lines, s.Fit(s.Dim("  + "+term.Line(b.Name))))
	}
	text := c.editor.Text()
	if matches := c.commandsLike(text); len(matches) > 0 {
		for _, line := range c.describe(matches[:min(len(matches), 6)]) {
			lines = append(lines, s.Fit(line))
		}
		return lines
	}
	if len(c.candidates) > 0 {
		return append(lines, s.Fit(s.Dim("  "+term.Line(strings.Join(c.candidates, " ")))))
	}
	if typ, _ := projections.ParseTyped(text); typ == event.MessageShell {
		return append(lines, s.Fit(s.Yellow("  runs in your shell, without a model")))
	}
	options := c.options()
	options.Reasoning = strings.TrimPrefix(options.Reasoning, "default")
	var window string
	if w := c.state.Window; w.Size > 0 {
		window = fmt.Sprintf("%d%% of context", 100*w.Used/w.Size)
	}
	return append(lines, s.Fit(s.Dim("  "+term.Line(term.Join(term.Options(options), window, term.Path(c.folder()))))))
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
