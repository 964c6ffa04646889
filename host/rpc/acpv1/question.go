package acpv1

import (
	"cmp"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// PermissionRequest asks a person whether a tool may run.
type PermissionRequest struct {
	SessionID string             `json:"sessionId"`
	ToolCall  ToolCall           `json:"toolCall"`
	Options   []PermissionOption `json:"options"`
}

// PermissionOption is one possible answer to a [PermissionRequest].
type PermissionOption struct {
	ID   string           `json:"optionId"`
	Name string           `json:"name"`
	Kind event.ChoiceType `json:"kind"`
}

// PermissionResult answers a [PermissionRequest].
type PermissionResult struct {
	Outcome struct {
		Outcome  string `json:"outcome"` // "selected" or "cancelled"
		OptionID string `json:"optionId,omitempty"`
	} `json:"outcome"`
}

// Selected returns the answer that picks an option, or with "" the cancelled one.
func Selected(option string) (r PermissionResult) {
	r.Outcome.Outcome, r.Outcome.OptionID = "selected", option
	if option == "" {
		r.Outcome.Outcome = "cancelled"
	}
	return r
}

// FromChoices converts the choices of a permission request.
func FromChoices(choices []event.Choice) []PermissionOption {
	return convert(choices, func(c event.Choice) PermissionOption { return PermissionOption{c.ID, c.Label, choiceType(c.Type)} })
}

// Choices converts the request's options.
func (r *PermissionRequest) Choices() []event.Choice {
	calls := map[string]string{"read": "read", "edit": "edit", "execute": "command"}
	return convert(r.Options, func(o PermissionOption) event.Choice {
		choice := event.Choice{ID: o.ID, Label: o.Name, Type: choiceType(o.Kind)}
		// ACP gives "always" no scope. If the label names none either, the person is told the widest that is usual.
		if choice.Type == event.AllowAlways && slices.Contains([]string{"always", "always allow", "allow always"}, strings.ToLower(o.Name)) {
			choice.Label += " (the agent sets the scope: it may be every " + cmp.Or(calls[r.ToolCall.Kind], "call of this tool") + ")"
		}
		return choice
	})
}

// choiceType takes an unknown effect to grant nothing.
func choiceType(t event.ChoiceType) event.ChoiceType {
	return oneOf(t, event.RejectOnce, event.AllowOnce, event.AllowAlways, event.RejectAlways)
}

// ElicitRequest asks a person to fill in a form.
type ElicitRequest struct {
	SessionID  string          `json:"sessionId"`
	ToolCallID string          `json:"toolCallId,omitempty"`
	Mode       string          `json:"mode"` // "form"
	Message    string          `json:"message"`
	Schema     json.RawMessage `json:"requestedSchema"`
}

// The actions of an [ElicitResult].
const (
	ElicitAccept  = "accept"
	ElicitDecline = "decline"
	ElicitCancel  = "cancel"
)

// ElicitResult answers an [ElicitRequest].
type ElicitResult struct {
	Action  string          `json:"action"`
	Content json.RawMessage `json:"content,omitempty"`
}
