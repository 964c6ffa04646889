package term

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// How many lines of detail a transcript shows.
const (
	outputLines  = 5
	diffLines    = 24
	liveLines    = 3
	liveTools    = 6
	queuedShown  = 3
	outputMargin = "  │ "
)

// Transcript prints a task's rows as they settle, and its text as it streams.
type Transcript struct {
	screen *Screen
	state  *projections.State

	shell   event.ID // the latest shell turn
	textRow int64    // the row whose text is being printed
	printed int      // how much of it
	prose   prose
	midLine bool
	last    projections.RowType

	steps    []projections.Row // the latest tool calls that have more to show
	expanded int               // how many of them Expand has gone back through
}

// NewTranscript returns a transcript of a task. The caller keeps state up to date.
func NewTranscript(screen *Screen, state *projections.State) *Transcript {
	return &Transcript{screen: screen, state: state}
}

// Skip marks the text that is streaming as seen, so only the rest is printed.
func (t *Transcript) Skip() {
	for _, row := range t.state.Open {
		if row.Type == projections.RowText {
			t.beginText(row)
			t.printed = len(row.Text)
		}
	}
}

// Forget prepares for rows whose ids start over.
func (t *Transcript) Forget() { t.textRow, t.steps = 0, nil }

// Started prints that a command is running, if there is no live region to show it.
func (t *Transcript) Started(row projections.Row) {
	if !t.screen.steady && !t.inShell(row) && row.Tool.Step().Command {
		t.print(row.Type, []string{t.screen.Fit(t.screen.Dim("· " + Line(toolTitle(row.Tool))))})
	}
}

// Row prints what is new in a row that was added or changed.
func (t *Transcript) Row(row projections.Row) {
	s := t.screen
	switch {
	case row.Type == projections.RowText:
		t.text(row)
	case row.Open:
	case row.Message != nil:
		if row.Message.Type == event.MessageShell {
			t.shell = row.Run
		}
		t.print(row.Type, t.message(row.Message))
	case row.Tool != nil && (t.inShell(row) || row.Tool.Step().Redundant):
	case row.Tool != nil:
		t.print(row.Type, t.tool(row))
		t.keep(row)
	case row.Question != nil:
		if q := row.Question; q.IsForm() {
			t.print(projections.RowTool, s.paragraph(s.Yellow("? "), s.Dim, q.Text+"\n"+answerOf(q, client)))
		} else if q.Answer != nil && q.Answer.By.PID != os.Getpid() {
			t.print(projections.RowTool, s.paragraph(s.Yellow("? "), s.Dim, answerOf(q, client)))
		}
	case row.Type == projections.RowNotice && row.Warning:
		t.print(row.Type, s.paragraph(s.Yellow("! "), s.Yellow, row.Text))
	case row.Type == projections.RowNotice:
		t.print(row.Type, s.paragraph(s.Dim("· "), s.Dim, row.Text))
	case row.Type == projections.RowSummary:
		t.print(row.Type, s.paragraph(s.Dim("· "), s.Dim, "The context was compacted into a summary."))
	case row.Delegate != nil:
		t.print(projections.RowTool, s.paragraph("→ ", plain, delegated(row.Delegate)))
	case row.End != nil:
		t.print(row.Type, t.end(row))
	}
}

func client(by event.Actor) string { return by.Client }

func delegated(d *event.DelegateStarted) string {
	return fmt.Sprintf("delegated to %s as task %s", d.Engine, ShortID(d.Task))
}

// Plan prints the task's plan.
func (t *Transcript) Plan() {
	if len(t.state.Plan) > 0 {
		t.print("plan", planLines(t.screen.Style, t.state.Plan))
	}
}

// Say prints a remark of the client's own.
func (t *Transcript) Say(paint func(string) string, text string) {
	t.print(projections.RowNotice, t.screen.paragraph("", paint, text))
}

// Close ends any text that is still streaming.
func (t *Transcript) Close() {
	t.screen.Print(t.prose.tail(t.screen.Width())...)
	if t.midLine {
		t.screen.Text("\n")
	}
	t.prose, t.midLine = prose{style: t.screen.Style, verbatim: t.prose.verbatim}, false
}

// print prints lines, after an empty one if they are of another type than the last.
func (t *Transcript) print(typ projections.RowType, lines []string) {
	if t.screen.rich && t.last != "" && (typ != t.last || typ == projections.RowText || typ == projections.RowMessage) {
		t.screen.Print("")
	}
	t.last = typ
	t.screen.Print(lines...)
}

func (t *Transcript) beginText(row projections.Row) {
	t.Close()
	t.textRow, t.printed, t.prose.verbatim = row.ID, 0, t.inShell(row)
}

// inShell reports whether a row belongs to a "!command" turn, whose text is the command's output.
// The host's own steps in that turn, such as making a worktree, do not count.
func (t *Transcript) inShell(row projections.Row) bool {
	if row.Tool != nil && row.Tool.ByHost {
		return false
	}
	if run := t.state.Run; run != nil && run.ID() == row.Run {
		return run.Message.Type == event.MessageShell
	}
	return row.Run == t.shell && !row.Run.IsZero()
}

func (t *Transcript) text(row projections.Row) {
	if row.ID != t.textRow {
		t.beginText(row)
		t.print(row.Type, nil)
	}
	fresh := row.Text[min(t.printed, len(row.Text)):]
	t.printed = len(row.Text)
	if t.screen.rich {
		t.screen.Print(t.prose.add(Safe(fresh), t.screen.Width())...)
	} else if fresh != "" {
		t.screen.Text(fresh)
		t.midLine = !strings.HasSuffix(fresh, "\n")
	}
	if !row.Open {
		t.Close()
	}
}

