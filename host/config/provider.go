package config

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Format is the API that a provider speaks.
type Format string

// The formats.
const (
	Chat      Format = "chat" // OpenAI-compatible Chat Completions
	Responses Format = "responses"
	Messages  Format = "anthropic"
)

// Provider is a named model server in the config.
type Provider struct {
	Format Format `toml:"format"`
	URL    string `toml:"url"`
	// KeyEnv names the variable that holds the key for URL. Without it the key comes from login.
	KeyEnv  string            `toml:"key_env"`
	Headers map[string]string `toml:"headers"`
	// StallSeconds is how long a reply may be silent. Zero is the default.
	StallSeconds uint32 `toml:"stall_seconds"`
}

// Credential is a key stored by login, with the URL that it was checked against.
type Credential struct {
	Key string `json:"key"`
	URL string `json:"url"`
}

// Endpoint is a provider as one client reaches it.
type Endpoint struct {
	Provider string
	Format   Format
	URL      string
	Key      string
	Headers  map[string]string
	Stall    time.Duration
	// Bearer sends the key as a bearer token, where the format would send it otherwise.
	Bearer bool
	// AnyFormat says that nobody chose Format, so a model that needs Responses may be sent that.
	AnyFormat bool
}

type knownProvider struct {
	format              Format
	url, keyEnv, urlEnv string
	tokenEnv            string // holds a bearer token, which serves if there is no key
}

var knownProviders = map[string]knownProvider{
	"anthropic": {Messages, "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"},
	"openai":    {Responses, "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL", ""},
}

func (p Provider) check(name string) error {
	if _, known := knownProviders[name]; strings.Contains(name, "/") || !known && p.URL == "" {
		return fmt.Errorf("providers.%s needs a url, and a name without a slash", name)
	}
	if err := CheckURL(p.URL); p.URL != "" && err != nil {
		return fmt.Errorf("providers.%s.url: %w", name, err)
	}
	// The error leaves the value out, since a value that is not a variable's name is most likely the key itself.
	if strings.ContainsAny(p.KeyEnv, "-$%= ") {
		return fmt.Errorf("providers.%s.key_env must be a variable's bare name, such as MY_API_KEY; to store a key, run `taskhost login %[1]s`", name)
	}
	return oneOf("providers."+name+".format", p.Format, Chat, Responses, Messages)
}

// CheckURL reports why a provider's base URL is unusable.
func CheckURL(base string) error {
	if u, err := url.Parse(base); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%q is not an http or https URL", base)
	}
	return nil
}

// ProviderNames lists the known and the configured providers, sorted.
func (c *Config) ProviderNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(knownProviders)), maps.Keys(c.Providers))
	slices.Sort(names)
	return slices.Compact(names)
}

// Endpoints returns the providers that a client can use, by name.
func (c *Config) Endpoints(env Env, stored map[string]Credential) map[string]Endpoint {
	usable := map[string]Endpoint{}
	for _, name := range c.ProviderNames() {
		if e, ok := c.endpoint(name, env, stored[name]); ok {
			usable[name] = e
		}
	}
	return usable
}

// endpoint takes a key and its URL from one source: the environment, else the
// config with the variable that it names, else what login stored.
func (c *Config) endpoint(name string, env Env, stored Credential) (Endpoint, bool) {
	known, p := knownProviders[name], c.Providers[name]
	key, base := cmp.Or(env.Get(known.keyEnv), env.Get(known.tokenEnv)), env.Get(known.urlEnv)
	switch {
	case known.url != "" && (base != "" || key != "" && p.URL == ""):
		e := p.at(name, base, key)
		e.Bearer = key != "" && env.Get(known.keyEnv) == ""
		if p.URL != "" && strings.TrimRight(p.URL, "/") != e.URL {
			e.Headers = nil // They may hold a secret, and were written for another server.
		}
		return e, true
	case p.KeyEnv != "" && env.Get(p.KeyEnv) != "":
		return p.at(name, p.URL, env.Get(p.KeyEnv)), true
	case stored.Key != "" && (p.URL == "" || strings.TrimRight(p.URL, "/") == stored.URL):
		return p.at(name, stored.URL, stored.Key), true
	}
	return p.at(name, p.URL, ""), p.URL != "" && p.KeyEnv == ""
}

// EndpointFor returns where a key given to login goes: to base, or else to the provider's own URL.
func (c *Config) EndpointFor(name, base, key string) Endpoint {
	p := c.Providers[name]
	return p.at(name, cmp.Or(base, p.URL), key)
}

func (p Provider) at(name, base, key string) Endpoint {
	known := knownProviders[name]
	base = strings.TrimRight(cmp.Or(base, known.url), "/")
	if known.format == Responses && base != known.url {
		known.format = Chat
	}
	format := cmp.Or(p.Format, known.format, Chat)
	return Endpoint{
		Provider: name, Format: format, AnyFormat: p.Format == "" && format == Chat,
		URL: base, Key: strings.TrimSpace(key), Headers: p.Headers, Stall: time.Duration(p.StallSeconds) * time.Second,
	}
}

// KeyVariable names the environment variable that can hold a provider's key, if one can.
func (c *Config) KeyVariable(provider string) string {
	return cmp.Or(c.Providers[provider].KeyEnv, knownProviders[provider].keyEnv)
}

// KeyVariables names the environment variables that hold provider keys.
func (c *Config) KeyVariables() []string {
	var names []string
	for _, name := range c.ProviderNames() {
		names = append(names, knownProviders[name].keyEnv, knownProviders[name].tokenEnv, c.Providers[name].KeyEnv)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Caller is what a run takes from the client that sent its message.
type Caller struct {
	Env         Env
	Config      *Config
	Credentials map[string]Credential // the account's stored keys, by provider
	// DataDir and ConfigDir are the profile's folders. Tools keep grants in the first, and out of both.
	DataDir, ConfigDir string
}

// Endpoints returns the providers that the caller can use, by name.
func (c Caller) Endpoints() map[string]Endpoint { return c.Config.Endpoints(c.Env, c.Credentials) }

// ToolEnv returns the environment for tools and MCP servers, which lacks the provider keys and never prompts.
func (c Caller) ToolEnv() Env {
	return c.Env.Without(slices.DeleteFunc(c.Config.KeyVariables(), func(name string) bool {
		return slices.Contains(c.Config.PassEnv, name)
	})...).withoutPrompts()
}
