package responses

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
)

type decoder struct {
	*model.Builder
	in *model.Events

	kind    []byte         // of the current event
	done    map[string]int // how many items of each type are complete
	refused bool
	// A server that has streamed no text, or no reasoning, may still give it whole in an item.
	said, thought bool
}

// output is an item of a response.
type output struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitzero"`
	Phase     string `json:"phase,omitzero"`
	Summary   []text `json:"summary"`
	Content   []text `json:"content,omitempty"`
	Encrypted string `json:"encrypted_content,omitzero"`
	CallID    string `json:"call_id,omitzero"`
	Name      string `json:"name,omitzero"`
	Arguments string `json:"arguments,omitzero"`
}

type text struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Refusal string `json:"refusal,omitzero"`
}

type response struct {
	Output     []output       `json:"output"`
	Error      jsontext.Value `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input   int64 `json:"input_tokens"`
		Output  int64 `json:"output_tokens"`
		Details struct {
			Read  int64 `json:"cached_tokens"`
			Write int64 `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
	} `json:"usage"`
}

// Decode implements [model.Format].
func (Format) Decode(origin model.Origin, in *model.Events, emit func(model.Delta) error) (*model.Reply, error) {
	d := &decoder{Builder: model.NewBuilder(origin, in, emit), in: in, done: map[string]int{}}
	for d.Finish == "" && d.Next() {
		d.event()
	}
	return d.Reply()
}

func (d *decoder) event() {
	var delta string
	var item *output
	var whole *response
	d.kind = d.kind[:0]
	for name := range d.in.Object() {
		switch string(name) {
		case "type":
			d.kind = append(d.kind, d.in.Word()...)
		case "delta":
			delta = d.in.Fragment()
		case "item":
			item = new(output)
			d.in.Into(item)
		case "response":
			whole = new(response)
			d.in.Into(whole)
		case "error":
			d.Fail(d.in.Raw())
		}
	}
	switch kind := d.kind; string(kind) {
	case "response.output_text.delta", "response.refusal.delta":
		d.said = true
		d.Say(delta)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		d.thought = true
		d.Think(delta)
	case "response.reasoning_summary_part.added":
		if d.thought {
			d.Think("\n\n")
		}
	case "response.output_item.added":
		if item != nil && item.Type == "message" {
			d.Phase(item.Phase)
		} else if item != nil && item.Type == "function_call" {
			d.BeginCall()
		}
	case "response.output_item.done":
		if item != nil {
			d.complete(*item)
			d.done[item.Type]++
		}
	case "response.completed", "response.incomplete", "response.failed":
		d.end(string(kind), cmp.Or(whole, &response{}))
	case "error":
		d.Fail(d.in.Whole())
	}
}

// complete takes an item in its final form, which alone has the whole of a call or of reasoning.
func (d *decoder) complete(item output) {
	switch item.Type {
	case "message":
		for _, t := range item.Content {
			d.refused = d.refused || t.Refusal != ""
			if !d.said {
				d.Say(t.Text + t.Refusal)
			}
		}
	case "reasoning":
		for _, t := range item.Summary {
			if !d.thought {
				d.Think(t.Text)
			}
		}
		// With neither, the item is only a reference to state that was not stored.
		if item.Encrypted != "" || len(item.Content) > 0 {
			d.Keep(item)
		}
	case "function_call":
		call := d.Call()
		call.ID, call.Name = item.CallID, item.Name
		call.Add(item.Arguments)
	}
}

func (d *decoder) end(kind string, r *response) {
	d.Fail(r.Error)
	if kind == "response.failed" {
		d.Fail([]byte("the response failed with a server error"))
	}
	// Gateways announce the end of only some types of item.
	for _, item := range r.Output {
		d.done[item.Type]--
		if d.done[item.Type] < 0 {
			d.complete(item)
		}
	}
	switch {
	case r.Incomplete.Reason == "content_filter":
		d.Finish, d.Refusal = model.FinishRefusal, model.Filtered
	case d.refused:
		d.Finish = model.FinishRefusal
	case kind == "response.incomplete" || r.Incomplete.Reason != "":
		d.Finish = model.FinishLength
	default:
		d.Finish = model.FinishStop
	}
	u := r.Usage
	d.Usage = event.Usage{Input: u.Input, Output: u.Output, CacheRead: u.Details.Read, CacheWrite: u.Details.Write}
}
