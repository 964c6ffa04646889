package term

import (
	"fmt"
	"math"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Inspector prints the record of a task from its events: each row with its
// time and number, who did what, and what is left open. It keeps only open work.
type Inspector struct {
	// Full shows all of each tool's input and output, and not only the end.
	Full bool

	screen  *Screen
	state   projections.State
	now     time.Time // of the event being applied
	day     string
	textRow int64 // the row whose text is being printed
	printed int   // how many bytes of it
	midLine bool
}

// NewInspector returns an inspector that is ready for a task's first event.
func NewInspector(screen *Screen) *Inspector { return &Inspector{screen: screen} }

// Apply prints what an event settles.
func (in *Inspector) Apply(e event.Event) {
	in.now = e.Time
	busy := in.state.Run != nil
	in.state.Apply(e, in.row)
	if event.DeltaOf(e.Data) != nil {
		return
	}
	s := in.screen
	notef := func(format string, args ...any) {
		in.heading(e.Revision, s.Dim(Line(fmt.Sprintf(format, args...))))
	}
	switch d := e.Data.(type) {
	case *event.TaskCreated:
		notef("%s", Join("task "+e.Task.String()+" created by "+Actor(d.By), d.Folder, Options(d.Options)))
	case *event.TaskChanged:
		notef("%s", Join("changed by "+Actor(d.By), labelled("title", d.Title), labelled("folder", d.Folder), Options(d.Options)))
	case *event.TaskCopied:
		notef("%s by %s", map[bool]string{true: "imported", false: "forked"}[d.Imported], Actor(d.By))
	case *event.MessageAdmitted:
		if busy {
			notef("%s %s queued by %s", d.Type, ShortID(e.Receipt), Actor(d.By))
		}
	case *event.MessageRetried:
		notef("%s retried by %s", ShortID(d.Message), Actor(d.By))
	case *event.MessageWithdrawn:
		notef("%s withdrawn by %s", ShortID(d.Message), Actor(d.By))
	case *event.QueueContinued:
		notef("queue continued by %s", Actor(d.By))
	case *event.RunStarted:
		notef("%s", Join("run started", Options(d.Options), d.Profile))
	case *event.StepStarted:
		notef("request %d to %s%s", d.Step, d.Model, map[bool]string{true: ", for a summary"}[d.Compaction])
	case *event.AgentConnected:
		notef("%s", Join("connected to "+d.Engine, strings.TrimSpace(d.Name+" "+d.Version), "session "+d.Session))
	case *event.ContextExcluded:
		notef("#%d %s the context by %s", d.Row, map[bool]string{true: "excluded from", false: "put back into"}[d.Excluded], Actor(d.By))
	case *event.FileChanged:
		if !d.Revert.IsZero() {
			notef("reverted %s", relative(in.state.Folder, d.Path))
		}
	case *event.PlanUpdated:
		lines := planLines(s.Style, d.Entries)
		in.heading(e.Revision, lines[0])
		s.Print(lines[1:]...)
	case *event.Unknown:
		notef("an event of the unknown kind %s", d.Name)
	}
}

func (in *Inspector) endLine() {
	if in.midLine {
		in.screen.Print("")
	}
	in.midLine = false
}

// heading starts an entry, at the time of the event that settled it.
func (in *Inspector) heading(revision int64, safe string) {
	s := in.screen
	in.endLine()
	if day := in.now.Local().Format("Monday, 2 January 2006"); day != in.day {
		s.Print(s.Bold(day))
		in.day = day
	}
	s.Print(s.Dim(fmt.Sprintf("%s #%-3d ", in.now.Local().Format(time.TimeOnly), revision)) + safe)
}

func (in *Inspector) row(row projections.Row) {
	s := in.screen
	head := func(safe string) { in.heading(row.ID, safe) }
	switch {
	case row.Type == projections.RowText, row.Type == projections.RowThought:
		in.text(row)
	case row.Open:
	case row.Message != nil:
		m := row.Message
		in.endLine()
		s.Print("")
		head(s.Cyan(Line(fmt.Sprintf("%s from %s", m.Type, Actor(m.By)))) + s.Dim(" · receipt "+m.ID.String()))
		s.Print(s.paragraph(s.Cyan(prompt), s.Bold, Message(m))...)
	case row.Tool != nil:
		in.tool(row)
	case row.Question != nil:
		head(s.Yellow("? ") + Line(answerOf(row.Question, Actor)))
		s.Print(s.paragraph(s.Dim(outputMargin), plain, row.Question.Text)...)
	case row.Type == projections.RowSummary:
		head("the context was compacted into this summary")
		s.Print(s.paragraph(s.Dim(outputMargin), s.Dim, row.Text)...)
	case row.Delegate != nil:
		head(Line(delegated(row.Delegate)))
	case row.End != nil && row.End.Outcome == event.Completed:
		head(s.Dim(Line(ending(row.End, row.Time, Actor))))
	case row.End != nil:
		head(s.Yellow(Line(ending(row.End, row.Time, Actor))))
		if row.End.Error != "" {
			s.Print(s.paragraph(s.Dim(outputMargin), s.Red, row.End.Error)...)
		}
	default:
		head(s.Yellow(Line(row.Text)))
	}
}

// text prints a reply without layout, so that every character is kept.
func (in *Inspector) text(row projections.Row) {
	s := in.screen
	paint, label := plain, "reply"
	if row.Type == projections.RowThought {
		paint, label = s.Dim, "reasoning"
	} else if run := in.state.Run; run != nil && run.Message.Type == event.MessageShell {
		label = "output"
	}
	if row.ID != in.textRow {
		in.heading(row.ID, s.Dim(label))
		in.textRow, in.printed = row.ID, 0
	}
	if fresh := row.Text[in.printed:]; fresh != "" {
		s.Write(paint(Safe(fresh)))
		in.printed, in.midLine = len(row.Text), !strings.HasSuffix(fresh, "\n")
	}
}

func (in *Inspector) tool(row projections.Row) {
	const ordinary = 10
	s, t := in.screen, row.Tool
	in.heading(row.ID, toolLine(s.Style, row, 0))
	detail := func(paint func(string) string, lines ...string) {
		for _, line := range lines {
			s.Print(s.Dim(outputMargin) + paint(line))
		}
	}
	if in.Full && t.Input != "" {
		detail(s.Cyan, Line(t.Input))
	}
	diff, most := changes(s.Style, in.state.Folder, t.Diffs), diffLines
	if in.Full {
		most = math.MaxInt
	}
	detail(plain, s.abridged(diff, most)...)
	switch {
	case row.Text == "":
	case in.Full, t.Status == event.ToolUnknown, t.Status == event.ToolRunning:
		s.Print(s.paragraph(s.Dim(outputMargin), s.Dim, row.Text)...)
	case t.Status != event.ToolCompleted || t.Category != "read" && len(diff) == 0:
		output, more := lastLines(row.Text, ordinary)
		if more {
			detail(s.Dim, "… (--full shows all)")
		}
		detail(s.Dim, output...)
	}
	for _, image := range t.Images {
		detail(s.Dim, Line(attachment(image)))
	}
}

// Finish prints where the task stands after the events. Abandoned says that no host
// is running, so a run that is still open was cut short by a crash.
func (in *Inspector) Finish(abandoned bool) {
	s, state := in.screen, &in.state
	in.endLine()
	s.Print("")
	standing := string(state.Activity())
	if state.Run != nil && abandoned {
		standing = "interrupted: the host ended without closing this run, and nothing of it will be run again"
	}
	s.Print(s.Bold(fmt.Sprintf("At revision %d: ", state.Cursor.Revision)) + Join(standing, Usage(state.Usage)))
	for _, row := range state.Open {
		switch {
		case row.Question != nil:
			s.Print(s.paragraph(s.Yellow("? unanswered: "), plain, row.Question.Text)...)
		case row.Tool != nil:
			tool := *row.Tool
			row.Tool = &tool
			if abandoned && tool.Status == event.ToolPending {
				tool.Status = event.ToolNeverStarted
			} else if abandoned {
				tool.Status = event.ToolUnknown
			}
			in.tool(row)
		}
	}
	for _, m := range state.Queue {
		m.Held = m.Held || abandoned && state.Run != nil
		s.Print(s.paragraph(s.Dim("↳ "+QueueState(&m)+": "), plain, Message(&m))...)
	}
}
