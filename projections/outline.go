package projections

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"taskhost/eventlog/event"
)

// IntervalType says what an [Interval] covers.
type IntervalType string

// The types of interval.
const (
	IntervalRun  IntervalType = "run"
	IntervalStep IntervalType = "step" // a model request
	IntervalTool IntervalType = "tool"
)

// Interval is a span of a task's history, in revisions and in time.
type Interval struct {
	Type   IntervalType `json:"type"`
	Label  string       `json:"label"`
	Run    event.ID     `json:"run"`
	Step   int          `json:"step,omitzero"`
	Start  int64        `json:"start"` // a revision, which also names the interval
	End    int64        `json:"end,omitzero"`
	Began  time.Time    `json:"began"`
	Ended  time.Time    `json:"ended,omitzero"`
	Status string       `json:"status,omitempty"`
}

// Outline folds a task into its runs, model requests and tool calls. The zero
// Outline is ready for a task's first event.
type Outline struct {
	state     State
	run, step Interval
}

// Head returns the revision of the last event applied.
func (o *Outline) Head() int64 { return o.state.Cursor.Revision }

// Apply advances the outline by one event and calls changed with each interval that began or ended.
func (o *Outline) Apply(e event.Event, changed func(Interval)) {
	end := func(open *Interval, status string) {
		if open.Start != 0 && open.End == 0 {
			open.End, open.Ended, open.Status = e.Revision, e.Time, status
			if status == string(event.Interrupted) || leavesUnfinished(event.ToolStatus(status)) {
				open.Ended = o.state.Alive
			}
			changed(*open)
		}
	}
	begin := func(typ IntervalType, label string, step int) Interval {
		begun := Interval{Type: typ, Label: label, Run: o.state.Run.ID(), Step: step, Start: e.Revision, Began: e.Time}
		changed(begun)
		return begun
	}
	o.state.Apply(e, func(row Row) {
		if row.Tool == nil {
			return
		}
		call := Interval{Type: IntervalTool, Label: row.Tool.Step().Title, Run: row.Run, Start: row.ID, Began: row.Time}
		if row.Open {
			changed(call)
		} else {
			end(&call, string(row.Tool.Status))
		}
	})
	switch d := e.Data.(type) {
	case *event.RunStarted:
		if run := o.state.Run; run != nil {
			line, _, _ := strings.Cut(strings.TrimSpace(event.PlainText(run.Message.Blocks)), "\n")
			o.run = begin(IntervalRun, cmp.Or(fmt.Sprintf("%.80s", line), "Run"), 0)
		}
	case *event.StepStarted:
		end(&o.step, "")
		o.step = begin(IntervalStep, fmt.Sprintf("Request %d · %s", d.Step, d.Model), d.Step)
	case *event.StepEnded:
		end(&o.step, "")
	case *event.RunEnded:
		end(&o.step, string(d.Outcome))
		end(&o.run, string(d.Outcome))
	case *event.TaskCopied:
		end(&o.step, "")
		end(&o.run, "")
	}
}
