package acpv1

import (
	"strings"
	"testing"

	"taskhost/eventlog/event"
)

func TestAlwaysNamesAScope(t *testing.T) {
	r := PermissionRequest{ToolCall: ToolCall{Kind: "edit"}, Options: []PermissionOption{
		{Name: "Always allow", Kind: event.AllowAlways}, {Name: "Always allow edits in src", Kind: event.AllowAlways},
	}}
	if got := r.Choices(); !strings.Contains(got[0].Label, "every edit") || got[1].Label != r.Options[1].Name {
		t.Errorf("the choices are %+v", got)
	}
}
