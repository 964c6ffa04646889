package model

import (
	"strings"

	"taskhost/eventlog/json"
)

// Request is everything besides the conversation that determines a [Body].
type Request struct {
	Model  string // PROVIDER/MODEL
	System string
	Tools  []Tool
	Params
}

// Name returns the model's name at its provider.
func (r *Request) Name() string {
	_, name, _ := strings.Cut(r.Model, "/")
	return name
}

// Params are the settings of a request. They are logged with each step.
type Params struct {
	// Reasoning is "off", "low", "medium" or "high". Anything else leaves it to the provider.
	Reasoning string `json:"reasoning,omitempty"`
	// MaxOutput limits the reply, in tokens. Zero leaves it to the provider, where the format allows.
	MaxOutput int64 `json:"max_output,omitempty"`
	// CacheKey names the conversation, for providers that route by it.
	CacheKey string `json:"cache_key,omitempty"`
	// Dialect is copied from the model's [Info].
	Dialect Dialect `json:"dialect,omitempty"`
	Traits  Traits  `json:"traits,omitzero"`
	// ImageEdge is the longest side that an image may have, in pixels. Zero sends images as they are.
	ImageEdge int `json:"image_edge,omitempty"`
}

// Effort returns the reasoning level in the words of OpenAI's formats, or "" to leave it out.
func (p Params) Effort() string {
	off := p.Reasoning == "off"
	switch {
	case p.Traits.NoReasoning || off && p.Traits.Off == OffUnsaid:
		return ""
	case off && p.Traits.Off == OffAsLow:
		return "low"
	case off || p.Traits.ToolsWithoutReasoning:
		return "none"
	case p.Reasoning == "low" || p.Reasoning == "medium" || p.Reasoning == "high":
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
	Owner   string  `json:"owner,omitempty"` // as the provider's list gives it
	Listed  bool    `json:"-"`               // The provider's list has the model.
	Server  Server  `json:"-"`
	Traits  Traits  `json:"-"`
}

// Server names a local server that can be asked how it is set up. It is empty for any other.
type Server string

// The local servers.
const (
	LlamaCpp Server = "llama.cpp"
	Ollama   Server = "ollama"
)

// Tool is a function that the model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Schema is the JSON Schema of the arguments.
	Schema json.RawMessage `json:"schema"`
}
