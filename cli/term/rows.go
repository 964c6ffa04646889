package term

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Client is the name under which the log records what was done at a terminal.
const Client = "terminal"

func plain(text string) string { return text }

// Message returns the text of m with its attachments named.
func Message(m *projections.Message) string {
	lines := []string{m.Typed()}
	for _, b := range m.Blocks {
		if b.Type != event.BlockText {
			lines = append(lines, attachment(b))
		}
	}
	return strings.TrimLeft(strings.Join(lines, "\n"), "\n")
}

func attachment(b event.Block) string {
	return "[" + strings.TrimSpace(string(b.Type)+" "+cmp.Or(b.Name, b.URI, b.MIME)) + "]"
}

// Actor says who did something.
func Actor(by event.Actor) string {
	if by.PID != 0 {
		return fmt.Sprintf("%s (pid %d)", by.Client, by.PID)
	}
	return cmp.Or(by.Client, "the agent's own history")
}

// About describes a task, a row for each fact.
func About(s *projections.State) [][]Cell {
	var worktree, check string
	if s.Options.Check != nil {
		check = *s.Options.Check
	}
	if w := s.Worktree; w != nil {
		worktree = "branch " + w.Branch + " of " + w.Repository
	}
	id := func(task event.ID) string {
		if task.IsZero() {
			return ""
		}
		return task.String()
	}
	return slices.DeleteFunc([][]Cell{
		Cells("Task", s.Task.String()), Cells("Title", s.Title), Cells("Folder", s.Folder),
		Cells("Also", strings.Join(s.Folders, ", ")), Cells("Worktree", worktree),
		Cells("Fork of", id(s.Origin)), Cells("Parent", id(s.Parent)), Cells("Check", check),
		Cells("Options", Options(s.Options)), Cells("Usage", Usage(s.Usage)),
	}, func(row []Cell) bool { return row[1].Text == "" })
}

// Options lists the choices that are set.
func Options(o event.Options) string {
	onOff := func(value *bool) string {
		if value == nil {
			return ""
		}
		return map[bool]string{true: "on", false: "off"}[*value]
	}
	parts := []string{
		strings.TrimPrefix(o.Engine, event.EngineBuiltin), strings.TrimSuffix(o.Model, "/"), labelled("mode", string(o.Mode)),
		labelled("unattended", onOff(o.Unattended)), labelled("reasoning", o.Reasoning), labelled("computer", onOff(o.Computer)),
	}
	for _, id := range slices.Sorted(maps.Keys(o.Agent)) {
		parts = append(parts, labelled(id, o.Agent[id]))
	}
	return Join(parts...)
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}

// Join puts the parts that are not empty on one line.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), " · ")
}

// Usage says how many tokens were used and what they cost.
func Usage(u event.Usage) string {
	var text string
	if u.Input+u.Output > 0 {
		text = tokens(u.Input) + " in"
		if u.CacheRead > 0 {
			text += " (" + tokens(u.CacheRead) + " cached)"
		}
		text += ", " + tokens(u.Output) + " out"
	}
	if u.Cost > 0 {
		return Join(text, fmt.Sprintf("$%.4f", u.Cost))
	}
	return text
}

func tokens(n int64) string { return scaled(n, "", "k", "M") }

func duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	}
	return d.Round(time.Second).String()
}

func toolTitle(t *projections.Tool) string {
	step := t.Step()
	// A step of the host's says what it is before its command, as in "Check: make test".
	if step.Command && !t.ByHost && !strings.HasPrefix(step.Title, "$") {
		return "$ " + step.Title
	}
	return step.Title
}

// toolLine describes a settled call in one line of at most width columns.
func toolLine(style Style, row projections.Row, width int) string {
	step := row.Tool.Step()
	mark, status := style.Yellow("!"), Line(cmp.Or(step.Trouble, string(row.Tool.Status)))
	switch {
	case row.Tool.Status == event.ToolFailed:
		mark = style.Red("✗")
	case step.Took >= time.Second:
		mark, status = style.Green("✓"), duration(step.Took)
	case row.Tool.Status == event.ToolCompleted:
		mark, status = style.Green("✓"), ""
	}
	if step.Sandboxed {
		status = strings.TrimPrefix(status+", sandboxed", ", ")
	}
	if status != "" {
		status = " (" + status + ")"
	}
	title := Line(toolTitle(row.Tool))
	if width > 0 {
		title = Truncate(title, width-2-Width(status))
	}
	return mark + " " + title + style.Dim(status)
}

// lastLines returns up to n safe lines from the end of output, and whether there are more.
func lastLines(output string, n int) (lines []string, more bool) {
	const longest = 2000
	output = strings.TrimRight(output, "\r\n ")
	for output != "" && len(lines) < n {
		tail := output[max(len(output)-longest, 0):]
		start := strings.LastIndexByte(tail, '\n') + 1
		line := strings.TrimRight(tail[start:], "\r")
		line = line[strings.LastIndexByte(line, '\r')+1:] // what a progress bar shows last
		lines = append(lines, untab(Safe(line)))
		output = strings.TrimSuffix(output[:len(output)-len(tail)+start], "\n")
	}
	slices.Reverse(lines)
	return lines, output != ""
}

// answerOf says how a question was settled.
func answerOf(q *projections.Question, by func(event.Actor) string) string {
	switch a := q.Answer; {
	case a == nil:
		return "withdrawn"
	case a.Declined:
		return "declined by " + by(a.By)
	case q.IsForm():
		return "answered by " + by(a.By) + ": " + string(a.Values)
	}
	c, verdict := q.Chosen(), "denied"
	if c == nil {
		return "answered by " + by(q.Answer.By)
	}
	if c.Type.Allows() {
		verdict = "allowed"
	}
	verdict += " by " + by(q.Answer.By)
	if c.Type == event.AllowAlways || c.Type == event.RejectAlways {
		verdict += ": " + c.Label
	}
	if q.Answer.Reason != "" {
		verdict += ": " + q.Answer.Reason
	}
	return verdict
}

func ending(end *projections.End, at time.Time, by func(event.Actor) string) string {
	text := string(end.Outcome)
	if end.By.Client != "" {
		text += " by " + by(end.By)
	}
	if end.Reason != "" {
		text += " (" + strings.ReplaceAll(string(end.Reason), "_", " ") + ")"
	}
	var took string
	if end.Outcome != event.Interrupted { // An interruption is logged when the next host starts, which may be days later.
		took = duration(end.EndedAt(at).Sub(end.Started))
	}
	return Join(text, took, Usage(end.Usage))
}

func planLines(style Style, entries []event.PlanEntry) []string {
	lines := []string{style.Bold("Plan")}
	for _, e := range entries {
		switch text := Line(e.Text); e.Status {
		case "completed":
			lines = append(lines, style.Dim("  [x] "+text))
		case "in_progress":
			lines = append(lines, style.Cyan("  [>] "+text))
		default:
			lines = append(lines, "  [ ] "+text)
		}
	}
	return lines
}
