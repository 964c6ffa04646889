package host

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wire"
)

// resolve is [Host.resolve] for this sender. It waits for the login shell's
// PATH only if there is no answer without it.
func (s *sender) resolve(chosen event.Options, typ event.MessageType) (event.Options, error) {
	caller, err := s.callerNow()
	if err != nil {
		return chosen, err
	}
	resolved, err := s.host.resolve(caller, chosen, typ)
	if err == nil || s.login == nil {
		return resolved, err
	}
	s.login.Wait()
	caller.Env = s.login.Apply(s.env)
	return s.host.resolve(caller, chosen, typ)
}

// resolve fills in what was not chosen, or says why a message could not run.
func (h *Host) resolve(caller config.Caller, o event.Options, typ event.MessageType) (event.Options, error) {
	conf, envModel := caller.Config, caller.Env.Get("TASKHOST_MODEL")
	o.Mode = o.ModeOr(conf.Mode)
	if typ == event.MessageShell {
		return event.Options{Engine: event.EngineShell, Mode: o.Mode}, nil
	}
	endpoints := caller.Endpoints()
	switch {
	case o.Engine != "":
	case o.Model != "" || envModel != "":
		o.Engine = event.EngineBuiltin
	case conf.Agent != "":
		o.Engine = conf.Agent
	case conf.Model != "" || len(endpoints) > 0:
		o.Engine = event.EngineBuiltin
	default:
		agents := h.opts.External.Names(caller)
		if len(agents) != 1 {
			return o, nothingSetUp(h.config.Path, agents)
		}
		o.Engine = agents[0]
	}
	if isExternal(o.Engine) {
		if agents := h.opts.External.Names(caller); !slices.Contains(agents, o.Engine) {
			return o, wire.Errorf(wire.NotFound, "agent %.80q is not on PATH or in %s; `taskhost agents` lists them", o.Engine, h.config.Path)
		}
		return o, nil
	}

	o.Model, o.Reasoning = cmp.Or(o.Model, envModel, conf.Model), cmp.Or(o.Reasoning, conf.Reasoning)
	if o.Model == "" && len(endpoints) == 0 {
		return o, nothingSetUp(h.config.Path, nil)
	} else if o.Model == "" {
		o.Model = slices.Min(slices.Collect(maps.Keys(endpoints))) + "/"
	}
	provider, _, whole := strings.Cut(o.Model, "/")
	switch _, usable := endpoints[provider]; {
	case !whole || !slices.Contains(conf.ProviderNames(), provider):
		return o, wire.Errorf(wire.Invalid, "model %.200q does not start with a provider: write PROVIDER/MODEL, with one of %s",
			o.Model, strings.Join(conf.ProviderNames(), ", "))
	case !usable:
		return o, wire.Errorf(wire.AuthRequired, "model %s has no key: run `taskhost login %s`%s", o.Model, provider, orSet(conf.KeyVariable(provider)))
	case o.Reasoning != "" && !slices.Contains(config.ReasoningLevels, o.Reasoning):
		return o, wire.Errorf(wire.Invalid, "the reasoning level is %.40q; use one of %q", o.Reasoning, config.ReasoningLevels)
	}
	return o, nil
}

func orSet(variable string) string {
	if variable == "" {
		return ""
	}
	return ", or set " + variable
}

func nothingSetUp(configFile string, agents []string) error {
	if len(agents) > 1 {
		return wire.Errorf(wire.AuthRequired, "no model is set up, and there are several agents: pass --agent with one of %s, or set agent in %s, or run `taskhost login`",
			strings.Join(agents, ", "), configFile)
	}
	return wire.Errorf(wire.AuthRequired, "no model or agent is set up: run `taskhost login`, set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENAI_BASE_URL, "+
		"or install an ACP agent such as claude-agent-acp")
}
