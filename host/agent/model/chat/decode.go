package chat

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
)

type decoder struct {
	*model.Builder
	in *model.Events

	last    *model.Draft
	byIndex map[int]*model.Draft
	byID    map[string]*model.Draft

	content, text strings.Builder // the reasoning, by the field that it came in
	details       []*growingDetail
	refused       bool
	tags          thinkTags

	// whole is the newest "message". Some servers send one beside or after the deltas,
	// repeating them, so it counts only if they have brought nothing.
	whole jsontext.Value
}

// reasoning is kept as members of the reply's message, so it goes back in the field that it came in.
type reasoning struct {
	Content string   `json:"reasoning_content,omitzero"`
	Text    string   `json:"reasoning,omitzero"`
	Details []detail `json:"reasoning_details,omitempty"`
}

// detail is an entry of OpenRouter's reasoning_details.
type detail struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitzero"`
	Format    string `json:"format,omitzero"`
	Index     int    `json:"index"`
	Text      string `json:"text,omitzero"`
	Summary   string `json:"summary,omitzero"`
	Data      string `json:"data,omitzero"`
	Signature string `json:"signature,omitzero"`
}

type growingDetail struct {
	detail
	text, summary strings.Builder
}

// Decode implements [model.Format].
func (Format) Decode(origin model.Origin, in *model.Events, emit func(model.Delta) error) (*model.Reply, error) {
	d := &decoder{
		Builder: model.NewBuilder(origin, in, emit), in: in,
		byIndex: map[int]*model.Draft{}, byID: map[string]*model.Draft{},
	}
	for d.Next() {
		for name := range in.Object() {
			switch string(name) {
			case "choices":
				for range in.Array() {
					d.choice()
				}
			case "usage":
				d.usage()
			case "error":
				d.Fail(in.Raw())
			case "object":
				if string(in.Word()) == "error" {
					d.Fail(in.Whole())
				}
			}
		}
	}
	d.tags.flush(d.Builder)
	if d.whole != nil && d.Empty() && in.Revisit(d.whole) {
		d.delta()
		d.tags.flush(d.Builder)
	}
	if d.refused && d.Finish == model.FinishStop {
		d.Finish = model.FinishRefusal
	}
	d.keepReasoning()
	return d.Reply()
}

func (d *decoder) choice() {
	var reason string
	for name := range d.in.Object() {
		switch string(name) {
		case "delta":
			d.delta()
		case "message":
			if d.in.Kind() == '{' {
				d.whole = append(d.whole[:0], d.in.Raw()...)
			}
		case "finish_reason":
			reason = string(d.in.Word())
		case "usage":
			d.usage()
		case "error":
			d.Fail(d.in.Raw())
		}
	}
	switch reason {
	case "":
	case "error", "abort", "insufficient_system_resource":
		d.Finish = "" // an error beside the choices may yet say more
	case "length", "model_length", "max_tokens":
		d.Finish = model.FinishLength
	case "model_context_window_exceeded":
		d.Finish = model.FinishWindow
	case "content_filter":
		d.Finish, d.Refusal = model.FinishRefusal, model.Filtered
	default:
		d.Finish = cmp.Or(d.Finish, model.FinishStop)
	}
}

func (d *decoder) delta() {
	var text, content, reasoning string
	for name := range d.in.Object() {
		switch string(name) {
		case "content":
			if d.in.Kind() == '[' {
				d.parts(d.Say)
			} else {
				text += d.in.Fragment()
			}
		case "refusal":
			refusal := d.in.Fragment()
			text, d.refused = text+refusal, d.refused || refusal != ""
		case "reasoning_content":
			content = d.in.Fragment()
		case "reasoning":
			reasoning = d.in.Fragment()
		case "reasoning_details":
			for range d.in.Array() {
				d.detail()
			}
		case "tool_calls":
			for range d.in.Array() {
				d.call()
			}
		}
	}
	// Some servers send the same reasoning in both fields.
	if content != "" {
		d.content.WriteString(content)
	} else {
		d.text.WriteString(reasoning)
	}
	d.Think(cmp.Or(content, reasoning))
	d.tags.write(d.Builder, text)
}

// parts reads content that is a list, in which thinking holds another list.
func (d *decoder) parts(add func(string)) {
	for range d.in.Array() {
		for name := range d.in.Object() {
			switch string(name) {
			case "text":
				add(d.in.Fragment())
			case "thinking":
				d.parts(d.Think)
			}
		}
	}
}

