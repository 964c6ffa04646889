package model

// Providers share no error codes, so errors are told apart by their wording. Every phrase is in
// lower case, and is looked for in an error's codes and message. Unless another source is given,
// the wordings are those collected in utils/overflow.js and utils/retry.js of @earendil-works/pi-ai 1.11.0.
// Where only a provider is named, the source is its errors as public bug reports and test suites quote them.
var (
	// Anthropic, OpenAI and Google.
	badKeyPhrases = []string{"authentication_error", "invalid_api_key", "api key not valid"}

	// Waiting does not help with these, although they may come with the status 429. billing_error is from Anthropic's SDK.
	unpaidPhrases = []string{"insufficient_quota", "billing_error", "out of budget", "available balance", "monthly usage limit reached"}

	busyPhrases = []string{
		"overloaded", "rate_limit", "rate limit", "too many requests", "throttling", "server_busy", "currently busy",
		"high demand", "at capacity", "temporarily unavailable",
	}

	// These mark a passing fault when they come inside a stream, where there is no status.
	glitchPhrases = []string{
		"server_error", "server error", "api_error", "internal error", "timeout", "timed out", "upstream",
		"connection", "provider returned error", "schema_enforcement_failed",
	}

	// "context limit" is Anthropic's, and "maximum model length" is vLLM's.
	overflowPhrases = []string{
		"context_length_exceeded", "exceed_context_size", "model_context_window_exceeded", "request_too_large",
		"context length", "context window", "context size", "context limit", "prompt is too long", "prompt too long",
		"prompt exceeds max length", "input is too long", "maximum prompt length", "maximum model length", "model token limit",
		"input token count", "prompt token count", "reduce the length", "maximum allowed input length",
		"range of input length should be", "decoded body exceeds",
	}

	// windowLeads come just before the size of the window in an overflow. "context length is only" is vLLM's.
	windowLeads = []string{
		"maximum context length is ", "maximum context length of ", "context length (", "context length is only ",
		"context size (", "context size is ", "tokens > ", "maximum prompt length is ", "maximum model length of ",
		"token limit: ", "tokens allowed (", "allowed input length of ", "input length should be [1, ",
		"exceeds the limit of ", "too large for model with ", "(tpm): limit ",
	}

	imagePhrases = []string{"image", "multimodal", "multi-modal", "mmproj"}

	// These mark a refusal of the tools in a request. The leads come just before the index
	// of the tool at fault (Google, OpenAI, Anthropic), or before how many tools there may be (OpenAI, Groq).
	// "schema conversion" is llama-server's.
	toolPhrases    = []string{"schema for", "schema conversion", "input_schema", "function_declarations", "invalid_function_parameters", "tools[", ".custom.", "'tools"}
	toolIndexLeads = []string{"function_declarations[", "tools[", "tools."}
	toolLimitLeads = []string{"maximum length ", "maximum number of items is "}

	// waitLeads come just before the time to wait. In order, they are the words of OpenAI, Moonshot,
	// Azure, Google, GitHub Models, Google again, and ChatGPT's subscriptions.
	waitLeads = []string{"try again in ", "try again after ", "retry after ", "retry in ", "please wait ", `"retrydelay":`, `"resets_in_seconds":`}
)

// overRateLimit is how OpenAI says, with the status 429, that one request is above the tokens
// allowed in a minute. No wait makes it fit. Source: github.com/vanna-ai/vanna-flask/issues/11.
const overRateLimit = "request too large"

// Remedy is a change of [Traits] that gets a refused request accepted.
type Remedy struct {
	// Apply changes nothing if the remedy is in force already.
	Apply func(*Traits)
	// Notice tells the person what they lose by it. It is empty if they lose nothing.
	Notice string
	// ThisRun says that the cause lies in the conversation and not in the model, so the next run tries without the remedy.
	ThisRun bool

	phrases []string
	suits   func(*Params) bool // nil suits every request
}

// remedies are tried in order. They cover the models and servers that the facts do not.
var remedies = []Remedy{
	// Source: github.com/BerriAI/litellm/issues/34569.
	{phrases: []string{"/v1/responses"}, Apply: func(t *Traits) { t.PrefersResponses = true }},
	{
		phrases: []string{"function tools with reasoning_effort"},
		Apply:   func(t *Traits) { t.ToolsWithoutReasoning = true },
		Notice:  "Reasoning is off, because over Chat Completions this model takes tools only without it.",
	},
	// OpenAI's answer to max_tokens.
	{phrases: []string{"max_completion_tokens"}, Apply: func(t *Traits) { t.CompletionTokens = true }},

	// Sources: as for Mistral and DeepSeek in the facts, and github.com/charmbracelet/crush/issues/279.
	{phrases: []string{"after role 'tool'", "roles must alternate"}, Apply: func(t *Traits) { t.AlternateRoles = true }},
	{phrases: []string{"with a length of 9"}, Apply: func(t *Traits) { t.ShortCallIDs = true }},
	{phrases: []string{"must be passed back", "reasoning_content is missing"}, Apply: func(t *Traits) { t.EchoReasoning = true }},
	// Anthropic's and OpenAI's words for reasoning that was signed for another account or conversation.
	{
		phrases: []string{"`signature` in `thinking`", "invalid_encrypted_content"},
		Apply:   func(t *Traits) { t.NoCarry = true },
		Notice:  "The provider would not take the model's earlier reasoning back, so this run goes on without it.",
		ThisRun: true,
	},

	{
		phrases: reasoningPhrases,
		suits:   func(p *Params) bool { return p.Effort() == "none" },
		Apply:   func(t *Traits) { t.Off = OffAsLow },
		Notice:  "This model's reasoning cannot be turned off, so it is set to low.",
	},
	{
		phrases: reasoningPhrases,
		Apply:   func(t *Traits) { t.NoReasoning = true },
		Notice:  "This model does not take that reasoning level, so the level is left to the provider.",
	},

	// Sources: github.com/HKUDS/OpenHarness/issues/225 (OpenRouter), github.com/1jehuang/jcode/issues/755 (DeepSeek), llama-server and vLLM.
	{
		phrases: []string{"support image", "image input is not supported", "variant `image_url`", "not a multimodal"},
		Apply:   func(t *Traits) { t.NoImages = true },
		Notice:  "This model does not read images, so they are left out of its requests.",
	},
	// Source: Ollama 0.24.
	{
		phrases: []string{"does not support tools"},
		Apply:   func(t *Traits) { t.NoTools = true },
		Notice:  NoToolsNotice,
	},
}

// reasoningPhrases are, in order, those of OpenAI's two formats, OpenRouter, Anthropic and Ollama.
var reasoningPhrases = []string{"reasoning_effort", "reasoning.effort", "reasoning is mandatory", "thinking.type", "support thinking"}

// NoToolsNotice warns of a model that is offered no tools.
const NoToolsNotice = "As it is served, this model cannot call tools. It can talk, but it cannot read, edit or run anything."
