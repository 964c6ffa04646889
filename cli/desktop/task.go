package desktop

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// firstRows is how many rows a task opens with. The page asks for older ones as it is scrolled.
const firstRows = 60

// taskFrame brings a page up to Cursor.
type taskFrame struct {
	progress
	Reset  bool          `json:"reset,omitempty"`
	Cursor *event.Cursor `json:"cursor,omitempty"`
	State  *stateView    `json:"state,omitempty"` // unless only text grew
	Rows   []rowView     `json:"rows,omitempty"`
	Older  int64         `json:"older,omitempty"` // with a page: there are rows before this one
}

// stateView is a task's state without its open rows, which travel as rows.
type stateView struct {
	projections.State
	Questions []questionView  `json:"questions,omitempty"`
	Excluded  []exclusionView `json:"excluded,omitempty"`
	Step      string          `json:"step,omitempty"` // what a run is doing
	Queue     []queuedView    `json:"queue,omitempty"`
}

// questionView is a question with the call that it is about, if any.
type questionView struct {
	projections.Question
	Tool *toolView `json:"tool,omitempty"`
}

type queuedView struct {
	messageView
	Text string `json:"text"` // as queue.edit takes it
}

type exclusionView struct {
	event.Part
	Note string `json:"note"`
}

func viewState(state projections.State) *stateView {
	view := &stateView{State: state}
	view.Open, view.OtherEngines, view.Lingering = nil, nil, nil
	if state.Run != nil {
		view.Step = state.CurrentStep()
	}
	for _, part := range state.Excluded {
		view.Excluded = append(view.Excluded, exclusionView{part, state.DescribeExclusion(part)})
	}
	view.Run, view.Last = withoutText(state.Run), withoutText(state.Last)
	for _, question := range state.Questions() {
		asked := questionView{Question: question}
		if row := state.Call(question.Call); row != nil {
			asked.Tool = viewTool(row.Tool)
		}
		view.Questions = append(view.Questions, asked)
	}
	for _, message := range state.Queue {
		view.Queue = append(view.Queue, queuedView{viewMessage(message), event.PlainText(message.Blocks)})
	}
	return view
}

// withoutText returns a run without its message's blocks, which may be long and are in a row already.
func withoutText(run *projections.Run) *projections.Run {
	if run == nil {
		return nil
	}
	light := *run
	light.Message.Blocks = nil
	return &light
}

// transcript folds one task for one page. It keeps the open rows, and no settled ones.
type transcript struct {
	state   projections.State
	shown   map[int64]*shownRow
	changed map[int64]projections.Row
	coming  taskFrame
	stale   bool // the state has changed since the page last got it
}

func newTranscript(state projections.State) *transcript {
	return &transcript{state: state, shown: map[int64]*shownRow{}, changed: map[int64]projections.Row{}}
}

// transcriptOf starts a page afresh from a snapshot.
func transcriptOf(snapshot projections.Snapshot) *transcript {
	t := newTranscript(snapshot.State)
	t.coming, t.stale = taskFrame{Reset: true}, true
	t.page(snapshot.Page)
	for _, row := range snapshot.State.Open {
		t.changed[row.ID] = row
	}
	return t
}

func (t *transcript) page(page projections.Page) {
	for _, row := range page.Rows {
		t.changed[row.ID] = row
	}
	if page.More && len(page.Rows) > 0 {
		t.coming.Older = page.Rows[0].ID
	}
}

func (t *transcript) take(_ context.Context, u wire.Update) error {
	if u.Snapshot != nil {
		*t = *transcriptOf(*u.Snapshot)
	}
	for _, e := range u.Events {
		t.state.Apply(e, func(row projections.Row) { t.changed[row.ID] = row })
		t.stale = t.stale || event.DeltaOf(e.Data) == nil
	}
	return nil
}

func (t *transcript) frame(p progress) any { return t.flush(p) }

func (t *transcript) flush(p progress) taskFrame {
	frame := t.coming
	frame.progress = p
	if t.state.Cursor.Revision > 0 {
		frame.Cursor = new(t.state.Cursor)
	}
	if t.stale {
		frame.State = viewState(t.state)
	}
	for _, id := range slices.Sorted(maps.Keys(t.changed)) {
		row, shown := t.changed[id], t.shown[id]
		if shown == nil {
			shown = new(shownRow)
		}
		frame.Rows = append(frame.Rows, shown.view(row))
		t.shown[id] = shown
		if !row.Open {
			delete(t.shown, id)
		}
	}
	t.coming, t.stale, t.changed = taskFrame{}, false, map[int64]projections.Row{}
	return frame
}

// about serves a feed about the task in its address, once there is a host.
func (d *Desktop) about(follow func(ctx context.Context, c *client.Client, task event.ID, cursor string, send sender) error) http.Handler {
	return d.feed(func(ctx context.Context, r *http.Request, send sender) error {
		task, err := taskIn(r.PathValue("task"))
		if err != nil {
			return err
		}
		c, err := d.linkFor(ctx, task).await(ctx)
		if err != nil {
			return err
		}
		return follow(ctx, c, task, r.FormValue("from"), send)
	})
}

// followTask is the feed of one task, from the page's cursor if it has a valid one.
func followTask(ctx context.Context, c *client.Client, task event.ID, cursor string, send sender) error {
	request, t := wire.FollowRequest{Task: task, Rows: firstRows}, newTranscript(projections.State{})
	if from, err := event.ParseCursor(cursor); err == nil && from.Revision > 0 {
		then, held, err := c.StateAt(ctx, task, from)
		if err != nil {
			return err
		}
		if held {
			request.From, t = &from, newTranscript(then)
		}
	}
	return relayTask(ctx, c, request, t, send)
}

// glance is a transcript whose frames have no rows, for the overview. Streamed text causes no frame.
type glance struct {
	*transcript
	sent progress
	// far says that the task is on another machine, whose link must not make the whole page wait.
	far bool
}

func (g *glance) frame(p progress) any {
	p.Live = p.Live || g.far
	clear(g.changed)
	if !g.stale && p == g.sent {
		return nil
	}
	g.sent = p
	return g.flush(p)
}

func followGlance(ctx context.Context, c *client.Client, task event.ID, _ string, send sender) error {
	return relayTask(ctx, c, wire.FollowRequest{Task: task}, &glance{transcript: newTranscript(projections.State{}), far: c.Machine() != ""}, send)
}

func olderRows(ctx context.Context, c *client.Client, request wire.RowsRequest) (taskFrame, error) {
	page, err := client.Call(ctx, c, wire.GetRows, request)
	t := newTranscript(projections.State{})
	t.page(page)
	return t.flush(progress{}), err
}

func taskIn(text string) (event.ID, error) {
	task, err := event.ParseID(text)
	if err != nil {
		return task, wire.Errorf(wire.Invalid, "%v", err)
	}
	return task, nil
}
