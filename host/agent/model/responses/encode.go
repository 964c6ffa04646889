// Package responses is the OpenAI Responses format, used without stored state:
// every request holds the whole conversation.
package responses

import (
	"github.com/go-json-experiment/json/jsontext"

	"taskhost/host/agent/model"
	"taskhost/projections"
)

// Format implements [model.Format].
type Format struct{}

// Rules implements [model.Format].
func (Format) Rules(*model.Request) model.Rules { return model.Rules{Format: "responses"} }

// minOutput is the lowest output limit that the API takes.
const minOutput = 16

type settings struct {
	Model        string   `json:"model"`
	Stream       bool     `json:"stream"`
	Store        bool     `json:"store"`
	Tools        []tool   `json:"tools,omitempty"`
	Instructions string   `json:"instructions,omitzero"`
	MaxOutput    int64    `json:"max_output_tokens,omitzero"`
	CacheKey     string   `json:"prompt_cache_key,omitzero"`
	Include      []string `json:"include,omitempty"`
	Reasoning    struct {
		Effort  string `json:"effort"`
		Summary string `json:"summary,omitzero"`
	} `json:"reasoning,omitzero"`
}

type tool struct {
	Type        string         `json:"type"`
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters"`
	// Strict is always sent, as false: a strict tool can have no optional arguments.
	Strict bool `json:"strict"`
}

// Head implements [model.Format].
func (Format) Head(w *model.Writer, r *model.Request, _ bool) {
	s := settings{Model: r.Name(), Stream: true, Instructions: r.System, CacheKey: r.CacheKey}
	for _, t := range r.Tools {
		s.Tools = append(s.Tools, tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: jsontext.Value(t.Schema)})
	}
	if r.MaxOutput > 0 {
		s.MaxOutput = max(r.MaxOutput, minOutput)
	}
	if !r.Traits.NoReasoning {
		s.Include, s.Reasoning.Effort = []string{"reasoning.encrypted_content"}, r.Effort()
		if s.Reasoning.Effort != "" && s.Reasoning.Effort != "none" {
			s.Reasoning.Summary = "auto"
		}
	}
	w.Open(&s, "input")
}

// Turn implements [model.Format].
func (Format) Turn(w *model.Writer, t model.Turn) {
	reply(w, t.Items)
	for _, call := range t.Calls {
		content(w.Next(`{"type":"function_call_output","call_id":`).Quote(call.ID).Put(`,"output":`), call.Result())
	}
	if len(t.Pieces) > 0 {
		content(w.Next(`{"type":"message","role":"user","content":`), t.Pieces)
	}
}

func reply(w *model.Writer, items []model.Item) {
	for _, item := range items {
		switch call := item.Call; {
		case call != nil:
			w.Next(`{"type":"function_call","call_id":`).Quote(call.ID).Put(`,"name":`).Quote(call.Name).Put(`,"arguments":`).Quote(call.Input).Put("}")
		case item.Raw != nil:
			w.Next("").Value(item.Raw)
		default:
			w.Next(`{"type":"message","role":"assistant"`)
			if item.Phase != "" {
				w.Put(`,"phase":`).Quote(item.Phase)
			}
			w.Put(`,"content":`).Quote(item.Text).Put("}")
		}
	}
}

// content ends an item with a string, or with a list if it has images.
func content(w *model.Writer, pieces []projections.Piece) {
	if !model.HasImages(pieces) {
		w.Quote(model.JoinText(pieces)).Put("}")
		return
	}
	w.Put("[")
	for _, p := range pieces {
		if p.IsImage() {
			w.Next(`{"type":"input_image","detail":"auto","image_url":`).DataURL(p).Put("}")
		} else {
			w.Next(`{"type":"input_text","text":`).Quote(p.Text).Put("}")
		}
	}
	w.Put("]}")
}
