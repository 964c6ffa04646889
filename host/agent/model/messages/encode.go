// Package messages is the Anthropic Messages format.
package messages

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/host/agent/model"
	"taskhost/projections"
)

// Format implements [model.Format].
type Format struct{}

const (
	// defaultOutput is for a model whose limit is unknown: this format requires one.
	defaultOutput = 8192
	minBudget     = 1024
)

type settings struct {
	Model     string        `json:"model"`
	Stream    bool          `json:"stream"`
	Tools     []tool        `json:"tools,omitempty"`
	System    []systemBlock `json:"system,omitempty"`
	MaxTokens int64         `json:"max_tokens"`
	Thinking  thinking      `json:"thinking,omitzero"`
	Output    struct {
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

// Rules implements [model.Format]. The last two turns are marked for caching. The newer mark
// stores this request. The older one finds the previous request, however many blocks were added since.
func (Format) Rules(r *model.Request) model.Rules {
	return model.Rules{Format: "anthropic", Bound: adaptive(r), Marks: 2}
}

// Head implements [model.Format].
func (Format) Head(w *model.Writer, r *model.Request, begunWithoutThinking bool) {
	s := settings{Model: r.Name(), Stream: true, MaxTokens: cmp.Or(r.MaxOutput, defaultOutput)}
	for _, t := range r.Tools {
		s.Tools = append(s.Tools, tool{t.Name, t.Description, jsontext.Value(t.Schema)})
	}
	if strings.TrimSpace(r.System) != "" {
		s.System = []systemBlock{{"text", r.System, kind{"ephemeral"}}}
	}
	s.setThinking(r, begunWithoutThinking)
	w.Open(&s, "messages")
}

// Turn implements [model.Format].
func (Format) Turn(w *model.Writer, t model.Turn) {
	if t.Replied() {
		reply(w, t.Items)
	}
	if !t.Answered() {
		return
	}
	// Results, and what the user said after them, make one message.
	w.Next(`{"role":"user","content":[`)
	for i, call := range t.Calls {
		w.Next(`{"type":"tool_result","tool_use_id":`).Quote(call.ID)
		if call.Failed {
			w.Put(`,"is_error":true`)
		}
		blocks(w.Put(`,"content":[`), call.Result()).Put("}]")
		if i+1 < len(t.Calls) || len(t.Pieces) > 0 {
			w.Put("}")
		}
	}
	blocks(w, t.Pieces)
	if t.Marked {
		w.Put(`,"cache_control":{"type":"ephemeral"}`)
	}
	w.Put("}]}")
}

// blocks leaves the last block open.
func blocks(w *model.Writer, pieces []projections.Piece) *model.Writer {
	for i, p := range pieces {
		if i > 0 {
			w.Put("}")
		}
		if p.IsImage() {
			w.Next(`{"type":"image","source":{"type":"base64","media_type":`).Quote(p.MIME).Put(`,"data":`).Base64("", p).Put("}")
		} else {
			w.Next(`{"type":"text","text":`).Quote(p.Text)
		}
	}
	return w
}

func reply(w *model.Writer, items []model.Item) {
	w.Next(`{"role":"assistant","content":[`)
	for _, item := range items {
		switch call := item.Call; {
		case call != nil:
			w.Next(`{"type":"tool_use","id":`).Quote(call.ID).Put(`,"name":`).Quote(call.Name).Put(`,"input":`).Value([]byte(call.Input)).Put("}")
		case item.Raw != nil:
			w.Next("").Value(item.Raw)
		default:
			w.Next(`{"type":"text","text":`).Quote(item.Text).Put("}")
		}
	}
	w.Put("]}")
}

func (s *settings) setThinking(r *model.Request, begunWithoutThinking bool) {
	shown := thinking{Type: "adaptive", Display: "summarized"}
	if r.Traits.ShowThinking && !r.Traits.NoReasoning {
		s.Thinking = shown
	}
	switch effort := r.Effort(); {
	case effort == "":
	case effort == "none" && r.Traits.Off == model.OffBetweenTools:
		s.Thinking = thinking{Type: "between_tools"}
	case effort == "none" && r.Dialect == model.Thinker:
		s.Output.Effort = "low"
	case effort == "none":
		s.Thinking = thinking{Type: "disabled"}
	case adaptive(r):
		s.Thinking, s.Output.Effort = shown, effort
	default:
		budget := min(map[string]int64{"low": 2048, "medium": 8192, "high": 24576}[effort], s.MaxTokens*3/4)
		// The API allows no budget in the midst of calls that began without thinking.
		if budget >= minBudget && !begunWithoutThinking {
			s.Thinking = thinking{Type: "enabled", Budget: budget}
		}
	}
}
