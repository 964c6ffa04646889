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

type settings struct {
	Model      string        `json:"model"`
	Stream     bool          `json:"stream"`
	Tools      []tool        `json:"tools,omitempty"`
	System     []systemBlock `json:"system,omitempty"`
	ToolChoice kind          `json:"tool_choice,omitzero"`
	MaxTokens  int64         `json:"max_tokens"`
	Thinking   thinking      `json:"thinking,omitzero"`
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

type systemBlock struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Cache kind   `json:"cache_control"`
}

func adaptive(r *model.Request) bool {
	return r.Dialect == model.Adaptive || r.Dialect == model.Thinker
}

func rules(r *model.Request) model.Rules {
	return model.Rules{Format: "anthropic", PlainIDs: true, Bound: adaptive(r)}
}

// Encode implements [model.Format].
func (Format) Encode(r *model.Request) ([]byte, error) {
	s := settings{Model: r.Name(), Stream: true, MaxTokens: cmp.Or(r.MaxOutput, defaultOutput)}
	for _, t := range r.Tools {
		s.Tools = append(s.Tools, tool{t.Name, t.Description, jsontext.Value(t.Schema)})
	}
	if r.NoCalls && len(r.Tools) > 0 {
		s.ToolChoice.Type = "none"
	}
	if strings.TrimSpace(r.System) != "" {
		s.System = []systemBlock{{"text", r.System, kind{"ephemeral"}}}
	}
	turns := rules(r).Turns(r)
	s.setThinking(r, turns)
	b := model.NewBody(r, &s, "messages")
	conversation(b, turns)
	return b.End()
}

// conversation marks the end of this request, to be cached, and the end of the
// one before it, to be found in the cache however many blocks lie between.
func conversation(b *model.Body, turns []model.Turn) {
	isReply := func(i int) bool { return i < 0 || i == len(turns) || turns[i].Role == model.Assistant }
	previous := len(turns) - 1
	for !isReply(previous) {
		previous--
	}
	for i, t := range turns {
		if isReply(i) {
			reply(b, t.Items)
			continue
		}
		// Results, and what the user said after them, make one message.
		if isReply(i - 1) {
			b.Next(`{"role":"user","content":[`)
		}
		if t.Role == model.Result {
			if b.Next(`{"type":"tool_result","tool_use_id":`).Quote(t.Call); t.Failed {
				b.Put(`,"is_error":true`)
			}
			blocks(b.Put(`,"content":[`), t.Parts).Put("}]")
		} else {
			blocks(b, t.Parts)
		}
		if i == len(turns)-1 || i == previous-1 {
			b.Put(`,"cache_control":{"type":"ephemeral"}`)
		}
		if b.Put("}"); isReply(i + 1) {
			b.Put("]}")
		}
	}
}

// blocks leaves the last block open.
func blocks(b *model.Body, parts []model.Part) *model.Body {
	for i, p := range parts {
		if i > 0 {
			b.Put("}")
		}
		if p.IsImage() {
			b.Next(`{"type":"image","source":{"type":"base64","media_type":`).Quote(p.MIME).Put(`,"data":`).Base64("", p.Data).Put("}")
		} else {
			b.Next(`{"type":"text","text":`).Quote(p.Text)
		}
	}
	return b
}

func reply(b *model.Body, items []model.Item) {
	b.Next(`{"role":"assistant","content":[`)
	for _, item := range items {
		switch call := item.Call; {
		case call != nil:
			b.Next(`{"type":"tool_use","id":`).Quote(call.ID).Put(`,"name":`).Quote(call.Name).Put(`,"input":`).Value([]byte(call.Arguments)).Put("}")
		case item.Raw != nil:
			b.Next("").Value(item.Raw)
		default:
			b.Next(`{"type":"text","text":`).Quote(item.Text).Put("}")
		}
	}
	b.Put("]}")
}

func (s *settings) setThinking(r *model.Request, turns []model.Turn) {
	switch effort := r.Effort(); {
	case effort == "":
	case effort == "none" && r.Dialect == model.Thinker:
		s.Output.Effort = "low"
	case effort == "none":
		s.Thinking.Type = "disabled"
	case adaptive(r):
		s.Thinking, s.Output.Effort = thinking{Type: "adaptive", Display: "summarized"}, effort
	default:
		budget := min(map[string]int64{"low": 2048, "medium": 8192, "high": 24576}[effort], s.MaxTokens*3/4)
		if budget >= minBudget && mayThink(turns) {
			s.Thinking = thinking{Type: "enabled", Budget: budget}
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
