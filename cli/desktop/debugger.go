package desktop

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"taskhost/cli/desktop/markup"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// outlineFrame holds the intervals that changed since the last one, in order.
type outlineFrame struct {
	progress
	Reset bool                   `json:"reset,omitzero"`
	Head  int64                  `json:"head"`
	Spans []projections.Interval `json:"spans,omitempty"`
}

// outline folds a whole task for the debugger's timeline.
type outline struct {
	projections.Outline
	changed map[int64]projections.Interval
	sent    bool // a frame has been sent since the last reset
}

func newOutline() *outline { return &outline{changed: map[int64]projections.Interval{}} }

func (o *outline) take(_ context.Context, u wire.Update) error {
	if u.Reset {
		*o = *newOutline()
	}
	for _, e := range u.Events {
		o.Apply(e, func(i projections.Interval) { o.changed[i.Start] = i })
	}
	return nil
}

func (o *outline) frame(p progress) any {
	frame := outlineFrame{progress: p, Reset: !o.sent, Head: o.Head()}
	for _, start := range slices.Sorted(maps.Keys(o.changed)) {
		frame.Spans = append(frame.Spans, o.changed[start])
	}
	clear(o.changed)
	o.sent = true
	return frame
}

// followOutline is the feed of a task's spans and its newest revision.
func followOutline(ctx context.Context, c *client.Client, task event.ID, _ string, send sender) error {
	return relayTask(ctx, c, wire.FollowRequest{Task: task, From: &event.Cursor{}, Raw: true}, newOutline(), send)
}

type momentView struct {
	taskFrame
	Receipt event.ID   `json:"receipt"`
	Time    time.Time  `json:"time"`
	Kind    event.Kind `json:"kind"`
	Data    string     `json:"data"` // the event's, as HTML
}

// moment returns one event. If rows are asked for, it adds the task as it stood after that event.
func moment(ctx context.Context, c *client.Client, request wire.SnapshotRequest) (view momentView, err error) {
	page, err := client.Call(ctx, c, wire.GetEvents, wire.EventsRequest{Task: request.Task, After: request.At - 1, Limit: 1})
	if err != nil {
		return view, err
	} else if len(page.Events) == 0 {
		return view, wire.Errorf(wire.NotFound, "the task has no revision %d", request.At)
	}
	e := page.Events[0]
	var data bytes.Buffer
	if err := encode(&data, e.Data); err != nil {
		return view, err
	}
	view.Receipt, view.Time, view.Kind = e.Receipt, e.Time, e.Data.Kind()
	view.Data = markup.Code("json", indented(data.Bytes()))
	if request.Rows > 0 {
		snapshot, err := client.Call(ctx, c, wire.GetSnapshot, request)
		view.taskFrame = transcriptOf(snapshot).flush(progress{})
		return view, err
	}
	return view, nil
}

// indented lays JSON out for reading. Anything else, and JSON so deep that the
// indentation would dwarf it, stays as it is.
func indented(text []byte) string {
	const deepest = 32
	if depth(text) <= deepest {
		if out, err := json.Indent(text); err == nil {
			return string(out)
		}
	}
	return string(text)
}

func depth(text []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return deepest
		}
		deepest = max(deepest, decoder.StackDepth())
	}
}
