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

type settings struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools               []tool `json:"tools,omitempty"`
	ToolChoice          string `json:"tool_choice,omitzero"`
	MaxTokens           int64  `json:"max_tokens,omitzero"`
	MaxCompletionTokens int64  `json:"max_completion_tokens,omitzero"`
	CacheKey            string `json:"prompt_cache_key,omitzero"`
	Effort              string `json:"reasoning_effort,omitzero"`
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
}

// Encode implements [model.Format].
func (Format) Encode(r *model.Request) ([]byte, error) {
	s := settings{Model: r.Name(), Stream: true}
	s.StreamOptions.Usage = true
	for _, t := range r.Tools {
		s.Tools = append(s.Tools, tool{"function", function{t.Name, t.Description, jsontext.Value(t.Schema)}})
	}
	if r.NoCalls && len(r.Tools) > 0 {
		s.ToolChoice = "none"
	}
	switch r.Dialect {
	case model.OpenAI:
		s.MaxCompletionTokens, s.Effort, s.CacheKey = r.MaxOutput, r.Effort(), r.CacheKey
	case model.OpenRouter:
		s.MaxTokens, s.Reasoning.Effort = r.MaxOutput, r.Effort()
	default:
		s.MaxTokens, s.Effort = r.MaxOutput, r.Effort()
	}
	// These models cache only up to a mark.
	marked := r.Dialect == model.OpenRouter && strings.HasPrefix(s.Model, "anthropic/")
	b := model.NewBody(r, &s, "messages")
	if r.System != "" {
		content(b.Next(`{"role":"system"`), []model.Part{{Text: r.System}}, marked)
	}
	conversation(b, rules.Turns(r), marked)
	return b.End()
}

func conversation(b *model.Body, turns []model.Turn, marked bool) {
	// A result holds only text here, so its images wait for a message of the user's.
	var waiting []model.Part
	for i, t := range turns {
		last := i+1 == len(turns)
		switch t.Role {
		case model.Assistant:
			reply(b, t.Items)
		case model.Result:
			if slices.ContainsFunc(t.Parts, model.Part.IsImage) {
				waiting = append(waiting, model.Part{Text: "Images from the tool call " + t.Call + ":"})
				waiting = append(waiting, slices.DeleteFunc(slices.Clone(t.Parts), func(p model.Part) bool { return !p.IsImage() })...)
				t.Parts = []model.Part{{Text: strings.TrimSpace(model.JoinText(t.Parts) + "\n(The images follow.)")}}
			}
			content(b.Next(`{"role":"tool","tool_call_id":`).Quote(t.Call), t.Parts, marked && last && waiting == nil)
		default:
			waiting = append(waiting, t.Parts...)
		}
		if waiting != nil && (last || turns[i+1].Role == model.Assistant) {
			content(b.Next(`{"role":"user"`), waiting, marked && last)
			waiting = nil
		}
	}
}

// content ends a message. Plain text goes as a string, which is all that some servers take.
func content(b *model.Body, parts []model.Part, marked bool) {
	if !marked && !slices.ContainsFunc(parts, model.Part.IsImage) {
		b.Put(`,"content":`).Quote(model.JoinText(parts)).Put("}")
		return
	}
	b.Put(`,"content":[`)
	for i, p := range parts {
		if p.IsImage() {
			b.Next(`{"type":"image_url","image_url":{"url":`).DataURL(p).Put("}")
		} else {
			b.Next(`{"type":"text","text":`).Quote(p.Text)
		}
		if marked && i+1 == len(parts) {
			b.Put(`,"cache_control":{"type":"ephemeral"}`)
		}
		b.Put("}")
	}
	b.Put("]}")
}

func reply(b *model.Body, items []model.Item) {
	texts := make([]string, 0, 4)
	var kept jsontext.Value
	calls := 0
	b.Next(`{"role":"assistant"`)
	for _, item := range items {
		switch {
		case item.Call != nil:
			if calls++; calls == 1 {
				b.Put(`,"tool_calls":[`)
			}
			b.Next(`{"id":`).Quote(item.Call.ID).Put(`,"type":"function","function":{"name":`).Quote(item.Call.Name)
			if b.Put(`,"arguments":`).Quote(item.Call.Arguments).Put("}"); item.Raw != nil {
				b.Put(`,"extra_content":`).Value(item.Raw)
			}
			b.Put("}")
		case item.Raw != nil:
			kept = item.Raw
		default:
			texts = append(texts, item.Text)
		}
	}
	if calls > 0 {
		b.Put("]")
	}
	if kept != nil {
		b.Members(kept)
	}
	if len(texts) == 0 {
		b.Put(`,"content":null}`)
	} else {
		b.Put(`,"content":`).Quote(strings.Join(texts, "\n\n")).Put("}")
	}
}
