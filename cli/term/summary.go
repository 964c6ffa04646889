package term

import (
	"cmp"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Subject returns a task's title and, if it waits, what it asks.
func Subject(t projections.Summary) string {
	if t.Asking == "" {
		return t.Title
	}
	return Truncate(Line(t.Title), 24) + " · " + t.Asking
}

// Spent says how full a task's context is and what the task has cost, as far as that is known.
func Spent(s *projections.State) string {
	var context, cost string
	if w := s.Window; w.Size > 0 {
		context = fmt.Sprintf("%d%% of context", 100*w.Used/w.Size)
	} else if w.Used > 0 {
		context = tokens(w.Used) + " in context"
	}
	if s.Usage.Cost > 0 {
		cost = fmt.Sprintf("$%.2f", s.Usage.Cost)
	}
	return Join(context, cost)
}

// Standing says what a task is doing, or how its last run ended if it did not complete.
func Standing(style Style, t projections.Summary) Cell {
	cell := Cell{Text: string(t.State)}
	switch {
	case t.Damage != "":
		cell = Cell{Text: "damaged", Paint: style.Red}
	case t.State == projections.Waiting:
		cell.Paint = style.Yellow
	case t.State == projections.Running:
		cell.Paint = style.Green
	case cmp.Or(t.Outcome, event.Completed) != event.Completed:
		cell.Text = string(t.Outcome)
		if t.Outcome != event.Cancelled {
			cell.Paint = style.Red
		}
	}
	if t.Check == event.CheckFailed && cell.Text == string(event.Failed) {
		cell.Text = "check failed"
	} else if t.Check != "" {
		cell.Text += ", check " + string(t.Check)
	}
	if t.Work.Files > 0 {
		cell.Text += ", " + projections.DescribeWork(t.Work) + " to land"
	}
	if t.Queued > t.Held {
		cell.Text += fmt.Sprintf(", %d queued", t.Queued-t.Held)
	}
	if t.Held > 0 {
		cell.Text += fmt.Sprintf(", %d held", t.Held)
	}
	return cell
}
