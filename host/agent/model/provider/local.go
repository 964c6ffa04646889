package provider

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"taskhost/host/agent/model"
	"taskhost/host/config"
)

// loadTime bounds the wait for Ollama to load a model into memory.
const loadTime = 5 * time.Minute

// Setup is how a local server has been set up to serve a model. Such servers drop
// what a model cannot take without a word, so it has to be asked for.
type Setup struct {
	Context           int64 // the real window, or 0 if the server did not say
	NoTools, NoImages bool
	// Warning is for the person, and may be empty.
	Warning string
}

// Inspect asks a local server how it serves a model.
func (c *Client) Inspect(ctx context.Context, env config.Env, e config.Endpoint, info model.Info) (Setup, error) {
	// These servers' own APIs lie beside /v1.
	e.Format, e.URL = config.Chat, strings.TrimSuffix(e.URL, "/v1")
	if info.Server == model.Ollama {
		return c.inspectOllama(ctx, env, e, info.Name)
	}
	var props struct {
		Template   map[string]bool `json:"chat_template_caps"`
		Modalities map[string]bool `json:"modalities"`
		Settings   struct {
			Context int64 `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if err := c.getJSON(ctx, env, e, "/props", &props); err != nil {
		return Setup{}, err
	}
	lacks := func(abilities map[string]bool, name string) bool {
		has, stated := abilities[name]
		return stated && !has
	}
	setup := Setup{
		Context:  props.Settings.Context,
		NoTools:  lacks(props.Template, "supports_tools") && lacks(props.Template, "supports_tool_calls"),
		NoImages: lacks(props.Modalities, "vision"),
	}
	if setup.NoTools {
		setup.Warning = model.NoToolsNotice + " Start llama-server with a chat template that has tools."
	}
	return setup, nil
}

// inspectOllama has the model loaded, since only then is its window decided. A request with no prompt does that and no more.
func (c *Client) inspectOllama(ctx context.Context, env config.Env, e config.Endpoint, name string) (Setup, error) {
	load, _ := model.Marshal(map[string]any{"model": name, "stream": false}) // These always encode.
	loading, cancel := context.WithTimeout(ctx, loadTime)
	defer cancel()
	if response, err := c.send(loading, env, e, "/api/generate", literal(load)); err == nil {
		response.close()
	}
	var running struct {
		Models []struct {
			Name    string `json:"name"`
			Context int64  `json:"context_length"`
		} `json:"models"`
	}
	if err := c.getJSON(ctx, env, e, "/api/ps", &running); err != nil {
		return Setup{}, err
	}
	var setup Setup
	for _, m := range running.Models {
		if strings.EqualFold(m.Name, name) || strings.EqualFold(m.Name, name+":latest") {
			setup.Context = m.Context
		}
	}
	if setup.Context > 0 && setup.Context < model.OllamaWindow {
		setup.Warning = fmt.Sprintf("Ollama gives %s a window of only %d tokens, and silently drops whatever does not fit. "+
			"If the model allows more, start Ollama with OLLAMA_CONTEXT_LENGTH=%d.", name, setup.Context, model.OllamaWindow)
	}
	return setup, nil
}

// getJSON decodes what a server says of itself. A server that answers but does not say is no error, and leaves into as it is.
func (c *Client) getJSON(ctx context.Context, env config.Env, e config.Endpoint, path string, into any) error {
	text, err := c.get(ctx, env, e, path, nil)
	if failure, ok := errors.AsType[*model.Error](err); ok && failure.Fault == model.Refused {
		return err
	}
	_ = model.Unmarshal(text, into)
	return ctx.Err()
}

// serverOf recognises a local server by the owner that its list gives a model, or by Ollama's usual port.
func serverOf(owner string, address *url.URL) model.Server {
	switch {
	case owner == "llamacpp":
		return model.LlamaCpp
	case owner == "library" || address.Port() == "11434":
		return model.Ollama
	}
	return ""
}