func (t *Transcript) message(m *projections.Message) []string {
	const most = 20
	s := t.screen
	lines := s.abridged(s.paragraph(s.Cyan(prompt), s.Bold, Message(m)), most)
	var steer, from string
	if m.Type == event.MessageSteer {
		steer = "steer"
	}
	if m.By.Client != Client {
		from = labelled("from", Line(m.By.Client))
	}
	if note := Join(steer, from); note != "" {
		lines = append(lines, s.Dim("  "+note))
	}
	return lines
}

func (t *Transcript) tool(row projections.Row) []string {
	s, tool := t.screen, row.Tool
	lines := []string{toolLine(s.Style, row, s.Width())}
	switch tool.Step().Shows {
	case projections.DetailDiffs:
		diff := changes(s.Style, t.state.Folder, tool.Diffs)
		if len(tool.Diffs) == 1 {
			diff = diff[1:] // the title names the file
		}
		if len(diff) > diffLines {
			diff = s.abridged(diff, diffLines)
			diff[diffLines-1] += s.Dim(t.expandHint())
		}
		lines = append(lines, s.margined(plain, diff)...)
	case projections.DetailOutput:
		output, more := lastLines(row.Text, outputLines)
		if more {
			output[0] = "…" + t.expandHint()
		}
		lines = append(lines, s.margined(s.Dim, output)...)
		if changed := tool.Changed; changed != nil {
			lines = append(lines, s.Fit(s.Dim("  changed "+Count(changed.Count, "file")+": "+Line(strings.Join(changed.Names, ", ")))))
		}
	}
	return lines
}

func (s *Screen) abridged(lines []string, most int) []string {
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most-1], s.Dim(fmt.Sprintf("… %d more lines", len(lines)-most+1)))
}

// margined indents safe lines of detail under a tool, and shortens each to one row.
func (s *Screen) margined(paint func(string) string, lines []string) []string {
	for i, line := range lines {
		lines[i] = s.Fit(s.Dim(outputMargin) + paint(line))
	}
	return lines
}

// Fit shortens a safe line to one row.
func (s *Screen) Fit(line string) string {
	if s.Width() == 0 {
		return line
	}
	return Truncate(line, s.Width())
}

func (t *Transcript) end(row projections.Row) []string {
	s, end := t.screen, row.End
	var lines []string
	if end.Error != "" {
		lines = s.paragraph(s.Red("✗ "), s.Red, end.Error)
	}
	paint := s.Dim
	if end.Error == "" && (end.Outcome != event.Completed || end.Reason != "") {
		paint = s.Yellow
	}
	return append(lines, s.paragraph("", paint, ending(end, row.Time, client))...)
}

// Live returns what is still changing: the end of the text, and the reasoning and tools under way.
func (t *Transcript) Live(now time.Time) []string {
	s := t.screen
	lines := t.prose.tail(s.Width())
	var work []string
	tools := 0
	for _, row := range t.state.Open {
		switch {
		case row.Type == projections.RowThought:
			recent, _ := lastLines(row.Text, liveLines)
			rows := s.paragraph("  ", s.Dim, strings.Join(recent, "\n"))
			work = append(work, rows[max(len(rows)-liveLines, 0):]...)
		case row.Tool != nil && !t.inShell(row) && tools < liveTools && !t.asking(row.Tool.Call):
			tools++
			mark := s.Dim("·")
			if row.Tool.Status == event.ToolRunning {
				frame, _ := spinner(now.Sub(row.Time))
				mark = s.Cyan(frame)
			}
			output, _ := lastLines(row.Text, liveLines)
			work = append(append(work, s.Fit(mark+" "+Line(toolTitle(row.Tool)))), s.margined(s.Dim, output)...)
		}
	}
	if len(work) > 0 && t.last != "" && t.last != projections.RowTool {
		lines = append(lines, "")
	}
	return append(lines, work...)
}

func (t *Transcript) asking(call string) bool {
	return slices.ContainsFunc(t.state.Questions(), func(q projections.Question) bool { return q.Call == call })
}

// Busy returns a line with a spinner, what goes on, for how long, and a hint.
func (s *Screen) Busy(label string, elapsed time.Duration, hint string) string {
	frame, clock := spinner(elapsed)
	return s.Fit(s.Cyan(frame) + " " + label + s.Dim(" "+Join(clock, hint)))
}

// Queue returns a line for each of the first messages that wait.
func (t *Transcript) Queue() []string {
	var lines []string
	for i := range t.state.Queue {
		if i == queuedShown {
			return append(lines, t.screen.Dim(fmt.Sprintf("  and %d more", len(t.state.Queue)-i)))
		}
		m := &t.state.Queue[i]
		lines = append(lines, t.Waiting(QueueState(m), m))
	}
	return lines
}

// Waiting returns the line of a message that has not run yet.
func (t *Transcript) Waiting(why string, m *projections.Message) string {
	text := Message(m)
	return t.screen.Fit(t.screen.Dim("↳ " + why + ": " + Line(text[:min(len(text), 1000)])))
}

// QueueState says why a message waits.
func QueueState(m *projections.Message) string {
	switch steer := m.Type == event.MessageSteer; {
	case m.Held && steer:
		return "held steer"
	case m.Held:
		return "held"
	case steer:
		return "steer"
	}
	return "queued"
}