func (d *decoder) call() {
	var id, name, arguments string
	var extra jsontext.Value
	index := -1
	for field := range d.in.Object() {
		switch string(field) {
		case "index":
			index = d.in.Int()
		case "id":
			id = d.in.Fragment()
		case "extra_content":
			if d.in.Kind() == '{' {
				extra = d.in.Raw().Clone()
			}
		case "function":
			name, arguments = d.function()
		}
	}
	if id == "" && name == "" && arguments == "" && extra == nil {
		return
	}
	draft := d.byIndex[index]
	if draft == nil && name == "" {
		draft = d.last // some servers number every fragment anew
	}
	if known := d.byID[id]; known != nil && draft != nil && draft.ID != id {
		draft = known
	}
	switch {
	case draft == nil:
		draft = d.Call()
	case id != "" && id == draft.ID && name == draft.Name && arguments == string(draft.Arguments()) && starts(draft, id, name, arguments):
		arguments = "" // the server has repeated the whole call
	case index >= 0 && id == "" && name != draft.Name && len(draft.Arguments()) == 0:
		draft.Name += name
	case starts(draft, id, name, arguments):
		draft = d.Call()
	}
	draft.ID, draft.Name = cmp.Or(draft.ID, id), cmp.Or(draft.Name, name)
	draft.Add(arguments)
	if extra != nil {
		draft.Extra = extra
	}
	d.Count(len(id) + len(name) + len(extra))
	if draft.ID != "" {
		d.byID[draft.ID] = draft
	}
	d.last, d.byIndex[index] = draft, draft
}

// starts reports whether a fragment begins a new call, although its index (or its lack of one) points at the call old.
func starts(old *model.Draft, id, name, arguments string) bool {
	switch {
	case name == "" || old.Name == "":
		return false
	case name != old.Name || id != "" && old.ID != "" && id != old.ID:
		return true
	}
	// A name that is sent again continues the call, unless that is whole and new arguments begin.
	return strings.HasPrefix(arguments, "{") && jsontext.Value(old.Arguments()).IsValid()
}

func (d *decoder) function() (name, arguments string) {
	for field := range d.in.Object() {
		switch string(field) {
		case "name":
			name = d.in.Fragment()
		case "arguments":
			if d.in.Kind() == '{' {
				arguments = strings.ToValidUTF8(string(d.in.Raw()), "\ufffd")
			} else {
				arguments = d.in.Fragment()
			}
		}
	}
	return name, arguments
}

// detail joins the fragments of one entry, which a provider wants back whole.
func (d *decoder) detail() {
	var next detail
	raw := d.in.Raw()
	if model.Unmarshal(raw, &next) != nil || !d.Count(len(next.Text)+len(next.Summary)+len(next.Data)+len(next.Signature)) {
		return
	}
	n := len(d.details)
	if n == 0 || next.Data != "" || d.details[n-1].Type != next.Type || d.details[n-1].Index != next.Index {
		d.Count(len(raw))
		d.details = append(d.details, &growingDetail{detail: next})
	}
	last := d.details[len(d.details)-1]
	last.text.WriteString(next.Text)
	last.summary.WriteString(next.Summary)
	last.Signature = cmp.Or(next.Signature, last.Signature)
}

func (d *decoder) keepReasoning() {
	kept := reasoning{Content: d.content.String()}
	for _, g := range d.details {
		g.Text, g.Summary = g.text.String(), g.summary.String()
		kept.Details = append(kept.Details, g.detail)
	}
	if d.last != nil && kept.Details == nil {
		kept.Text = d.text.String() // servers that use this field want it only with calls
	}
	if kept.Content != "" || kept.Text != "" || kept.Details != nil {
		d.Keep(kept)
	}
}

func (d *decoder) usage() {
	if d.in.Kind() != '{' {
		return
	}
	var u struct {
		Input   int64 `json:"prompt_tokens"`
		Output  int64 `json:"completion_tokens"`
		Hits    int64 `json:"prompt_cache_hit_tokens"`
		Details struct {
			Read  int64 `json:"cached_tokens"`
			Write int64 `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
		Cost any `json:"cost"`
	}
	// Odd figures are no reason to lose the reply.
	if model.Unmarshal(d.in.Raw(), &u) == nil && u.Input+u.Output > 0 {
		cost, _ := u.Cost.(float64)
		d.Usage = event.Usage{Input: u.Input, Output: u.Output, CacheRead: cmp.Or(u.Details.Read, u.Hits), CacheWrite: u.Details.Write, Cost: cost}
	}
}
