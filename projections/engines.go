package projections

import (
	"maps"
	"slices"

	"taskhost/eventlog/event"
)

// EngineState is what belongs to one engine. A task keeps it while another
// engine is chosen, so that coming back loses neither the options nor the session.
type EngineState struct {
	Options  event.Options         `json:"options,omitzero"`
	Agent    *event.AgentConnected `json:"agent,omitempty"`
	Settings []event.Setting       `json:"settings,omitempty"`
	Commands []event.Command       `json:"commands,omitempty"`
	Window   event.WindowMeasured  `json:"window,omitzero"`
}

// OptionsWith returns the options that the task would have after a change.
func (s *State) OptionsWith(change event.Options) event.Options {
	earlier, returning := s.OtherEngines[change.Engine]
	if !returning {
		return s.Options.With(change)
	}
	return s.Options.With(earlier.Options).With(change)
}

// Session returns the session that an external agent has for the task, or nil.
func (s *State) Session(engine string) *event.AgentConnected {
	agent := s.Agent
	if agent == nil || agent.Engine != engine {
		agent = s.OtherEngines[engine].Agent
	}
	if agent == nil || agent.Engine != engine || agent.Session == "" {
		return nil
	}
	return agent
}

// engines lists the engines that the task has had, the present one last.
func (s *State) engines() []string {
	return append(slices.Sorted(maps.Keys(s.OtherEngines)), s.Options.Engine)
}

// choose applies a change of options, which may be a change of engine.
func (f fold) choose(change event.Options) {
	before := f.Options
	f.Options = f.OptionsWith(change)
	if before.Engine == "" || before.Engine == f.Options.Engine {
		return
	}
	own := event.Options{Engine: before.Engine, Model: before.Model, Reasoning: before.Reasoning, Agent: before.Agent}
	others := map[string]EngineState{before.Engine: {own, f.Agent, f.Settings, f.Commands, f.Window}}
	maps.Copy(others, f.OtherEngines)
	next := others[f.Options.Engine]
	delete(others, f.Options.Engine)
	f.OtherEngines = others
	f.Agent, f.Settings, f.Commands, f.Window = next.Agent, next.Settings, next.Commands, next.Window
}

// forgetSessions makes every external agent start a new session with its next turn.
func (f fold) forgetSessions() {
	f.Agent = nil
	f.OtherEngines = maps.Clone(f.OtherEngines)
	for name, other := range f.OtherEngines {
		other.Agent, other.Window = nil, event.WindowMeasured{}
		f.OtherEngines[name] = other
	}
	f.Lingering = without(f.Lingering, func(l Lingering) bool { return l.Engine != "" })
}
