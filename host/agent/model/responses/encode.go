// Package responses is the OpenAI Responses format, used without stored state:
// every request holds the whole conversation.
package responses

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/host/agent/model"
)

// Format implements [model.Format].
type Format struct{}

var rules = model.Rules{Format: "responses", PlainIDs: true}

// minOutput is the lowest output limit that the API takes.
const minOutput = 16

type settings struct {
	Model        string   `json:"model"`
	Stream       bool     `json:"stream"`
	Store        bool     `json:"store"`
	Tools        []tool   `json:"tools,omitempty"`
	Instructions string   `json:"instructions,omitzero"`
	ToolChoice   string   `json:"tool_choice,omitzero"`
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

// Encode implements [model.Format].
func (Format) Encode(r *model.Request) ([]byte, error) {
	s := settings{Model: r.Name(), Stream: true, Instructions: r.System, CacheKey: r.CacheKey}
	for _, t := range r.Tools {
		s.Tools = append(s.Tools, tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: jsontext.Value(t.Schema)})
	}
	if r.NoCalls && len(r.Tools) > 0 {
		s.ToolChoice = "none"
	}
	if r.MaxOutput > 0 {
		s.MaxOutput = max(r.MaxOutput, minOutput)
	}
	if reasons(s.Model) {
		s.Include, s.Reasoning.Effort = []string{"reasoning.encrypted_content"}, r.Effort()
		if s.Reasoning.Effort != "" && s.Reasoning.Effort != "none" {
			s.Reasoning.Summary = "auto"
		}
	}
	b := model.NewBody(r, &s, "input")
	for _, t := range rules.Turns(r) {
		switch t.Role {
		case model.Assistant:
			reply(b, t.Items)
		case model.Result:
			content(b.Next(`{"type":"function_call_output","call_id":`).Quote(t.Call).Put(`,"output":`), t.Parts)
		default:
			content(b.Next(`{"type":"message","role":"user","content":`), t.Parts)
		}
	}
	return b.End()
}

// reasons is false for the models that refuse every field about reasoning.
func reasons(name string) bool {
	name = strings.TrimPrefix(name, "ft:")
	return !strings.HasPrefix(name, "gpt-3") && !strings.HasPrefix(name, "gpt-4") &&
		!strings.HasPrefix(name, "chatgpt-") && !strings.HasSuffix(name, "-chat-latest")
}

func reply(b *model.Body, items []model.Item) {
	for _, item := range items {
		switch call := item.Call; {
		case call != nil:
			b.Next(`{"type":"function_call","call_id":`).Quote(call.ID).Put(`,"name":`).Quote(call.Name).Put(`,"arguments":`).Quote(call.Arguments).Put("}")
		case item.Raw != nil:
			b.Next("").Value(item.Raw)
		default:
			if b.Next(`{"type":"message","role":"assistant"`); item.Phase != "" {
				b.Put(`,"phase":`).Quote(item.Phase)
			}
			b.Put(`,"content":`).Quote(item.Text).Put("}")
		}
	}
}

// content ends an item with a string, or with a list if it has images.
func content(b *model.Body, parts []model.Part) {
	if !slices.ContainsFunc(parts, model.Part.IsImage) {
		b.Quote(model.JoinText(parts)).Put("}")
		return
	}
	b.Put("[")
	for _, p := range parts {
		if p.IsImage() {
			b.Next(`{"type":"input_image","detail":"auto","image_url":`).DataURL(p).Put("}")
		} else {
			b.Next(`{"type":"input_text","text":`).Quote(p.Text).Put("}")
		}
	}
	b.Put("]}")
}
