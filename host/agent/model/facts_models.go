package model

import (
	"cmp"
	"path"
	"strings"
)

// This file and facts_errors.go hold all that taskhost knows about particular
// providers and models. The formats look at [Traits] and never at a name.

// Traits are the ways in which a model or its server departs from its format.
// Each step logs them, so its request can be rebuilt after these facts have changed.
type Traits struct {
	// Off says how to ask for no reasoning.
	Off Off `json:"off,omitempty"`
	// NoReasoning leaves out every setting about reasoning.
	NoReasoning bool `json:"no_reasoning,omitempty"`
	// ToolsWithoutReasoning turns reasoning off, because Chat Completions takes tools only then.
	ToolsWithoutReasoning bool `json:"tools_without_reasoning,omitempty"`
	// ShowThinking asks for thinking that the model does by default and would keep hidden.
	ShowThinking bool `json:"show_thinking,omitempty"`
	// EchoReasoning gives every earlier reply a reasoning_content, even one that had none.
	EchoReasoning bool `json:"echo_reasoning,omitempty"`
	// NoCarry hands back none of the signed or encrypted reasoning.
	NoCarry bool `json:"no_carry,omitempty"`

	// PrefersResponses chooses Responses where the config names no format, unless NoResponses says that the server lacks it.
	PrefersResponses bool `json:"prefers_responses,omitempty"`
	NoResponses      bool `json:"no_responses,omitempty"`
	// CompletionTokens names the output limit max_completion_tokens.
	CompletionTokens bool `json:"completion_tokens,omitempty"`
	// CacheMarks marks what to cache in Chat Completions.
	CacheMarks bool `json:"cache_marks,omitempty"`

	// AlternateRoles puts a reply between a tool's result and a user's message.
	AlternateRoles bool `json:"alternate_roles,omitempty"`
	// ShortCallIDs makes every call's id nine letters and digits.
	ShortCallIDs bool `json:"short_call_ids,omitempty"`
	// NoImages sends a remark in place of each image.
	NoImages bool `json:"no_images,omitempty"`
	// NoTools offers the model no tools.
	NoTools bool `json:"no_tools,omitempty"`
}

// Off is a way to ask for no reasoning. The empty one is the format's own.
type Off string

// The ways for models that refuse the format's own.
const (
	OffAsLow        Off = "low"           // the lowest effort that it takes
	OffUnsaid       Off = "unsaid"        // nothing, since it takes no low effort either
	OffBetweenTools Off = "between_tools" // Anthropic's thinking type of that name
	OffAsThinking   Off = "thinking"      // DeepSeek's "thinking" setting
)

// MaxImageEdge is the longest side, in pixels, of an image in a request. Anthropic refuses more
// once a request holds over 20 images. Source: platform.claude.com/docs/en/build-with-claude/vision.
const MaxImageEdge = 2000

// OllamaWindow is the least window that Ollama advises for coding tools. Below 24 GiB of
// video memory its default is 4,096. Source: docs/context-length.mdx in ollama/ollama.
const OllamaWindow = 64_000

// fact is something known about the models whose names match, or about every model of one host.
type fact struct {
	names   string // patterns for [path.Match], separated by spaces
	host    string
	context int64
	output  int64 // only Messages requires one
	dialect Dialect
	traits  func(*Traits)
}

