package event

import "taskhost/eventlog/json"

// AgentConnected records the external agent's session that now backs the task.
type AgentConnected struct {
	Engine  string `json:"engine"`
	Session string `json:"session"`
	Profile string `json:"profile,omitempty"`
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Steering says that the agent takes steers in mid-turn.
	Steering bool `json:"steering,omitempty"`
}

// Setting is an option with a list of values to pick from.
type Setting struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	Category string         `json:"category,omitempty"` // "mode", "model", "thought_level", ...
	Current  string         `json:"current"`
	Values   []SettingValue `json:"values"`
}

// SettingValue is one value of a [Setting].
type SettingValue struct {
	Value       string `json:"value"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// AgentConfigured replaces the external agent's own options, as it acknowledged them.
type AgentConfigured struct {
	Settings []Setting `json:"settings"`
}

// AgentUpdated keeps an external agent's update that has no event of its own.
type AgentUpdated struct {
	Update json.RawMessage `json:"update"`
}

// TraceRecorded holds part of a run's redacted protocol trace, as JSON Lines.
type TraceRecorded struct {
	Run    ID       `json:"run"`
	Frames *Payload `json:"frames"`
}
