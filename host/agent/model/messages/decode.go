package messages

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
)

type decoder struct {
	*model.Builder
	in    *model.Events
	open  map[int]*openBlock
	usage usage
}

// openBlock is a content block between its start and its stop.
type openBlock struct {
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	Thinking  string         `json:"thinking"`
	Signature string         `json:"signature"`
	Data      string         `json:"data"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Input     jsontext.Value `json:"input"`

	thought strings.Builder
	call    *model.Draft
}

// delta is the content of a content_block_delta or of a message_delta.
type delta struct{ text, thinking, signature, input, stop string }

type usage struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Read   int64 `json:"cache_read_input_tokens"`
	Write  int64 `json:"cache_creation_input_tokens"`
}

// Decode implements [model.Format].
func (Format) Decode(origin model.Origin, in *model.Events, emit func(model.Delta) error) (*model.Reply, error) {
	d := &decoder{Builder: model.NewBuilder(origin, in, emit), in: in, open: map[int]*openBlock{}}
	for d.Next() && d.event() {
	}
	u := d.usage
	d.Usage = event.Usage{Input: u.Input + u.Read + u.Write, Output: u.Output, CacheRead: u.Read, CacheWrite: u.Write}
	return d.Reply()
}

// event reports whether more are to come.
func (d *decoder) event() bool {
	var index int
	var started *openBlock
	var change delta
	var blockStop, messageStop bool
	for name := range d.in.Object() {
		switch string(name) {
		case "type":
			kind := d.in.Word()
			blockStop, messageStop = string(kind) == "content_block_stop", string(kind) == "message_stop"
		case "index":
			index = d.in.Int()
		case "delta":
			change = d.delta()
		case "content_block":
			started = new(openBlock)
			d.in.Into(started)
		case "message":
			for name := range d.in.Object() {
				if string(name) == "usage" {
					d.addUsage()
				}
			}
		case "usage":
			d.addUsage()
		case "error":
			d.Fail(d.in.Raw())
		}
	}
	if started != nil {
		d.stop(index)
		d.open[index], change = started, delta{text: started.Text, thinking: started.Thinking}
		d.Count(len(started.Data) + len(started.Input) + 1)
		if started.Type == "tool_use" {
			started.call = d.Call()
			started.call.ID, started.call.Name = started.ID, started.Name
		}
	}
	d.apply(d.open[index], change)
	if blockStop {
		d.stop(index)
	}
	return !messageStop
}

func (d *decoder) delta() (change delta) {
	for name := range d.in.Object() {
		switch string(name) {
		case "text":
			change.text = d.in.Fragment()
		case "thinking":
			change.thinking = d.in.Fragment()
		case "signature":
			change.signature = d.in.Fragment()
		case "partial_json":
			change.input = d.in.Fragment()
		case "stop_reason":
			change.stop = d.in.Fragment()
		case "stop_details":
			var details struct {
				Category    string `json:"category"`
				Explanation string `json:"explanation"`
			}
			if model.Unmarshal(d.in.Raw(), &details) == nil {
				d.Refusal = cmp.Or(details.Explanation, details.Category)
			}
		}
	}
	return change
}

func (d *decoder) apply(b *openBlock, change delta) {
	d.Think(change.thinking)
	d.Say(change.text)
	if b != nil {
		b.thought.WriteString(change.thinking)
		if change.signature != "" {
			b.Signature = change.signature
		}
		if b.call != nil {
			b.call.Add(change.input)
		}
	}
	switch change.stop {
	case "":
	case "max_tokens":
		d.Finish = model.FinishLength
	case "model_context_window_exceeded":
		d.Finish = model.FinishWindow
	case "refusal":
		d.Finish = model.FinishRefusal
	case "schema_enforcement_failed":
		d.Fail([]byte("the model could not keep to a tool's schema (schema_enforcement_failed)"))
	default:
		d.Finish = model.FinishStop
	}
}

func (d *decoder) stop(index int) {
	b := d.open[index]
	delete(d.open, index)
	switch {
	case b == nil:
	case b.Type == "thinking":
		d.Keep(struct {
			Type      string `json:"type"`
			Thinking  string `json:"thinking"`
			Signature string `json:"signature"`
		}{b.Type, b.thought.String(), b.Signature})
	case b.Type == "redacted_thinking":
		d.Keep(struct {
			Type string `json:"type"`
			Data string `json:"data"`
		}{b.Type, b.Data})
	case b.call != nil && len(b.call.Arguments()) == 0 && b.Input.Kind() == '{':
		b.call.Add(strings.ToValidUTF8(string(b.Input), "\ufffd")) // the input came whole, in the start
	}
}

// addUsage takes running totals, of which an event may hold only some.
func (d *decoder) addUsage() {
	var u usage
	if model.Unmarshal(d.in.Raw(), &u) == nil {
		d.usage = usage{cmp.Or(u.Input, d.usage.Input), cmp.Or(u.Output, d.usage.Output), cmp.Or(u.Read, d.usage.Read), cmp.Or(u.Write, d.usage.Write)}
	}
}
