package acp

import (
	"reflect"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
	"taskhost/projections"
)

// compact is the command that the host runs for the built-in engine.
var compact = event.Command{Name: projections.CompactCommand, Description: "Summarize the conversation to make room", Hint: "what to keep (optional)"}

// refreshSettings fetches the providers' model lists, once and off the start-up path.
func (s *server) refreshSettings(h host) {
	s.refreshModels.Do(func() {
		s.spawn(func() {
			if _, err := call(h, wire.Settings, wire.SettingsRequest{Options: s.Options, Refresh: true}); err == nil {
				for _, t := range s.attached() {
					s.spawn(func() { t.syncSettings(h) })
				}
			}
		})
	})
}

// wake has an external agent say what it offers, so that a person can choose
// its model before their first prompt. That prompt reports any failure.
func (t *session) wake(h host) {
	if !t.runsBuiltin() {
		t.server.spawn(func() { _, _ = call(h, wire.Wake, wire.WakeRequest{Task: t.task}) })
	}
}

// syncSettings keeps the editor's pickers in step. If the host cannot say, they stay as they are.
func (t *session) syncSettings(h host) { _ = t.showSettings(h, nil) }

// showSettings shows what has changed in the settings, then answers r if there is one.
func (t *session) showSettings(h host, r *rpc.Request) error {
	t.configuring.Lock()
	defer t.configuring.Unlock()
	now, err := call(h, wire.Settings, wire.SettingsRequest{Task: t.task})
	if err != nil {
		return err
	}
	t.show(func() {
		before := t.settings
		if before == nil { // not set up yet
			return
		}
		t.remember(now.Settings)
		options := acpv1.FromSettings(now.Settings)
		if !reflect.DeepEqual(before, t.settings) {
			t.encoder.update(&acpv1.Options{Update: acpv1.OptionsUpdated, ConfigOptions: options})
		}
		if mode := setting(now.Settings, wire.SettingMode).Current; mode != setting(before, wire.SettingMode).Current {
			t.encoder.update(&acpv1.Mode{Update: acpv1.ModeUpdated, ModeID: mode})
		}
		t.showCommands(false)
		switch {
		case r == nil:
		case r.Method == acpv1.MethodSetOption:
			t.encoder.reply(r, acpv1.SetOptionResult{ConfigOptions: options}, nil)
		default:
			t.encoder.reply(r, nil, nil)
		}
	})
	return nil
}

func (t *session) remember(settings []event.Setting) {
	t.settings = append([]event.Setting{}, settings...)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.builtin = setting(settings, wire.SettingEngine).Current == event.EngineBuiltin
}

func (t *session) runsBuiltin() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.builtin
}

func setting(settings []event.Setting, id string) event.Setting {
	for _, s := range settings {
		if s.ID == id {
			return s
		}
	}
	return event.Setting{}
}

// showCommands shows the slash commands if they have changed, or if it is told to repeat them.
func (t *session) showCommands(always bool) {
	commands := t.view.state.Commands
	if t.runsBuiltin() && !slices.ContainsFunc(commands, func(c event.Command) bool { return c.Name == compact.Name }) {
		commands = append([]event.Command{compact}, commands...)
	}
	if always && len(commands) > 0 || !slices.Equal(commands, t.commands) {
		t.commands = commands
		t.encoder.update(acpv1.FromCommands(commands))
	}
}

// configure serves session/set_config_option and session/set_mode.
func (s *server) configure(r *rpc.Request) error {
	var req struct {
		acpv1.SetOptionRequest
		ModeID string `json:"modeId"`
	}
	if err := r.Decode(&req); err != nil {
		return err
	}
	if r.Method == acpv1.MethodSetMode {
		req.ConfigID, req.Value = wire.SettingMode, req.ModeID
	}
	options, err := optionsOf(req.ConfigID, req.Value)
	if err != nil {
		return err
	}
	t, err := s.open(req.SessionID)
	if err != nil {
		return err
	}
	t.inTurn(func(h host) error {
		err := t.ready(h)
		if err == nil {
			_, err = call(h, wire.Change, wire.ChangeRequest{Task: t.task, Options: options})
		}
		return err
	}, func(h host, err error) {
		if err == nil {
			err = t.showSettings(h, r)
		}
		if err != nil {
			reply(r, nil, err)
		} else if options.Engine != "" {
			t.wake(h)
		}
	})
	return nil
}

func optionsOf(id, value string) (o event.Options, err error) {
	switch own, external := strings.CutPrefix(id, wire.AgentSettingPrefix); {
	case external:
		o.Agent = map[string]string{own: value}
	case value == "":
		err = invalid("the value of %.80q is missing", id)
	case id == wire.SettingEngine:
		o.Engine = value
	case id == wire.SettingModel:
		o.Model = value
	case id == wire.SettingMode:
		o.Mode = event.Mode(value)
	case id == wire.SettingUnattended && (value == "true" || value == "false"):
		o.Unattended = new(value == "true")
	case id == wire.SettingReasoning:
		o.Reasoning = value
	default:
		err = invalid("there is no config option %.80q", id)
	}
	return o, err
}
