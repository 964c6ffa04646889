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

type body struct {
	Model        string   `json:"model"`
	Stream       bool     `json:"stream"`
	Store        bool     `json:"store"`
	Tools        []tool   `json:"tools,omitempty"`
	Instructions string   `json:"instructions,omitzero"`
	Input        []any    `json:"input"` // each an item, or reasoning as it was kept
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

type item struct {
	Type      string     `json:"type"`
	Role      model.Role `json:"role,omitzero"`
	Phase     string     `json:"phase,omitzero"`
	Content   any        `json:"content,omitzero"`
	CallID    string     `json:"call_id,omitzero"`
	Name      string     `json:"name,omitzero"`
	Arguments string     `json:"arguments,omitzero"`
	Output    any        `json:"output,omitzero"`
}

type part struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitzero"`
	URL    string `json:"image_url,omitzero"`
	Detail string `json:"detail,omitzero"`
}

// Encode implements [model.Format].
func (Format) Encode(r *model.Request) ([]byte, error) {
	b := body{Model: r.Name(), Stream: true, Instructions: r.System, CacheKey: r.CacheKey}
	for _, t := range r.Tools {
		b.Tools = append(b.Tools, tool{Type: "function", Name: t.Name, Description: t.Description, Parameters: jsontext.Value(t.Schema)})
	}
	if r.NoCalls && len(r.Tools) > 0 {
		b.ToolChoice = "none"
	}
	if r.MaxOutput > 0 {
		b.MaxOutput = max(r.MaxOutput, minOutput)
	}
	if reasons(b.Model) {
		b.Include, b.Reasoning.Effort = []string{"reasoning.encrypted_content"}, r.Effort()
		if b.Reasoning.Effort != "" && b.Reasoning.Effort != "none" {
			b.Reasoning.Summary = "auto"
		}
	}
	for _, t := range rules.Turns(r) {
		switch t.Role {
		case model.Assistant:
			for _, it := range t.Items {
				b.Input = append(b.Input, replyItem(it))
			}
		case model.Result:
			b.Input = append(b.Input, &item{Type: "function_call_output", CallID: t.Call, Output: content(t.Parts)})
		default:
			b.Input = append(b.Input, &item{Type: "message", Role: model.User, Content: content(t.Parts)})
		}
	}
	return model.Marshal(&b)
}

// reasons is false for the models that refuse every field about reasoning.
func reasons(name string) bool {
	name = strings.TrimPrefix(name, "ft:")
	return !strings.HasPrefix(name, "gpt-3") && !strings.HasPrefix(name, "gpt-4") &&
		!strings.HasPrefix(name, "chatgpt-") && !strings.HasSuffix(name, "-chat-latest")
}

func replyItem(it model.Item) any {
	switch {
	case it.Call != nil:
		return &item{Type: "function_call", CallID: it.Call.ID, Name: it.Call.Name, Arguments: it.Call.Arguments}
	case it.Raw != nil:
		return it.Raw
	}
	return &item{Type: "message", Role: model.Assistant, Phase: it.Phase, Content: it.Text}
}

func content(parts []model.Part) any {
	if !slices.ContainsFunc(parts, model.Part.IsImage) {
		return model.JoinText(parts)
	}
	list := make([]part, len(parts))
	for i, p := range parts {
		if list[i] = (part{Type: "input_text", Text: p.Text}); p.IsImage() {
			list[i] = part{Type: "input_image", URL: p.DataURL(), Detail: "auto"}
		}
	}
	return list
}
