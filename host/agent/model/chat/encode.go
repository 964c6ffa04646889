// Package chat is the Chat Completions format, as OpenAI defines it and as
// llama.cpp, Ollama, vLLM, OpenRouter, DeepSeek and others bend it.
package chat

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
	"taskhost/projections"
)

// Format implements [model.Format].
type Format struct{}

// Rules implements [model.Format].
func (Format) Rules(r *model.Request) model.Rules {
	if r.Traits.CacheMarks {
		return model.Rules{Format: "chat", Marks: 1}
	}
	return model.Rules{Format: "chat"}
}

type settings struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		Usage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools               []tool `json:"tools,omitempty"`
	MaxTokens           int64  `json:"max_tokens,omitzero"`
	MaxCompletionTokens int64  `json:"max_completion_tokens,omitzero"`
	CacheKey            string `json:"prompt_cache_key,omitzero"`
	Effort              string `json:"reasoning_effort,omitzero"`
	Reasoning           struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
	Thinking struct {
		Type string `json:"type"`
	} `json:"thinking,omitzero"`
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

// Head implements [model.Format].
func (Format) Head(w *model.Writer, r *model.Request, _ bool) {
	s := settings{Model: r.Name(), Stream: true}
	s.StreamOptions.Usage = true
	for _, t := range r.Tools {
		s.Tools = append(s.Tools, tool{"function", function{t.Name, t.Description, jsontext.Value(t.Schema)}})
	}
	if r.Dialect == model.OpenAI || r.Traits.CompletionTokens && r.Dialect != model.OpenRouter {
		s.MaxCompletionTokens = r.MaxOutput
	} else {
		s.MaxTokens = r.MaxOutput
	}
	if r.Dialect == model.OpenAI {
		s.CacheKey = r.CacheKey
	}
	switch effort := r.Effort(); {
	case r.Dialect == model.OpenRouter:
		s.Reasoning.Effort = effort
	case effort == "none" && r.Traits.Off == model.OffAsThinking:
		s.Thinking.Type = "disabled"
	default:
		s.Effort = effort
	}
	w.Open(&s, "messages")
	if r.System != "" {
		content(w.Next(`{"role":"system"`), []projections.Piece{{Text: r.System}}, r.Traits.CacheMarks)
	}
}

// Turn implements [model.Format].
func (Format) Turn(w *model.Writer, t model.Turn) {
	if t.Replied() {
		reply(w, t)
	}
	// A result holds only text here, so its images wait for a message of the user's.
	var said []projections.Piece
	for i, call := range t.Calls {
		if len(call.Images) > 0 {
			said = append(append(said, projections.Piece{Text: "Images from the tool call " + call.ID + ":"}), call.Images...)
			call.Output = strings.TrimSpace(call.Output + "\n(The images follow.)")
		}
		last := i+1 == len(t.Calls) && len(said)+len(t.Pieces) == 0
		content(w.Next(`{"role":"tool","tool_call_id":`).Quote(callID(call.ID, t.Traits)), []projections.Piece{{Text: call.Output}}, t.Marked && last)
	}
	said = append(said, t.Pieces...)
	if len(said) == 0 {
		return
	}
	if t.Traits.AlternateRoles && len(t.Calls) > 0 {
		reply(w, model.Turn{Items: []model.Item{{Text: "I have the results."}}, Traits: t.Traits})
	}
	content(w.Next(`{"role":"user"`), said, t.Marked)
}

// callID returns a call's id in a form that the server accepts, whichever model made it.
func callID(id string, traits model.Traits) string {
	const short = 9
	if !traits.ShortCallIDs || len(id) == short && !strings.ContainsAny(id, "_-") {
		return id
	}
	return event.Hash([]byte(id))[:short]
}

// content ends a message. Plain text goes as a string, which is all that some servers take.
func content(w *model.Writer, pieces []projections.Piece, marked bool) {
	if !marked && !model.HasImages(pieces) {
		w.Put(`,"content":`).Quote(model.JoinText(pieces)).Put("}")
		return
	}
	w.Put(`,"content":[`)
	for i, p := range pieces {
		if p.IsImage() {
			w.Next(`{"type":"image_url","image_url":{"url":`).DataURL(p).Put("}")
		} else {
			w.Next(`{"type":"text","text":`).Quote(p.Text)
		}
		if marked && i+1 == len(pieces) {
			w.Put(`,"cache_control":{"type":"ephemeral"}`)
		}
		w.Put("}")
	}
	w.Put("]}")
}

func reply(w *model.Writer, t model.Turn) {
	texts := make([]string, 0, 4)
	var kept jsontext.Value
	calls := 0
	w.Next(`{"role":"assistant"`)
	for _, item := range t.Items {
		switch {
		case item.Call != nil:
			calls++
			if calls == 1 {
				w.Put(`,"tool_calls":[`)
			}
			w.Next(`{"id":`).Quote(callID(item.Call.ID, t.Traits)).Put(`,"type":"function","function":{"name":`).Quote(item.Call.Name)
			w.Put(`,"arguments":`).Quote(item.Call.Input).Put("}")
			if item.Raw != nil {
				w.Put(`,"extra_content":`).Value(item.Raw)
			}
			w.Put("}")
		case item.Raw != nil:
			kept = item.Raw
		default:
			texts = append(texts, item.Text)
		}
	}
	if calls > 0 {
		w.Put("]")
	}
	if kept != nil {
		w.Members(kept)
	}
	if t.Traits.EchoReasoning && !bytes.Contains(kept, []byte(`"reasoning_content"`)) {
		w.Put(`,"reasoning_content":" "`)
	}
	if len(texts) == 0 {
		w.Put(`,"content":null}`)
	} else {
		w.Put(`,"content":`).Quote(strings.Join(texts, "\n\n")).Put("}")
	}
}
