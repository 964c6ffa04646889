package provider

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/host/agent/model"
	"taskhost/host/config"
)

const (
	listTime     = 15 * time.Second
	maxListBytes = 32 << 20
)

// listed is an entry of a provider's list. Each has its own name for the sizes.
type listed struct {
	ID      string  `json:"id"`
	Created float64 `json:"created"`
	Owner   string  `json:"owned_by"`

	MaxInput      int64 `json:"max_input_tokens"`   // Anthropic
	ContextLength int64 `json:"context_length"`     // OpenRouter, Together
	ModelLength   int64 `json:"max_model_len"`      // vLLM
	Window        int64 `json:"context_window"`     // Groq
	MaxContext    int64 `json:"max_context_length"` // Mistral
	Meta          struct {
		Context int64 `json:"n_ctx"` // llama.cpp
	} `json:"meta"`

	MaxTokens     int64 `json:"max_tokens"`
	MaxCompletion int64 `json:"max_completion_tokens"`
	TopProvider   struct {
		MaxCompletion int64 `json:"max_completion_tokens"`
	} `json:"top_provider"`

	Capabilities jsontext.Value `json:"capabilities"`
}

// list asks a provider for its models, newest first where it gives dates.
func (c *Client) list(ctx context.Context, env config.Env, e config.Endpoint) ([]model.Info, error) {
	path := "/models"
	if e.Format == config.Messages {
		path += "?limit=1000"
	}
	text, err := c.get(ctx, env, e, path, nil)
	if err != nil {
		return nil, err
	}
	var page struct {
		Data []jsontext.Value `json:"data"`
	}
	var into any = &page
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		into = &page.Data
	}
	if err := model.Unmarshal(text, into); err != nil {
		return nil, fmt.Errorf("the list of models is malformed; check the provider's URL: %w", err)
	}
	entries := make([]listed, len(page.Data))
	for i, raw := range page.Data {
		if model.Unmarshal(raw, &entries[i]) != nil {
			// If a size has an unexpected type, the model is still listed, without its sizes.
			var named struct {
				ID string `json:"id"`
			}
			_ = model.Unmarshal(raw, &named)
			entries[i] = listed{ID: named.ID}
		}
	}
	slices.SortStableFunc(entries, func(a, b listed) int { return cmp.Compare(b.Created, a.Created) })
	var models []model.Info
	for _, l := range entries {
		if l.ID != "" && isChatModel(l.ID) {
			models = append(models, l.info())
		}
	}
	return models, nil
}

// get returns the whole response to a small request.
func (c *Client) get(ctx context.Context, env config.Env, e config.Endpoint, path string, body content) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTime, fmt.Errorf("no answer within %v", listTime))
	defer cancel()
	response, err := c.send(ctx, env, e, path, body)
	if err != nil {
		return nil, err
	}
	defer response.close()
	text, err := io.ReadAll(io.LimitReader(response, maxListBytes+1))
	if len(text) > maxListBytes {
		return nil, fmt.Errorf("the answer is over %d MiB", maxListBytes>>20)
	}
	return text, err
}

func (l listed) info() model.Info {
	info := model.Info{
		Name:    l.ID,
		Owner:   l.Owner,
		Context: cmp.Or(l.MaxInput, l.ContextLength, l.ModelLength, l.Window, l.MaxContext, l.Meta.Context),
		Output:  cmp.Or(l.MaxTokens, l.MaxCompletion, l.TopProvider.MaxCompletion),
	}
	var can struct {
		Thinking struct {
			Types map[string]struct {
				Supported bool `json:"supported"`
			} `json:"types"`
		} `json:"thinking"`
	}
	if model.Unmarshal(l.Capabilities, &can) == nil && can.Thinking.Types["adaptive"].Supported {
		info.Dialect = model.Thinker
		if can.Thinking.Types["disabled"].Supported {
			info.Dialect = model.Adaptive
		}
	}
	return info
}

// isChatModel is false for the models that providers list beside those that hold a conversation.
func isChatModel(name string) bool {
	return !model.ContainsAny(strings.ToLower(name), "embed", "rerank", "whisper", "tts-", "-tts", "dall-e", "gpt-image", "sora-",
		"moderation", "-transcribe", "-realtime", "-audio", "davinci-002", "babbage-002")
}

// preferred picks the newest general coding model of a known family, or else the first.
func preferred(models []model.Info) model.Info {
	sonnet := func(name string) bool { return strings.Contains(name, "claude-sonnet") && !strings.Contains(name, ":") }
	gpt := func(name string) bool {
		version, ok := strings.CutPrefix(strings.TrimSuffix(name, "-sol"), "gpt-")
		return ok && strings.Trim(version, "0123456789.") == ""
	}
	for _, suits := range []func(string) bool{sonnet, gpt} {
		if i := slices.IndexFunc(models, func(m model.Info) bool { return suits(m.Name) }); i >= 0 {
			return models[i]
		}
	}
	return models[0]
}

// complete fills in what the provider's list did not say, from what is known of the model and its host.
func complete(info model.Info, e config.Endpoint) model.Info {
	address, err := url.Parse(e.URL)
	if err != nil {
		return info // a request reports the bad URL
	}
	known := model.Lookup(address.Hostname(), info.Name)
	info.Traits = known.Traits
	info.Context, info.Server = cmp.Or(info.Context, known.Context), serverOf(info.Owner, address)
	if e.Format == config.Messages {
		info.Output, info.Dialect = cmp.Or(info.Output, known.Output), cmp.Or(info.Dialect, known.MessagesDialect)
	} else {
		info.Dialect = known.ChatDialect
	}
	return info
}
