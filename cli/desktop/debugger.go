package desktop

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"taskhost/cli/desktop/markup"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// span is a run, a model request or a tool call, on the debugger's timeline.
type span struct {
	Type   string    `json:"type"`
	Label  string    `json:"label"`
	Run    event.ID  `json:"run"`
	Step   int       `json:"step,omitempty"`
	Start  int64     `json:"start"` // a revision, which also names the span
	End    int64     `json:"end,omitempty"`
	Began  time.Time `json:"began"`
	Ended  time.Time `json:"ended,omitzero"`
	Status string    `json:"status,omitempty"`
}

// outline folds a whole task into spans.
type outline struct {
	state     projections.State
	run, step span
	changed   map[int64]span
	reset     bool
}

func (o *outline) take(_ context.Context, u wire.Update) error {
	if u.Reset {
		*o = outline{changed: map[int64]span{}, reset: true}
	}
	for _, e := range u.Events {
		o.state.Apply(e, func(row projections.Row) {
			if tool := row.Tool; tool != nil {
				s := span{Type: "tool", Label: cmp.Or(tool.Title, tool.Name), Run: row.Run, Start: row.ID, Began: row.Time}
				o.changed[row.ID] = s
				if !row.Open {
					o.end(&s, e, string(tool.Status))
				}
			}
		})
		begin := func(typ, label string, step int) span {
			o.changed[e.Revision] = span{Type: typ, Label: label, Run: o.state.Run.ID(), Step: step, Start: e.Revision, Began: e.Time}
			return o.changed[e.Revision]
		}
		switch d := e.Data.(type) {
		case *event.RunStarted:
			if run := o.state.Run; run != nil {
				line, _, _ := strings.Cut(strings.TrimSpace(event.PlainText(run.Message.Blocks)), "\n")
				o.run = begin("run", cmp.Or(fmt.Sprintf("%.80s", line), "Run"), 0)
			}
		case *event.StepStarted:
			o.end(&o.step, e, "")
			o.step = begin("step", fmt.Sprintf("Request %d · %s", d.Step, d.Model), d.Step)
		case *event.StepEnded:
			o.end(&o.step, e, "")
		case *event.RunEnded:
			o.end(&o.step, e, string(d.Outcome))
			o.end(&o.run, e, string(d.Outcome))
		case *event.TaskCopied:
			o.end(&o.step, e, "")
			o.end(&o.run, e, "")
		}
	}
	return nil
}

// end closes s at e, if it is open.
func (o *outline) end(s *span, e event.Event, status string) {
	if s.Start != 0 && s.End == 0 {
		s.End, s.Ended, s.Status = e.Revision, e.Time, status
		o.changed[s.Start] = *s
	}
}

func (o *outline) frame(p progress) any {
	spans := slices.SortedFunc(maps.Values(o.changed), func(a, b span) int { return cmp.Compare(a.Start, b.Start) })
	reset := o.reset
	o.changed, o.reset = map[int64]span{}, false
	return struct {
		progress
		Reset bool   `json:"reset,omitempty"`
		Head  int64  `json:"head"`
		Spans []span `json:"spans,omitempty"`
	}{p, reset, o.state.Cursor.Revision, spans}
}

// followOutline is the feed of a task's spans and its newest revision.
func followOutline(ctx context.Context, c *client.Client, task event.ID, _ string, send sender) error {
	sub, err := c.Follow(ctx, wire.FollowRequest{Task: task, From: &event.Cursor{}, Raw: true})
	if err != nil {
		return err
	}
	return relay(ctx, c, sub, &outline{changed: map[int64]span{}, reset: true}, send)
}

type momentView struct {
	taskFrame
	Event map[string]any `json:"event"`
	Data  string         `json:"data"` // the event's, as HTML
}

// moment returns one event and, if rows are asked for, the task as it left it.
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
	view.Event = map[string]any{"receipt": e.Receipt, "time": e.Time, "kind": e.Data.Kind()}
	view.Data = markup.Code("json", indented(data.Bytes()))
	if request.Rows > 0 {
		snapshot, err := client.Call(ctx, c, wire.GetSnapshot, request)
		view.taskFrame = transcriptOf(snapshot).flush(progress{})
		return view, err
	}
	return view, nil
}

func modelRequest(ctx context.Context, c *client.Client, step wire.StepRequest) (map[string]any, error) {
	request, err := client.Call(ctx, c, wire.GetRequest, step)
	return map[string]any{"html": markup.Code("json", indented([]byte(request.Body))), "bytes": len(request.Body)}, err
}

// indented lays JSON out for reading. Anything else, and JSON so deep that the
// indentation would dwarf it, stays as it is.
func indented(text []byte) string {
	const deepest = 32
	if depth(text) > deepest {
		return string(text)
	}
	out, err := json.Indent(text)
	if err != nil {
		return string(text)
	}
	return string(out)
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
