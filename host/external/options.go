package external

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
)

// The categories of setting that have a meaning here.
const (
	categoryModel     = "model"
	categoryReasoning = "thought_level"
	categoryMode      = "mode"
)

// optionValue is a value that a person chose for one of the agent's settings.
// It names the setting by id, or by category if id is empty.
type optionValue struct{ category, id, value string }

// optionValues puts the model first, since the other settings depend on it.
func optionValues(o event.Options) []optionValue {
	values := []optionValue{{category: categoryModel, value: o.Model}, {category: categoryReasoning, value: o.Reasoning}}
	for _, id := range slices.Sorted(maps.Keys(o.Agent)) {
		values = append(values, optionValue{id: id, value: o.Agent[id]})
	}
	return slices.DeleteFunc(values, func(choice optionValue) bool { return choice.value == "" })
}

func (choice optionValue) options(value string) event.Options {
	switch choice.category {
	case categoryModel:
		return event.Options{Model: value}
	case categoryReasoning:
		return event.Options{Reasoning: value}
	}
	return event.Options{Agent: map[string]string{choice.id: value}}
}

func (choice optionValue) find(settings []event.Setting) int {
	return slices.IndexFunc(settings, func(s event.Setting) bool {
		return choice.id != "" && s.ID == choice.id || choice.id == "" && (s.Category == choice.category || s.ID == choice.category)
	})
}

// resolve returns the id of the setting's value that choice names, by id or else by display name.
func (choice optionValue) resolve(setting event.Setting) (string, bool) {
	i := slices.IndexFunc(setting.Values, func(v event.SettingValue) bool { return v.Value == choice.value })
	if i < 0 {
		i = slices.IndexFunc(setting.Values, func(v event.SettingValue) bool { return strings.EqualFold(v.Name, choice.value) })
	}
	if i < 0 {
		return choice.value, choice.value == setting.Current
	}
	return setting.Values[i].Value, true
}

func valuesOf(setting event.Setting) (values []string) {
	for _, v := range setting.Values {
		values = append(values, v.Value)
	}
	return values
}

func (s *session) setting(choice optionValue) (event.Setting, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := choice.find(s.settings); i >= 0 {
		return s.settings[i], true
	}
	return event.Setting{}, false
}

// set changes one of the agent's settings. It succeeds only if the agent acknowledges the value.
func (s *session) set(ctx context.Context, choice optionValue) error {
	setting, ok := s.setting(choice)
	if !ok {
		return wire.Errorf(wire.Unsupported, "%s has no option %.80q", s.name, choice.category+choice.id)
	}
	value, ok := choice.resolve(setting)
	if !ok {
		values := valuesOf(setting)
		return wire.Errorf(wire.Invalid, "%s has no %s %.80q; it offers %s", s.name, setting.ID, choice.value, strings.Join(values[:min(len(values), 30)], ", "))
	}
	if value == setting.Current {
		return nil
	}
	s.mu.Lock()
	method, request := acpv1.MethodSetOption, any(acpv1.SetOptionRequest{SessionID: s.id, ConfigID: setting.ID, Value: value})
	if s.oldModes && setting.ID == categoryMode {
		method, request = acpv1.MethodSetMode, acpv1.SetModeRequest{SessionID: s.id, ModeID: value}
	}
	s.changing = true
	s.mu.Unlock()
	_, err := call(ctx, s.connection, method, request, func(r acpv1.SetupResult) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.offered(r)
		if method == acpv1.MethodSetMode {
			s.modeBecame(value)
		}
	})
	s.locked(func() { s.changing = false })
	if now, _ := s.setting(choice); err == nil && now.Current != value {
		err = wire.Errorf(wire.AgentFailed, "%s kept its %s at %.80q", s.name, setting.ID, now.Current)
	}
	return err
}

// prepareOptions gives the agent the task's options before a prompt. If the
// agent refuses one, this run fails and the option goes back to the agent's own
// value, so that the next send works.
func (s *session) prepareOptions(ctx context.Context, turn *engine.Turn) error {
	for _, choice := range optionValues(turn.Options) {
		err := s.set(ctx, choice)
		if errors.Is(err, wire.Unsupported) && !slices.Contains(optionValues(turn.Message.Options), choice) {
			continue
		}
		if setting, ok := s.setting(choice); ok && err != nil && s.alive() && ctx.Err() == nil && !errors.Is(err, wire.AuthRequired) {
			s.emit(&event.TaskChanged{Options: choice.options(setting.Current), By: event.Actor{Client: event.ByAgent}})
		}
		if err != nil {
			return err
		}
	}
	return s.matchMode(ctx, turn.Options)
}

// offered takes in the settings that the agent reports.
func (s *session) offered(r acpv1.SetupResult) {
	if r.ConfigOptions == nil && r.Modes == nil {
		return
	}
	settings, mode := acpv1.Settings(r.ConfigOptions), optionValue{category: categoryMode}
	switch {
	case mode.find(settings) >= 0:
		s.oldModes = false
	case r.Modes != nil:
		settings, s.oldModes = append(settings, r.Modes.Setting()), true
	case s.oldModes:
		settings = append(settings, s.settings[mode.find(s.settings)])
	}
	s.replaceSettings(settings)
}

func (s *session) modeBecame(value string) {
	if i := (optionValue{category: categoryMode}).find(s.settings); i >= 0 {
		settings := slices.Clone(s.settings)
		settings[i].Current = value
		s.replaceSettings(settings)
	}
}

func (s *session) replaceSettings(settings []event.Setting) {
	s.settings = settings
	if !reflect.DeepEqual(settings, s.logged) {
		s.logged = settings
		s.emit(&event.AgentConfigured{Settings: settings})
	}
}

// followAgent logs a change that the agent made in mid-turn, such as leaving
// its plan mode. Otherwise the next turn would set the old value again.
func (s *session) followAgent() {
	if s.turn == nil || s.changing {
		return
	}
	for _, choice := range optionValues(s.task.State().Options) {
		if i := choice.find(s.settings); i >= 0 {
			if value, _ := choice.resolve(s.settings[i]); value != s.settings[i].Current {
				s.emit(&event.TaskChanged{Options: choice.options(s.settings[i].Current), By: event.Actor{Client: event.ByAgent}})
			}
		}
	}
}
