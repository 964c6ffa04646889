package projections

import (
	"cmp"
	"fmt"
	"strings"

	"taskhost/eventlog/event"
)

// Markdown writes a timeline as a document, a row at a time. Messages and
// replies are Markdown already and are kept as they are; everything else is
// escaped or fenced.
type Markdown struct {
	state    *State
	replying bool
	rewound  bool // the latest heading is over rows that a rewind took back
}

// NewMarkdown returns a writer for the rows of a task.
func NewMarkdown(state *State) *Markdown { return &Markdown{state: state} }

const markdownTime = "2006-01-02 15:04 UTC"

// Heading returns the start of the document.
func (m *Markdown) Heading() string {
	s := m.state
	about := []string{"Task " + s.Task.String(), literal(s.Folder), s.Created.Format(markdownTime)}
	if engine := cmp.Or(s.Options.Model, s.Options.Engine); engine != "" {
		about = append(about, literal(engine))
	}
	return "# " + literal(cmp.Or(s.Title, "Untitled")) + "\n\n" + strings.Join(about, " · ") + "\n"
}

// Row returns the text of the next row.
func (m *Markdown) Row(r Row) string {
	if rewound := m.state.TakenBack(r.ID); rewound != m.rewound {
		m.rewound, m.replying = rewound, false
	}
	if r.Type == RowMessage {
		m.replying = false
		return "\n" + m.section("You") + messageMarkdown(r.Message)
	}
	body := rowMarkdown(r)
	if body == "" {
		return ""
	}
	if !m.replying {
		m.replying, body = true, m.section("Agent")+body
	}
	return "\n" + body + "\n"
}

func (m *Markdown) section(speaker string) string {
	if m.rewound {
		speaker += " (rewound)"
	}
	return "## " + speaker + "\n\n"
}

func messageMarkdown(m *Message) string {
	if m.Type == event.MessageShell {
		return Fenced("sh", event.PlainText(m.Blocks)) + "\n"
	}
	var parts []string
	for _, b := range m.Blocks {
		if b.Type == event.BlockText {
			parts = append(parts, closeFence(b.Text))
		} else {
			parts = append(parts, fmt.Sprintf("*Attached %s: %s*", b.Type, literal(cmp.Or(b.Name, b.URI, b.MIME))))
		}
	}
	if m.Type == event.MessageCompact {
		parts = append([]string{"/compact"}, parts...)
	}
	return strings.Join(parts, "\n\n") + "\n"
}

func rowMarkdown(r Row) string {
	switch r.Type {
	case RowText:
		if r.Plain {
			return Fenced("", r.Text)
		}
		return closeFence(r.Text)
	case RowThought:
		return quoted("*Reasoning*\n\n" + r.Text)
	case RowSummary:
		return quoted("*The context was compacted to this summary.*\n\n" + r.Text)
	case RowNotice:
		return "*" + literal(r.Text) + "*"
	case RowDelegate:
		return fmt.Sprintf("*Delegated to %s as task %s.*", literal(r.Delegate.Engine), r.Delegate.Task)
	case RowTool:
		return toolMarkdown(r)
	case RowQuestion:
		return "**Asked:** " + literal(r.Question.Text) + " · " + literal(r.Question.outcome(r.Open))
	case RowEnd:
		if end := r.End; end.Outcome != event.Completed || end.Reason != "" {
			return "*" + literal(strings.TrimSuffix(fmt.Sprintf("The run ended %s: %s", end.Outcome, cmp.Or(end.Error, string(end.Reason))), ": ")) + "*"
		}
	case RowMessage:
		// It has a heading of its own.
	}
	return ""
}

func toolMarkdown(r Row) string {
	step := r.Tool.Step()
	status := cmp.Or(step.Trouble, string(r.Tool.Status))
	if step.Sandboxed {
		status += ", sandboxed"
	}
	parts := []string{fmt.Sprintf("**%s** %s (%s)", literal(r.Tool.Name), literal(step.Title), status)}
	var arguments strings.Builder
	for _, argument := range r.Tool.Arguments() {
		fmt.Fprintf(&arguments, "%s: %s\n", argument.Name, argument.Value)
	}
	if arguments.Len() > 0 {
		parts = append(parts, Fenced("", arguments.String()))
	}
	for _, change := range r.Tool.Diffs {
		parts = append(parts, Fenced("diff", "+++ "+oneLine(change.Path)+"\n"+HunksOf(change)))
	}
	if r.Text != "" {
		parts = append(parts, Fenced("", r.Text))
	}
	return strings.Join(parts, "\n\n")
}

func (q *Question) outcome(open bool) string {
	switch a := q.Answer; {
	case open:
		return "waiting"
	case a == nil:
		return "withdrawn"
	case a.Declined:
		return "declined"
	}
	if choice := q.Chosen(); choice != nil {
		return choice.Label
	}
	return string(q.Answer.Values)
}

// literal makes text one line that Markdown shows as it is.
func literal(text string) string {
	var b strings.Builder
	for _, r := range strings.TrimSpace(oneLine(text)) {
		if strings.ContainsRune("\\`*_[]<>#|~&!", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// Fenced wraps text in a fence longer than any run of backticks in it.
func Fenced(language, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		run++
		if text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

func quoted(text string) string {
	return "> " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n> ")
}

// closeFence ends a code block that a reply was cut off in, which would swallow the rest of the document.
func closeFence(text string) string {
	text, open := strings.TrimRight(text, "\n"), ""
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
			continue
		}
		rest := strings.TrimLeft(line, line[:1])
		if fence := line[:len(line)-len(rest)]; open == "" && !strings.Contains(rest, "`") {
			open = fence
		} else if strings.HasPrefix(fence, open) && strings.TrimSpace(rest) == "" {
			open = ""
		}
	}
	if open != "" {
		return text + "\n" + open
	}
	return text
}
