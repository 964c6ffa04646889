package acp

import (
	"cmp"
	"fmt"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// screen is what a view shows things on. It does not depend on the protocol's version.
type screen interface {
	message(m *projections.Message)
	// text appends to a row of reply or thought.
	text(row *projections.Row, more string)
	// tool shows a call as it stands now. before is how it was last shown, or nil.
	tool(row *projections.Row, before *projections.Tool)
	summary(row *projections.Row)
	remark(id int64, level level, text string)
	title(s *projections.State)
	plan(entries []event.PlanEntry)
	usage(w event.WindowMeasured)
}

// level is how much a remark matters.
type level int

const (
	aside   level = iota // not worth a line in the conversation
	info                 // part of the task's story
	warning              // as info
	urgent               // the person must see it, or will wait for nothing
)

// origin is how a message came to a task, as far as one editor can tell.
type origin int

const (
	elsewhere origin = iota
	steered          // the editor shows the message already
	prompted         // and hears of a failure in the prompt's answer
)

// view follows a task and shows each thing once.
type view struct {
	screen screen
	origin func(message event.ID) origin

	state projections.State
	// newest is the highest row shown, and open is how each unsettled row was last shown.
	newest int64
	open   map[int64]shown
	// What was last shown of the state.
	title string
	plan  []event.PlanEntry
	usage event.WindowMeasured
}

type shown struct {
	bytes int
	tool  *projections.Tool
}

// begin starts from a state of which nothing has been shown.
func (v *view) begin(state projections.State) {
	*v = view{screen: v.screen, origin: v.origin, state: state, open: map[int64]shown{}}
}

// replay shows settled rows, which must come in order, and the open rows among
// them. A row that settled after the state was taken is shown as it stood then,
// and one that came after it is left to the events. Those that a rewind took back are left out.
func (v *view) replay(rows []projections.Row) {
	for _, row := range rows {
		if row.ID <= v.state.Cursor.Revision {
			v.showOpen(row.ID)
			if row.ID > v.newest && !v.state.TakenBack(row.ID) {
				v.show(row)
			}
		}
	}
}

// showOpen shows the open rows that have not been shown yet, up to an id.
func (v *view) showOpen(through int64) {
	for _, row := range v.state.Open {
		if v.newest < row.ID && row.ID <= through {
			v.show(row)
		}
	}
}

// skip passes over the history. Updates will follow for the calls that are still
// open, so those are announced unless the editor has seen them already.
func (v *view) skip(seen bool) {
	for _, row := range v.state.Open {
		if row.Type != projections.RowText && row.Type != projections.RowThought && !seen {
			v.show(row)
		} else {
			v.open[row.ID] = shown{len(row.Text), toolOf(&row)}
		}
	}
	v.newest = v.state.Cursor.Revision
}

// apply shows what an event changes.
func (v *view) apply(e event.Event) {
	v.state.Apply(e, v.show)
	if event.DeltaOf(e.Data) == nil {
		v.showState()
	}
}

// showState shows what has changed besides the rows.
func (v *view) showState() {
	s := &v.state
	if s.Title != v.title {
		v.title = s.Title
		v.screen.title(s)
	}
	if !slices.Equal(s.Plan, v.plan) {
		v.plan = s.Plan
		v.screen.plan(s.Plan)
	}
	usage := s.Window
	usage.Cost = cmp.Or(usage.Cost, s.Usage.Cost)
	if usage != v.usage && usage.Size > 0 {
		v.usage = usage
		v.screen.usage(usage)
	}
}

func (v *view) show(row projections.Row) {
	before := v.open[row.ID]
	v.newest = max(v.newest, row.ID)
	tool := toolOf(&row)
	if row.Open {
		v.open[row.ID] = shown{len(row.Text), tool}
	} else {
		delete(v.open, row.ID)
	}
	switch row.Type {
	case projections.RowMessage:
		if v.origin(row.Message.ID) == elsewhere {
			v.screen.message(row.Message)
		}
	case projections.RowText, projections.RowThought:
		if len(row.Text) > before.bytes {
			v.screen.text(&row, row.Text[before.bytes:])
		}
	case projections.RowTool, projections.RowQuestion:
		row.Tool = tool
		if tool != nil {
			v.screen.tool(&row, before.tool)
		}
	case projections.RowSummary:
		v.screen.summary(&row)
	case projections.RowNotice:
		if row.Warning {
			v.screen.remark(row.ID, warning, row.Text)
		} else {
			v.screen.remark(row.ID, info, row.Text)
		}
	case projections.RowDelegate:
		v.screen.remark(row.ID, info, fmt.Sprintf("Delegated to %s as task %s.", row.Delegate.Engine, row.Delegate.Task))
	case projections.RowEnd:
		if text := failure(&row.End.RunEnded); text != "" && v.origin(row.End.Run) != prompted {
			v.screen.remark(row.ID, urgent, text)
		} else if text == "" && row.End.Reason == event.ReasonHostStopped {
			v.screen.remark(row.ID, warning, "The turn was cancelled because the host was stopped.")
		}
	}
}

// toolOf returns the call that a row shows, if any. An editor asks permission
// only for a call, so a request that belongs to none is shown as one.
func toolOf(row *projections.Row) *projections.Tool {
	q := row.Question
	if q == nil || q.IsForm() || q.Call != "" {
		return row.Tool
	}
	tool := &projections.Tool{ToolDetail: event.ToolDetail{Title: q.Text}, Status: event.ToolDenied}
	switch chosen := q.Chosen(); {
	case row.Open:
		tool.Status = event.ToolPending
	case q.Answer == nil:
		tool.Status = event.ToolCancelled
	case chosen != nil && chosen.Type.Allows():
		tool.Status = event.ToolCompleted
	}
	return tool
}

// failure says what went wrong with a run, or "" if it completed or was cancelled.
func failure(end *event.RunEnded) string {
	switch end.Outcome {
	case event.Completed, event.Cancelled:
		return ""
	case event.Interrupted:
		return "The turn was interrupted: " + cmp.Or(end.Error, "the host stopped before it ended.")
	default:
		return "The turn failed: " + cmp.Or(end.Error, "no reason was recorded.")
	}
}
