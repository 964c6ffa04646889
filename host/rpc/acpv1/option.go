package acpv1

import (
	"cmp"

	"taskhost/eventlog/event"
)

// ConfigOption is a session's setting. Only those of type "select" convert.
type ConfigOption struct {
	ID       string        `json:"id"`
	Name     string        `json:"name"`
	Category string        `json:"category,omitempty"`
	Type     string        `json:"type"`
	Current  any           `json:"currentValue"` // a string, in a select
	Options  []OptionValue `json:"options"`
}

// OptionValue is one value of a select or, with Options, a group of them.
type OptionValue struct {
	Value       string        `json:"value"`
	Name        string        `json:"name"`
	Description string        `json:"description,omitempty"`
	Options     []OptionValue `json:"options,omitempty"`
}

// Modes is the setting that came before config options.
type Modes struct {
	Current   string      `json:"currentModeId"`
	Available []ModeValue `json:"availableModes"`
}

// ModeValue is one of a session's [Modes].
type ModeValue struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// FromSettings converts settings.
func FromSettings(settings []event.Setting) []ConfigOption {
	return convert(settings, func(s event.Setting) ConfigOption {
		return ConfigOption{s.ID, s.Name, s.Category, "select", s.Current, convert(s.Values, func(v event.SettingValue) OptionValue {
			return OptionValue{Value: v.Value, Name: cmp.Or(v.Name, v.Value), Description: v.Description}
		})}
	})
}

// Settings converts the selects among options, flattening their groups.
func Settings(options []ConfigOption) []event.Setting {
	var settings []event.Setting
	for _, o := range options {
		if current, ok := o.Current.(string); ok {
			settings = append(settings, event.Setting{ID: o.ID, Name: o.Name, Category: o.Category, Current: current, Values: flatten(nil, o.Options)})
		}
	}
	return settings
}

func flatten(values []event.SettingValue, options []OptionValue) []event.SettingValue {
	for _, o := range options {
		if o.Options != nil {
			values = flatten(values, o.Options)
		} else {
			values = append(values, event.SettingValue{Value: o.Value, Name: o.Name, Description: o.Description})
		}
	}
	return values
}

// FromModeSetting converts a setting to modes.
func FromModeSetting(s event.Setting) *Modes {
	return &Modes{s.Current, convert(s.Values, func(v event.SettingValue) ModeValue { return ModeValue{v.Value, v.Name, v.Description} })}
}

// Setting converts the modes to a setting whose id and category are "mode".
func (m *Modes) Setting() event.Setting {
	return event.Setting{ID: "mode", Name: "Mode", Category: "mode", Current: m.Current, Values: convert(m.Available, func(v ModeValue) event.SettingValue {
		return event.SettingValue{Value: v.ID, Name: v.Name, Description: v.Description}
	})}
}
