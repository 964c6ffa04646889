package tools

import (
	"context"
	"errors"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

// ErrDenied is wrapped by every refusal of permission.
var ErrDenied = errors.New("permission denied")

// Need is what an action needs permission for: one of its first four fields.
// The zero Need is always met.
type Need struct {
	Read, Write *files.File
	Command     string // a shell script; see [Script]
	Tool        string // the name of a tool that acts elsewhere, such as an MCP server's
	// Approved says that a person has just allowed this in answer to an
	// external agent's own request. The fence and read-only mode still apply.
	Approved bool
}

// The ids of the choices in a permission request.
const (
	ChoiceAllow  = "allow"
	ChoiceAlways = "always"
	ChoiceReject = "reject"
)

// Permit returns nil if the task's mode, a grant or a person allows what a
// call needs. It waits for the person's answer.
func (b *Box) Permit(ctx context.Context, call string, need Need) error {
	mode, f := b.task.Mode(), need.file()
	outside := f != nil && f.Outside
	switch {
	case f == nil && need.Command == "" && need.Tool == "", need.Read != nil && !outside:
		return nil
	case mode == event.ModeReadOnly && need.Read == nil:
		return fmt.Errorf("%w: the task is read-only, and only the user can change that", ErrDenied)
	case !outside && (mode == event.ModeAuto || need.Approved || mode == event.ModeEdit && f != nil && !f.RunsCommands):
		return nil
	}

	grants, wanted := Grants(b.currentCaller().DataDir), need.grant(files.RealPath(b.task.State().Project()))
	// No standing permission reaches the profile, where the grants themselves are.
	grantable := grants != "" && (f == nil || !f.InProfile) && b.Mask().Text(wanted.Rule) == wanted.Rule
	if grantable {
		if ok, err := grants.allow(wanted); ok || err != nil {
			return err
		}
	}
	if mode == event.ModeAuto {
		return fmt.Errorf("%w: %s is outside the task's folders", ErrDenied, f.Name)
	}

	choices := []event.Choice{{ID: ChoiceAllow, Label: "Allow once", Type: event.AllowOnce}}
	if grantable && len(wanted.Rule) <= maxRule {
		choices = append(choices, event.Choice{ID: ChoiceAlways, Label: "Always allow " + wanted.String() + " in this project", Type: event.AllowAlways})
	}
	choices = append(choices, event.Choice{ID: ChoiceReject, Label: "Reject", Type: event.RejectOnce})
	answer, err := b.task.Ask(ctx, &event.QuestionAsked{Text: b.Mask().Text(need.question()), Call: call, Choices: choices})
	switch {
	case err != nil:
		return err
	case answer.Choice == ChoiceAllow:
		return nil
	case answer.Choice == ChoiceAlways && len(choices) == 3:
		if err := grants.Add(wanted); err != nil {
			return b.task.Emit(&event.Notice{Warning: true, Text: "Allowed only this once: " + err.Error()})
		}
		return nil
	}
	return fmt.Errorf("%w: the user rejected this; do not try to get the same effect another way", ErrDenied)
}

func (n Need) file() *files.File {
	if n.Write != nil {
		return n.Write
	}
	return n.Read
}

// grant returns the narrowest grant that meets the need.
func (n Need) grant(project string) Grant {
	switch {
	case n.Write != nil:
		return Grant{Project: project, Kind: GrantWrite, Rule: n.Write.Name}
	case n.Read != nil:
		return Grant{Project: project, Kind: GrantRead, Rule: n.Read.Name}
	case n.Command != "":
		return Grant{Project: project, Kind: GrantCommand, Rule: canonical(n.Command)}
	}
	return Grant{Project: project, Kind: GrantTool, Rule: n.Tool}
}

func (n Need) question() string {
	f, verb := n.file(), "Change "
	if n.Write == nil {
		verb = "Read "
	}
	switch {
	case n.Command != "":
		return "Run `" + n.Command + "`?"
	case f == nil:
		return "Use " + n.Tool + "?"
	case f.InProfile:
		return verb + f.Name + "? It is part of taskhost's own profile."
	case f.Outside:
		return verb + f.Name + "? It is outside the task's folders."
	case f.RunsCommands:
		return verb + f.Name + "? Other programs take commands from it."
	}
	return verb + f.Name + "?"
}
