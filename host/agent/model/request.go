package model

import (
	"encoding/json"
	"slices"
	"strings"
)

// Request is everything that determines the body of one model request.
type Request struct {
	Model    string // PROVIDER/MODEL
	System   string
	Tools    []Tool
	Messages []Message
	Params
}

// Name returns the model's name at its provider.
func (r *Request) Name() string {
	_, name, _ := strings.Cut(r.Model, "/")
	return name
}

// HasImages reports whether any message holds an image.
func (r *Request) HasImages() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return slices.ContainsFunc(m.Parts, Part.IsImage) })
}

// Params are the settings of a request. They are logged with each step.
type Params struct {
	// Reasoning is "off", "low", "medium" or "high". Anything else leaves it to the provider.
	Reasoning string `json:"reasoning,omitempty"`
	// MaxOutput limits the reply, in tokens. Zero leaves it to the provider, where the format allows.
	MaxOutput int64 `json:"max_output,omitempty"`
	// NoCalls asks for text alone. The tools stay in the request, which keeps the cached prefix.
	NoCalls bool `json:"no_calls,omitempty"`
	// CacheKey names the conversation, for providers that route by it.
	CacheKey string `json:"cache_key,omitempty"`
	// Dialect is copied from the model's [Info].
	Dialect Dialect `json:"dialect,omitempty"`
}

// Effort returns the reasoning level in the words of OpenAI's formats, or "" to leave it out.
func (p Params) Effort() string {
	switch p.Reasoning {
	case "off":
		return "none"
	case "low", "medium", "high":
		return p.Reasoning
	}
	return ""
}

// Dialect names a variant of a format. Empty is what most servers accept.
type Dialect string

// The dialects.
const (
	OpenAI     Dialect = "openai"     // OpenAI's own servers
	OpenRouter Dialect = "openrouter" // Chat Completions with OpenRouter's reasoning and cache fields
	Adaptive   Dialect = "adaptive"   // Messages, for a model that takes an effort and no thinking budget
	Thinker    Dialect = "thinker"    // as Adaptive, for a model that may refuse to turn thinking off
)

// Info describes a model. A size of zero is unknown.
type Info struct {
	Name    string  `json:"name"`
	Context int64   `json:"context,omitempty"` // the window, in tokens
	Output  int64   `json:"output,omitempty"`  // the longest reply, in tokens
	Dialect Dialect `json:"dialect,omitempty"`
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage `json:"schema"`
}

// Role says who a [Message] is from.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Result    Role = "tool"
)

// Message is one entry of the conversation. An assistant message with calls is
// followed at once by one Result for each. No other message is empty.
// Neighbours of one role are joined where a format requires it.
type Message struct {
	Role  Role
	Parts []Part // an assistant's are text only

	Calls []Call          // Assistant
	Carry json.RawMessage // Assistant: its [Reply.Carry]. One from another model is left out.

	Call   string // Result: the ID of the call that it answers
	Failed bool   // Result
}

// Part is text, or an image if MIME is set.
type Part struct {
	Text string
	MIME string
	Data []byte
}

// IsImage reports whether p is an image and not text.
func (p Part) IsImage() bool { return p.MIME != "" }

// Call is a model's request to run a tool.
type Call struct {
	// ID is never empty and is unique within its reply. It may recur in another.
	ID   string
	Name string
	// Arguments are as the model wrote them, which may not be JSON.
	Arguments string
}