// facts are applied in order, so a later one overrides an earlier one. A provider's list overrides
// the sizes. Sizes, and which models refuse an effort of "none", are from the model data of
// @earendil-works/pi-ai 1.11.0 unless another source is given.
var facts = []fact{
	{host: "api.openai.com", dialect: OpenAI},
	{host: "openrouter.ai", dialect: OpenRouter},
	{host: "openrouter.ai", names: "claude-*", traits: func(t *Traits) { t.CacheMarks = true }},

	// 32,000 tokens of output is the least that any Claude from 4 on allows.
	{names: "claude-*", context: 200_000},
	{names: "claude-[a-z]*", output: 32_000},
	{names: "claude-*-4?[6-9] claude-*-4?[6-9][^0-9]* claude-[a-z]*[a-z]-[5-9]*", context: 1_000_000, dialect: Thinker},
	// These return their notes between tool calls as thinking, which is empty unless a display is asked for.
	// Source: platform.claude.com/docs/en/build-with-claude/thinking/progress-updates/reference.
	{names: "claude-fable-* claude-mythos-5* claude-opus-5-[5-9]* claude-sonnet-5-[5-9]*", traits: func(t *Traits) { t.ShowThinking = true }},
	// Source: platform.claude.com/docs/en/models/sonnet-5-5/whats-new-sonnet-5-5.
	{names: "claude-sonnet-5-5*", traits: func(t *Traits) { t.Off = OffBetweenTools }},

	{names: "gpt-3* gpt-4* chatgpt-* *-chat-latest", traits: func(t *Traits) { t.NoReasoning = true }},
	{names: "gpt-4o*", context: 128_000},
	{names: "gpt-4.1*", context: 1_047_576},
	// On Chat Completions the newer of these refuse tools unless reasoning is off. Source: github.com/BerriAI/litellm/issues/34569.
	{names: "gpt-[5-9]*", context: 272_000, traits: func(t *Traits) { t.PrefersResponses, t.CompletionTokens = true, true }},
	// Source for the models before gpt-5.1: reasoning_effort in OpenAI's API reference.
	{names: "gpt-5 gpt-5-* o[134] o[134]-* gpt-*-astra* gpt-*-cyber gpt-6.[12]-sol* gpt-oss*", traits: func(t *Traits) { t.Off = OffAsLow }},
	{names: "gpt-5*-pro*", traits: func(t *Traits) { t.Off = OffUnsaid }},
	{names: "gpt-oss*", context: 131_072},

	{names: "gemini-2.5-* gemini-[3-9]* gemini-*-latest", context: 1_048_576},
	{names: "gemini-[3-9]*", traits: func(t *Traits) { t.Off = OffAsLow }},
	{names: "grok-4.[3-9]*", context: 500_000},
	{names: "grok-4.[5-9]*", traits: func(t *Traits) { t.Off = OffAsLow }},
	{names: "kimi-k2.[6-9]*", context: 262_144},
	{names: "kimi-k3*", context: 1_048_576},
	{names: "glm-5.[3-9]* minimax-m[3-9]* deepseek-v4* deepseek-flash*", context: 1_000_000},
	{names: "minimax-m2*", context: 204_800},

	// Sources: github.com/BerriAI/litellm/issues/28057, github.com/NousResearch/hermes-agent/issues/15228.
	{host: "api.deepseek.com", traits: func(t *Traits) { t.EchoReasoning, t.Off = true, OffAsThinking }},
	// Mistral's API checks both, and so do its models' chat templates on other servers.
	// Sources: github.com/avante-corp/avante.nvim/pull/2695, github.com/ml-explore/mlx-lm/issues/1375.
	{host: "api.mistral.ai", traits: mistral},
	{names: "*mistral* *ministral* *magistral* *devstral* *codestral* *mixtral*", traits: mistral},
}

func mistral(t *Traits) { t.AlternateRoles, t.ShortCallIDs = true, true }

// Known is what the facts say of one model at one host.
type Known struct {
	Context, Output int64
	// The dialect to use depends on the format.
	ChatDialect, MessagesDialect Dialect
	Traits                       Traits
}

// Lookup returns what is known of a model without asking its provider.
func Lookup(host, name string) Known {
	// Gateways put the maker before a model's name, and OpenAI marks one that was fine-tuned.
	name = strings.TrimPrefix(path.Base(strings.ToLower(name)), "ft:")
	if at := strings.Index(name, ".claude-"); at >= 0 {
		name = name[at+1:]
	}
	var known Known
	for _, f := range facts {
		if !f.covers(host, name) {
			continue
		}
		known.Context, known.Output = cmp.Or(f.context, known.Context), cmp.Or(f.output, known.Output)
		if f.dialect == Thinker {
			known.MessagesDialect = f.dialect
		} else {
			known.ChatDialect = cmp.Or(f.dialect, known.ChatDialect)
		}
		if f.traits != nil {
			f.traits(&known.Traits)
		}
	}
	return known
}

func (f fact) covers(host, name string) bool {
	if f.host != "" && f.host != host {
		return false
	}
	for pattern := range strings.FieldsSeq(f.names) {
		if matches, _ := path.Match(pattern, name); matches {
			return true
		}
	}
	return f.names == ""
}
