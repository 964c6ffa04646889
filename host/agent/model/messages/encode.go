// Package messages is the Anthropic Messages format.
package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/host/agent/model"
)

// Format implements [model.Format].
type Format struct{}

const (
	// defaultOutput is for a model whose limit is unknown: this format requires one.
	defaultOutput = 8192
	minBudget     = 1024
)

type body struct {
	Model      string    `json:"model"`
	Stream     bool      `json:"stream"`
	Tools      []tool    `json:"tools,omitempty"`
	System     []block   `json:"system,omitempty"`
	Messages   []message `json:"messages"`
	ToolChoice kind      `json:"tool_choice,omitzero"`
	MaxTokens  int64     `json:"max_tokens"`
	Thinking   thinking  `json:"thinking,omitzero"`
	Output     struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

type kind struct {
	Type string `json:"type"`
}

type thinking struct {
	Type    string `json:"type"`
	Budget  int64  `json:"budget_tokens,omitzero"`
	Display string `json:"display,omitzero"`
}

type tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Schema      jsontext.Value `json:"input_schema"`
}

type message struct {
	Role    model.Role `json:"role"`
	Content []any      `json:"content"` // each a *block, or thinking as it was kept
}

type block struct {
	Type    string         `json:"type"`
	Text    string         `json:"text,omitzero"`
	Source  *source        `json:"source,omitzero"`
	ID      string         `json:"id,omitzero"`
	Name    string         `json:"name,omitzero"`
	Input   jsontext.Value `json:"input,omitzero"`
	CallID  string         `json:"tool_use_id,omitzero"`
	Content []any          `json:"content,omitempty"`
	Failed  bool           `json:"is_error,omitzero"`
	Cache   kind           `json:"cache_control,omitzero"`
}

type source struct {
	Type string `json:"type"`
	MIME string `json:"media_type"`
	Data []byte `json:"data"`
}

func adaptive(r *model.Request) bool {
	return r.Dialect == model.Adaptive || r.Dialect == model.Thinker
}

func rules(r *model.Request) model.Rules {
	return model.Rules{Format: "anthropic", PlainIDs: true, Bound: adaptive(r)}
}

// Encode implements [model.Format].
func (Format) Encode(r *model.Request) ([]byte, error) {
	b := body{Model: r.Name(), Stream: true, MaxTokens: cmp.Or(r.MaxOutput, defaultOutput)}
	for _, t := range r.Tools {
		b.Tools = append(b.Tools, tool{t.Name, t.Description, jsontext.Value(t.Schema)})
	}
	if r.NoCalls && len(r.Tools) > 0 {
		b.ToolChoice.Type = "none"
	}
	if strings.TrimSpace(r.System) != "" {
		b.System = []block{{Type: "text", Text: r.System, Cache: kind{"ephemeral"}}}
	}
	turns := rules(r).Turns(r)
	for _, t := range turns {
		b.add(t)
	}
	b.markCache()
	b.setThinking(r, turns)
	return model.Marshal(&b)
}

func (b *body) add(t model.Turn) {
	role, content := model.User, blocks(t.Parts)
	switch t.Role {
	case model.Assistant:
		role, content = model.Assistant, reply(t.Items)
	case model.Result:
		content = []any{&block{Type: "tool_result", CallID: t.Call, Content: content, Failed: t.Failed}}
	}
	if n := len(b.Messages); n > 0 && b.Messages[n-1].Role == role {
		b.Messages[n-1].Content = append(b.Messages[n-1].Content, content...)
	} else {
		b.Messages = append(b.Messages, message{role, content})
	}
}

func blocks(parts []model.Part) []any {
	content := make([]any, len(parts))
	for i, p := range parts {
		if p.IsImage() {
			content[i] = &block{Type: "image", Source: &source{"base64", p.MIME, p.Data}}
		} else {
			content[i] = &block{Type: "text", Text: p.Text}
		}
	}
	return content
}

func reply(items []model.Item) []any {
	content := make([]any, len(items))
	for i, item := range items {
		switch {
		case item.Call != nil:
			content[i] = &block{Type: "tool_use", ID: item.Call.ID, Name: item.Call.Name, Input: jsontext.Value(item.Call.Arguments)}
		case item.Raw != nil:
			content[i] = item.Raw
		default:
			content[i] = &block{Type: "text", Text: item.Text}
		}
	}
	return content
}

// markCache marks the end of this request, to be written, and the end of the
// one before it, to be read however many blocks lie between.
func (b *body) markCache() {
	marks := 0
	for _, m := range slices.Backward(b.Messages) {
		if last, ok := m.Content[len(m.Content)-1].(*block); ok && m.Role == model.User {
			last.Cache.Type = "ephemeral"
			if marks++; marks == 2 {
				return
			}
		}
	}
}

func (b *body) setThinking(r *model.Request, turns []model.Turn) {
	switch effort := r.Effort(); {
	case effort == "":
	case effort == "none" && r.Dialect == model.Thinker:
		b.Output.Effort = "low"
	case effort == "none":
		b.Thinking.Type = "disabled"
	case adaptive(r):
		b.Thinking, b.Output.Effort = thinking{Type: "adaptive", Display: "summarized"}, effort
	default:
		budget := min(map[string]int64{"low": 2048, "medium": 8192, "high": 24576}[effort], b.MaxTokens*3/4)
		if budget >= minBudget && mayThink(turns) {
			b.Thinking = thinking{Type: "enabled", Budget: budget}
		}
	}
}

// mayThink reports whether a budget is allowed: not in the midst of tool calls that began without thinking.
func mayThink(turns []model.Turn) bool {
	thought := true
	for i, t := range slices.Backward(turns) {
		if t.Role == model.User && (i == 0 || turns[i-1].Role != model.Result) {
			break
		}
		if t.Role == model.Assistant {
			thought = t.Items[0].Raw != nil && t.Items[0].Call == nil
		}
	}
	return thought
}
