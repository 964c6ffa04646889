package follow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// settingOf returns the id of the setting that a command sets, or "none".
func settingOf(command string) string {
	return cmp.Or(map[string]string{
		"model": wire.SettingModel, "mode": wire.SettingMode, "agent": wire.SettingEngine, "reasoning": wire.SettingReasoning,
	}[command], "none")
}

// fieldsOf maps the ids of settings to the options that they set.
func fieldsOf(o *event.Options) map[string]*string {
	return map[string]*string{
		wire.SettingEngine: &o.Engine, wire.SettingModel: &o.Model,
		wire.SettingMode: (*string)(&o.Mode), wire.SettingReasoning: &o.Reasoning,
	}
}

// options returns what the next run would use.
func (c *conversation) options() event.Options {
	var defaults event.Options
	for id, value := range fieldsOf(&defaults) {
		*value = c.setting(id).Current
	}
	return defaults.With(c.state.Options).With(c.chosen)
}

func (c *conversation) setting(id string) event.Setting {
	for _, s := range c.settings {
		if s.ID == id || s.Category == id && id != wire.SettingMode { // an external agent's own model or level
			return s
		}
	}
	return event.Setting{}
}

func (c *conversation) loadSettings(refresh bool, then func(problem string)) {
	request(c.display, func() func() (wire.SettingsResult, error) { // A request ahead of this one may create the task.
		return calling(c.display, wire.Settings, wire.SettingsRequest{Task: c.state.Task, Options: c.chosen, Refresh: refresh})
	}, orComplain(c.display, func(result wire.SettingsResult) {
		c.settings = result.Settings
		then(result.Problem)
	}))
}

// choose sets an option, letting the person pick the value if none is given.
func (c *conversation) choose(id, value string) {
	set := func(value string) {
		var options event.Options
		*fieldsOf(&options)[id] = value
		c.change(wire.ChangeRequest{Options: options})
	}
	switch {
	case id == wire.SettingMode && value != "" && !slices.Contains(event.Modes, event.Mode(value)):
		c.complain(fmt.Errorf("the mode is one of %q", event.Modes))
	case value != "":
		set(value)
	default:
		c.loadSettings(id == wire.SettingModel, func(problem string) {
			s := c.setting(id)
			if len(s.Values) == 0 {
				c.complain(errors.New(cmp.Or(problem, "there is nothing to choose from")))
				return
			}
			c.pick(s.Name, "chooses", c.valueItems(s, ""), set)
			c.picker.Select(s.Current)
		})
	}
}

func (c *conversation) switchUnattended(string) {
	c.change(wire.ChangeRequest{Options: event.Options{Unattended: new(!c.options().IsUnattended())}})
}

// nextMode returns the mode that Shift-Tab switches to. A mode applies at once, so the cycle leaves out auto.
func nextMode(mode event.Mode) event.Options {
	next := map[event.Mode]event.Mode{event.ModeAsk: event.ModeEdit, event.ModeEdit: event.ModeReadOnly}[mode]
	return event.Options{Mode: cmp.Or(next, event.ModeAsk)}
}

// permissions lists the project's standing permissions, and revokes the one that is picked.
func (c *conversation) permissions(string) {
	call(c.display, wire.Grants, wire.GrantsRequest{Project: c.project()}, func(list wire.GrantList) {
		if len(list.Grants) == 0 {
			c.sayf(`This project has no standing permissions. They come from answering "always".`)
			return
		}
		var items []term.Item
		for _, grant := range list.Grants {
			items = append(items, choice(grant.ID, grant.Text))
		}
		c.pick("Standing permissions in "+term.Path(c.project()), "revokes it", items, func(id string) {
			c.after(func() error { return c.revoke(id) })
			c.permissions("")
		})
	})
}

// revoke joins the host for one request, since the conversation's client may not administer.
func (c *conversation) revoke(id string) error {
	admin, err := c.administer(c.ctx)
	if err != nil {
		return err
	}
	defer admin.Close()
	_, err = client.Call(c.ctx, admin, wire.Revoke, wire.RevokeRequest{IDs: []string{id}})
	return err
}
