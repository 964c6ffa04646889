// Package config reads config.toml and decides where model requests go.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"taskhost/eventlog/event"
)

// Config is the content of config.toml. It is not changed after loading.
type Config struct {
	Model     string     `toml:"model"`
	Agent     string     `toml:"agent"` // the default engine, if not the built-in one
	Mode      event.Mode `toml:"mode"`
	Reasoning string     `toml:"reasoning"`
	Log       string     `toml:"log"`
	// OnLastDetach is "finish" or "cancel".
	OnLastDetach string   `toml:"on_last_detach"`
	Notify       []string `toml:"notify"`
	// PassEnv names provider keys that tools and MCP servers may see after all.
	PassEnv []string `toml:"pass_env"`

	Limits    Limits               `toml:"limits"`
	Providers map[string]Provider  `toml:"providers"`
	Models    map[string]Model     `toml:"models"` // by PROVIDER/MODEL
	Agents    map[string]Agent     `toml:"agents"`
	MCP       map[string]MCPServer `toml:"mcp"`
}

// Limits stop a run of the built-in engine that does not end by itself. Zero is the default.
type Limits struct {
	Steps  int   `toml:"steps"`
	Tokens int64 `toml:"tokens"`
}

// Model says what a provider's list does not.
type Model struct {
	Context int64 `toml:"context"`
	Output  int64 `toml:"output"`
	Price   Price `toml:"price"`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `toml:"input"`
	Output     float64 `toml:"output"`
	CacheRead  float64 `toml:"cache_read"`
	CacheWrite float64 `toml:"cache_write"`
}

// Agent says how to start an external ACP agent.
type Agent struct {
	Command   []string          `toml:"command"`
	Env       map[string]string `toml:"env"`
	Transport string            `toml:"transport"`
}

// MCPServer says how to reach an MCP server: by Command or by URL.
type MCPServer struct {
	Command []string          `toml:"command"`
	Env     map[string]string `toml:"env"`
	URL     string            `toml:"url"`
	Headers map[string]string `toml:"headers"`
}

// Load reads a config file. A missing file is an empty config.
func Load(path string) (*Config, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	} else if err != nil {
		return nil, err
	}
	var c Config
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&c)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("%s, line %d: unknown key %q", path, line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return nil, fmt.Errorf("%s, line %d: %s", path, line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &c, nil
}

func (c *Config) check() error {
	_, levelErr := c.LogLevel(nil)
	problems := []error{
		levelErr,
		oneOf("mode", c.Mode, event.Modes...),
		oneOf("reasoning", c.Reasoning, ReasoningLevels...),
		oneOf("on_last_detach", c.OnLastDetach, "finish", "cancel"),
	}
	for name, p := range c.Providers {
		problems = append(problems, p.check(name))
	}
	for name, a := range c.Agents {
		if name == event.EngineBuiltin || name == event.EngineShell {
			problems = append(problems, fmt.Errorf("agents.%s: that name is reserved", name))
		}
		problems = append(problems, oneOf("agents."+name+".transport", a.Transport, "stdio", "nsxpc"))
	}
	for name, s := range c.MCP {
		if (len(s.Command) == 0) == (s.URL == "") {
			problems = append(problems, fmt.Errorf("mcp.%s needs either a command or a url", name))
		}
	}
	return errors.Join(problems...)
}

// ReasoningLevels are the built-in engine's. "default" leaves it to the provider.
var ReasoningLevels = []string{"default", "off", "low", "medium", "high"}

// LogLevel returns the level of host.log: TASKHOST_LOG, or else the config's.
func (c *Config) LogLevel(env Env) (slog.Level, error) {
	var level slog.Level
	for _, name := range []string{c.Log, env.Get("TASKHOST_LOG")} {
		if name != "" && level.UnmarshalText([]byte(name)) != nil {
			return level, fmt.Errorf("the log level is %q; use debug, info, warn or error", name)
		}
	}
	return level, nil
}

func oneOf[T ~string](key string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; use one of %q", key, value, allowed)
}
