package external

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/external/trace"
	"taskhost/host/external/transport"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wire"
)

// Engine runs whichever external agent a turn names.
type Engine struct {
	// Build is the version that agents are told.
	Build string
}

// Open implements [engine.Engine].
func (e *Engine) Open(task engine.Task) engine.Worker {
	w := &worker{engine: e, task: task, busy: make(chan struct{}, 1), trace: new(trace.Recorder)}
	w.life, w.end = context.WithCancel(context.Background())
	return w
}

// wellKnown returns the commands of the agents that need no config.
func wellKnown() map[string][]string {
	return map[string][]string{
		"claude":   {"claude-agent-acp"},
		"codex":    {"codex-acp"},
		"copilot":  {"copilot", "--acp"},
		"cursor":   {"cursor-agent", "acp"},
		"gemini":   {"gemini", "--acp"},
		"goose":    {"goose", "acp"},
		"kimi":     {"kimi", "acp"},
		"opencode": {"opencode", "acp"},
		"pi":       {"pi-acp"},
		"qwen":     {"qwen", "--acp"},
	}
}

// Names lists the configured agents and the well-known ones on the caller's PATH, sorted.
func (e *Engine) Names(caller config.Caller) []string {
	names := slices.Collect(maps.Keys(caller.Config.Agents))
	for name, command := range wellKnown() {
		if _, err := proc.LookPath(command[0], "", caller.Env); err == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// List describes the agents that [Engine.Names] gives.
func (e *Engine) List(caller config.Caller, folder string) []wire.AgentInfo {
	agents := []wire.AgentInfo{}
	for _, name := range e.Names(caller) {
		configured, ok := caller.Config.Agents[name]
		t, err := e.target(caller, name, "", folder)
		info := wire.AgentInfo{Name: name, Command: t.Command, Transport: configured.Transport, Configured: ok}
		if err != nil {
			info.Problem = err.Error()
		}
		agents = append(agents, info)
	}
	return agents
}

// Profile names the protocol and the transport of a run. required is the transport that its message insists on, or "".
func (e *Engine) Profile(caller config.Caller, agent, required string) string {
	return profilePrefix + transportOf(caller, agent, required)
}

const profilePrefix = "acp-v1-"

func transportOf(caller config.Caller, agent, required string) string {
	return cmp.Or(required, caller.Config.Agents[agent].Transport, wire.TransportStdio)
}

// target is an agent as one caller starts it.
type target struct {
	name, transport string
	transport.Launch
	confinement confinement
}

func (e *Engine) target(caller config.Caller, name, required, folder string) (target, error) {
	agent, configured := caller.Config.Agents[name]
	if len(agent.Command) == 0 {
		agent.Command = wellKnown()[name]
	}
	t := target{name: name, transport: transportOf(caller, name, required), Launch: transport.Launch{
		Command: agent.Command, Folder: folder, Env: caller.Env.With(agent.Env),
	}}
	switch {
	case len(t.Command) == 0 && configured:
		return t, wire.Errorf(wire.Invalid, "agents.%s in config.toml needs a command", name)
	case len(t.Command) == 0:
		return t, wire.Errorf(wire.NotFound, "there is no agent %.80q; list them with `taskhost agents`", name)
	}
	if _, err := proc.LookPath(t.Command[0], folder, t.Env); err != nil {
		return t, wire.Errorf(wire.NotFound, "%s cannot start: %v; install it, or set agents.%s.command in config.toml", name, err, name)
	}
	return t, nil
}

// sameProcess reports whether an agent started as t may stand in for one
// started as u. The variables that only tell one shell window from another
// are no reason to start again.
func (t target) sameProcess(u target) bool {
	essential := func(env config.Env) []string {
		env = env.Without("_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "TMUX_PANE", "GPG_TTY", "SSH_TTY",
			"TERM_SESSION_ID", "ITERM_SESSION_ID", "WT_SESSION", "KITTY_WINDOW_ID", "WEZTERM_PANE", "GNOME_TERMINAL_SCREEN")
		slices.Sort(env)
		return env
	}
	return t.name == u.name && t.transport == u.transport && t.confinement == u.confinement &&
		slices.Equal(t.Command, u.Command) && slices.Equal(essential(t.Env), essential(u.Env))
}
