package projections

import (
	"cmp"
	"slices"

	"taskhost/eventlog/event"
)

// add appends a row to the timeline, ending any text that was streaming.
func (f fold) add(row Row) {
	f.endText()
	row.ID, row.Run = f.e.Start(), f.Run.ID()
	if event.DeltaOf(f.e.Data) == nil {
		row.Time = f.e.Time
	}
	if row.Open {
		f.Open = append(slices.Clip(f.Open), row)
	}
	f.changed(row)
}

// update alters the open row at index i, if there is one.
func (f fold) update(i int, alter func(*Row)) {
	if i < 0 {
		return
	}
	f.Open = slices.Clone(f.Open)
	alter(&f.Open[i])
	row := f.Open[i]
	if !row.Open {
		row.grown = nil
		f.Open = nonEmpty(slices.Delete(f.Open, i, i+1))
	}
	f.changed(row)
}

// textIndex finds the streaming text, which is always the newest row.
func (f fold) textIndex() int {
	if i := len(f.Open) - 1; i >= 0 && (f.Open[i].Type == RowText || f.Open[i].Type == RowThought) {
		return i
	}
	return -1
}

func (f fold) endText() {
	f.update(f.textIndex(), func(r *Row) { r.Open = false })
}

func (f fold) stream(typ RowType, text string) {
	if i := f.textIndex(); i >= 0 && f.Open[i].Type == typ {
		f.update(i, func(r *Row) { r.grow(text) })
		return
	}
	f.add(Row{Type: typ, Open: true, Text: text, Plain: f.Run != nil && f.Run.Message.Type == event.MessageShell})
}

// settleAll closes every open row. A well-formed log has closed them already.
func (f fold) settleAll(started event.ToolStatus) {
	f.endText()
	for _, data := range f.Closing(started) {
		f.e.Data = data
		f.tools()
	}
}

func (f fold) tools() {
	switch d := f.e.Data.(type) {
	case *event.ToolCalled:
		f.updateTool(d.Call, func(r *Row, t *Tool) { r.Open, t.Status = false, event.ToolUnknown })
		f.add(Row{Type: RowTool, Open: true, Tool: &Tool{Call: d.Call, Name: d.Name, ByHost: d.ByHost, ToolDetail: d.ToolDetail, Status: event.ToolPending}})
	case *event.ToolStarted:
		f.updateTool(d.Call, func(_ *Row, t *Tool) { t.Status, t.Started, t.Sandboxed = event.ToolRunning, f.e.Time, d.Sandboxed })
	case *event.ToolUpdated:
		f.updateTool(d.Call, func(_ *Row, t *Tool) { t.revise(d.ToolDetail) })
	case *event.ToolEnded:
		f.updateTool(d.Call, func(r *Row, t *Tool) {
			r.Open, r.Text = false, cmp.Or(d.Output, r.Text)
			t.Status, t.Images, t.Ended = d.Status, d.Images, f.e.Time
			t.Changed = d.Changed
			t.revise(event.ToolDetail{Diffs: d.Diffs})
			f.noteUnfinished(r.ID, t)
		})
	case *event.QuestionAsked:
		f.add(Row{Type: RowQuestion, Open: true, Question: &Question{ID: f.e.Receipt, QuestionAsked: *d}})
	case *event.QuestionAnswered:
		f.settleQuestion(d.Question, d)
	case *event.QuestionWithdrawn:
		f.settleQuestion(d.Question, nil)
	}
}

func (f fold) updateTool(call string, alter func(*Row, *Tool)) {
	f.update(f.callIndex(call), func(r *Row) {
		tool := *r.Tool
		alter(r, &tool)
		r.Tool = &tool
	})
}

func (t *Tool) revise(d event.ToolDetail) {
	t.Title, t.Category, t.Input = cmp.Or(d.Title, t.Title), cmp.Or(d.Category, t.Category), cmp.Or(d.Input, t.Input)
	if len(d.Locations) > 0 {
		t.Locations = d.Locations
	}
	if len(d.Diffs) > 0 {
		t.Diffs = d.Diffs
	}
}

func (f fold) settleQuestion(id event.ID, answer *event.QuestionAnswered) {
	i := slices.IndexFunc(f.Open, func(r Row) bool { return r.Question != nil && r.Question.ID == id })
	f.update(i, func(r *Row) {
		q := *r.Question
		q.Answer = answer
		r.Open, r.Question = false, &q
	})
}
