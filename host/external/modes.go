package external

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// The task's mode governs only what an agent asks about, and left to itself an
// agent may ask about little. This file makes the well-known ones ask.

// copilotModes starts each of Copilot's mode ids.
const copilotModes = "https://agentclientprotocol.com/protocol/session-modes#"

// counterparts lists, best first, the ids of agents' own modes that leave the decisions of a mode to taskhost.
func counterparts(mode event.Mode) []string {
	switch mode {
	case event.ModeReadOnly:
		return []string{"read-only", "plan", copilotModes + "plan", "approve"}
	case event.ModeAuto:
		return []string{"default", "workspace-write", "auto", copilotModes + "agent"}
	default:
		return []string{"default", "read-only", "approve", copilotModes + "agent"}
	}
}

const opencodeVariable = "OPENCODE_PERMISSION"

func (t target) isOpencode() bool { return strings.HasPrefix(filepath.Base(t.Command[0]), "opencode") }

// inMode sets the variable that makes opencode ask. The variable overrides the person's
// own rules, so it names only the actions that taskhost will then put to a person.
func (t target) inMode(mode event.Mode) target {
	if t.isOpencode() && mode != event.ModeAuto && t.Env.Get(opencodeVariable) == "" {
		rules := `{"bash":"ask","edit":"ask"}`
		if mode == event.ModeEdit {
			rules = `{"bash":"ask"}`
		}
		t.Env = t.Env.With(map[string]string{opencodeVariable: rules})
	}
	return t
}

// asks reports whether the agent is known to leave the decisions of a mode to taskhost, as it is set now.
func (s *session) asks(mode event.Mode) bool {
	setting, _ := s.setting(optionValue{category: categoryMode})
	return s.isOpencode() || slices.Contains(counterparts(mode), setting.Current)
}

// matchMode sets the agent's own mode when the task's has changed. A choice
// made since, by the person or the agent, stands unless the task is read-only.
func (s *session) matchMode(ctx context.Context, options event.Options) error {
	setting, _ := s.setting(optionValue{category: categoryMode})
	offered := valuesOf(setting)
	onOffer := func(ids ...string) []string {
		return slices.DeleteFunc(ids, func(id string) bool { return !slices.Contains(offered, id) })
	}
	// Codex's own sandbox cannot start inside ours, and in its other modes every command would fail.
	if full := onOffer("full-access", "agent-full-access"); len(full) > 0 && s.confinement != unconfined {
		err := s.set(ctx, optionValue{id: setting.ID, value: full[0]})
		if isRefusal(err) && !errors.Is(err, wire.AuthRequired) {
			return nil // Zed's adapter takes the mode, and then fails to mark the project as trusted in its settings
		}
		return err
	}
	readOnly, changed := options.Mode == event.ModeReadOnly, options.Mode != s.matched
	if !readOnly && (!changed || options.Agent[setting.ID] != "") {
		s.matched = options.Mode
		return nil
	}
	wanted := onOffer(counterparts(options.Mode)...)
	harmless := func(id string) bool { return slices.Contains(counterparts(event.ModeReadOnly), id) }
	if last := s.task.State().Last; !readOnly && last != nil && last.Options.Mode == event.ModeReadOnly && harmless(setting.Current) {
		// The task has left read-only, so the agent must too. Agents list their ordinary mode first.
		wanted = append(wanted, slices.DeleteFunc(offered, harmless)...)
	}
	if len(wanted) > 0 {
		if err := s.set(ctx, optionValue{id: setting.ID, value: wanted[0]}); err != nil {
			return err
		}
	}
	if options.Mode != event.ModeAuto && s.fresh && !needsSandbox(options.Mode, options.IsUnattended()) && !s.asks(options.Mode) {
		advice := ""
		if obstacle(s.transport) == "" {
			advice = " With --unattended it runs in the sandbox."
		}
		s.emit(warning("%s has no mode that is known to make it ask first, so it may change files and run commands without a question.%s", s.name, advice))
	}
	s.matched = options.Mode
	return nil
}
