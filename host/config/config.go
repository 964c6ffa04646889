// Package config reads config.toml and decides where model requests go.
package config

import (
	"fmt"
	"log/slog"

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
	Sandbox   Sandbox              `toml:"sandbox"`
	Providers map[string]Provider  `toml:"providers"`
	Models    map[string]Model     `toml:"models"`   // by PROVIDER/MODEL
	Projects  map[string]Project   `toml:"projects"` // by path
	Hosts     map[string]Host      `toml:"hosts"`
	Agents    map[string]Agent     `toml:"agents"`
	MCP       map[string]MCPServer `toml:"mcp"`
}

// Limits stop a run of the built-in engine that does not end by itself. Zero is the default.
type Limits struct {
	Steps  int   `toml:"steps"`
	Tokens int64 `toml:"tokens"`
	// WaitMinutes is how long a run waits for a provider that is overloaded or out of reach.
	WaitMinutes uint16 `toml:"wait_minutes"`
}

// Sandbox adds to what sandboxed commands can write, and to what they cannot read.
// A path may start with "~/", and a relative one starts in the task's folder.
type Sandbox struct {
	Writable []string `toml:"writable"`
	Hidden   []string `toml:"hidden"`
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

// ComputerServer names the MCP server behind computer use. It runs only for a task that turns that on.
const ComputerServer = "computer"

// Computer returns the server for computer use: the config's, or else cua-driver.
func (c *Config) Computer() MCPServer {
	if server, configured := c.MCP[ComputerServer]; configured {
		return server
	}
	return MCPServer{Command: []string{"cua-driver", "mcp"}}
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
