// Package chat is the Chat Completions format, as OpenAI defines it and as
// llama.cpp, Ollama, vLLM, OpenRouter, DeepSeek and others bend it.
package chat

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/host/agent/model"
)

// Format implements [model.Format].
type Format struct{}

var rules = model.Rules{Format: "chat"}

type body struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools               []tool    `json:"tools,omitempty"`
	Messages            []message `json:"messages"`
	ToolChoice          string    `json:"tool_choice,omitzero"`
	MaxTokens           int64     `json:"max_tokens,omitzero"`
	MaxCompletionTokens int64     `json:"max_completion_tokens,omitzero"`
	CacheKey            string    `json:"prompt_cache_key,omitzero"`
	Effort              string    `json:"reasoning_effort,omitzero"`
	Reasoning           struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
}

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string         `json:"name"`
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	Arguments   string         `json:"arguments,omitzero"`
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"` // a string or []part
	reasoning
	Calls  []call `json:"tool_calls,omitempty"`
	CallID string `json:"tool_call_id,omitzero"`
}

// reasoning goes back in the field that it came in.
type reasoning struct {
	Content string   `json:"reasoning_content,omitzero"`
	Text    string   `json:"reasoning,omitzero"`
	Details []detail `json:"reasoning_details,omitempty"`
}

type call struct {
	ID       string         `json:"id"`
	Type     string         `json:"type"`
	Function function       `json:"function"`
	Extra    jsontext.Value `json:"extra_content,omitzero"`
}

type part struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitzero"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	Cache jsontext.Value `json:"cache_control,omitzero"`
}

// Encode implements [model.Format].
func (Format) Encode(r *model.Request) ([]byte, error) {
	b := body{Model: r.Name(), Stream: true}
	b.StreamOptions.Usage = true
	for _, t := range r.Tools {
		b.Tools = append(b.Tools, tool{"function", function{Name: t.Name, Description: t.Description, Parameters: jsontext.Value(t.Schema)}})
	}
	if r.NoCalls && len(r.Tools) > 0 {
		b.ToolChoice = "none"
	}
	if r.System != "" {
		b.Messages = append(b.Messages, message{Role: "system", Content: r.System})
	}
	if err := b.addTurns(rules.Turns(r)); err != nil {
		return nil, err
	}
	switch r.Dialect {
	case model.OpenAI:
		b.MaxCompletionTokens, b.Effort, b.CacheKey = r.MaxOutput, r.Effort(), r.CacheKey
	case model.OpenRouter:
		b.MaxTokens, b.Reasoning.Effort = r.MaxOutput, r.Effort()
		if strings.HasPrefix(b.Model, "anthropic/") && len(b.Messages) > 0 {
			// These models cache only up to a mark.
			b.Messages[0].mark()
			b.Messages[len(b.Messages)-1].mark()
		}
	default:
		b.MaxTokens, b.Effort = r.MaxOutput, r.Effort()
	}
	return model.Marshal(&b)
}

func (b *body) addTurns(turns []model.Turn) error {
	// A result holds only text here, so its images follow in a message of the user's.
	var images []model.Part
	for i, t := range turns {
		switch t.Role {
		case model.Assistant:
			m, err := reply(t.Items)
			if err != nil {
				return err
			}
			b.Messages = append(b.Messages, m)
		case model.Result:
			text := model.JoinText(t.Parts)
			if slices.ContainsFunc(t.Parts, model.Part.IsImage) {
				text = strings.TrimSpace(text + "\n(The images follow.)")
				images = append(images, model.Part{Text: "Images from the tool call " + t.Call + ":"})
				images = append(images, slices.DeleteFunc(slices.Clone(t.Parts), func(p model.Part) bool { return !p.IsImage() })...)
			}
			b.Messages = append(b.Messages, message{Role: "tool", Content: text, CallID: t.Call})
			if len(images) > 0 && (i+1 == len(turns) || turns[i+1].Role == model.Assistant) {
				b.Messages, images = append(b.Messages, user(images)), nil
			}
		default:
			b.Messages, images = append(b.Messages, user(append(images, t.Parts...))), nil
		}
	}
	return nil
}

// user sends plain text as a string, which is all that some servers take.
func user(parts []model.Part) message {
	if !slices.ContainsFunc(parts, model.Part.IsImage) {
		return message{Role: "user", Content: model.JoinText(parts)}
	}
	content := make([]part, len(parts))
	for i, p := range parts {
		if content[i] = (part{Type: "text", Text: p.Text}); p.IsImage() {
			content[i] = part{Type: "image_url"}
			content[i].Image.URL = p.DataURL()
		}
	}
	return message{Role: "user", Content: content}
}

func reply(items []model.Item) (message, error) {
	m := message{Role: "assistant"}
	var texts []string
	for _, item := range items {
		switch {
		case item.Call != nil:
			m.Calls = append(m.Calls, call{item.Call.ID, "function", function{Name: item.Call.Name, Arguments: item.Call.Arguments}, item.Raw})
		case item.Raw != nil:
			if err := model.Unmarshal(item.Raw, &m.reasoning); err != nil {
				return m, err
			}
		default:
			texts = append(texts, item.Text)
		}
	}
	if len(texts) > 0 {
		m.Content = strings.Join(texts, "\n\n")
	}
	return m, nil
}

func (m *message) mark() {
	if text, ok := m.Content.(string); ok {
		m.Content = []part{{Type: "text", Text: text}}
	}
	if parts, ok := m.Content.([]part); ok {
		parts[len(parts)-1].Cache = jsontext.Value(`{"type":"ephemeral"}`)
	}
}
