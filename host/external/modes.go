package external

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
)

// The task's mode governs only what an agent asks about, and left to itself an
// agent may ask about little. This file makes the well-known ones ask.

// counterparts lists, best first, the ids of agents' own modes that leave the decisions of a mode to taskhost.
func counterparts(mode event.Mode) []string {
	switch mode {
	case event.ModeReadOnly:
		return []string{"read-only", "plan"}
	case event.ModeAuto:
		return []string{"default", "workspace-write", "auto"}
	default:
		return []string{"default", "read-only"}
	}
}

// inMode makes opencode ask, which takes a variable. That overrides the
// person's own rules, so it covers only what a person will then be asked.
func (t target) inMode(mode event.Mode) target {
	const variable = "OPENCODE_PERMISSION"
	if strings.HasPrefix(filepath.Base(t.Command[0]), "opencode") && mode != event.ModeAuto && t.Env.Get(variable) == "" {
		rules := `{"bash":"ask","edit":"ask"}`
		if mode == event.ModeEdit {
			rules = `{"bash":"ask"}`
		}
		t.Env = t.Env.With(map[string]string{variable: rules})
	}
	return t
}

// matchMode sets the agent's own mode when the task's has changed. A choice
// made since, by the person or the agent, stands unless the task is read-only.
func (s *session) matchMode(ctx context.Context, options event.Options) error {
	setting, _ := s.setting(optionValue{category: categoryMode})
	readOnly, changed := options.Mode == event.ModeReadOnly, options.Mode != s.matched
	if !readOnly && (!changed || options.Agent[setting.ID] != "") {
		s.matched = options.Mode
		return nil
	}
	var offered []string
	for _, v := range setting.Values {
		offered = append(offered, v.Value)
	}
	wanted := slices.DeleteFunc(counterparts(options.Mode), func(id string) bool { return !slices.Contains(offered, id) })
	harmless := func(id string) bool { return slices.Contains(counterparts(event.ModeReadOnly), id) }
	if last := s.task.State().Last; !readOnly && last != nil && last.Options.Mode == event.ModeReadOnly && harmless(setting.Current) {
		// Agents list their ordinary mode first.
		wanted = append(wanted, slices.DeleteFunc(offered, harmless)...)
	}
	if len(wanted) > 0 {
		if err := s.set(ctx, optionValue{id: setting.ID, value: wanted[0]}); err != nil {
			return err
		}
	} else if readOnly && changed {
		s.emit(warning("%s has no read-only mode. What it asks to change is refused, but what it does without asking is up to it.", s.name))
	}
	s.matched = options.Mode
	return nil
}
