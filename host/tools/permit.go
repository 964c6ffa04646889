package tools

import (
	"context"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
	"taskhost/host/workspace/files"
)

// The ids of the choices in a permission request.
const (
	ChoiceAllow  = "allow"
	ChoiceAlways = "always"
	ChoiceReject = "reject"
)

// Situation gathers what a decision about the task depends on. If the grants
// cannot be read it has none, and the error says why.
func (b *Box) Situation() (permission.Situation, error) {
	s := permission.Situation{Mode: b.task.Mode(), Project: files.RealPath(b.task.State().Project())}
	var err error
	if store := b.grants(); store != "" {
		s.Grants, err = store.List()
	}
	return s, err
}

func (b *Box) grants() permission.Store { return permission.Store(b.currentCaller().DataDir) }

// Permit returns nil if the task's mode, a grant or a person allows what a
// call needs. It waits for the person's answer.
func (b *Box) Permit(ctx context.Context, call string, need permission.Need) error {
	if need.IsFree() {
		return nil
	}
	situation, err := b.Situation()
	decision := permission.Decide(situation, need)
	if decision.Verdict != permission.Ask {
		return decision.Err()
	} else if err != nil {
		return err
	}

	choices := []event.Choice{{ID: ChoiceAllow, Label: "Allow once", Type: event.AllowOnce}}
	grant, grantable := need.Grant(situation.Project)
	// A grant is stored and listed as it is, so it must hold no secret.
	if grantable && b.grants() != "" && b.Mask().Text(grant.Rule) == grant.Rule {
		choices = append(choices, event.Choice{ID: ChoiceAlways, Label: "Always allow " + grant.String() + " in this project", Type: event.AllowAlways})
	}
	choices = append(choices, event.Choice{ID: ChoiceReject, Label: "Reject", Type: event.RejectOnce})
	answer, err := b.task.Ask(ctx, &event.QuestionAsked{Text: b.Mask().Text(need.Question()), Call: call, Choices: choices})
	switch {
	case err != nil:
		return err
	case answer.Choice == ChoiceAllow:
		return nil
	case answer.Choice == ChoiceAlways:
		if err := b.grants().Add(grant); err != nil {
			return b.task.Emit(&event.Notice{Warning: true, Text: "Allowed only this once: " + err.Error()})
		}
		return nil
	}
	return fmt.Errorf("%w: the user rejected this; do not try to get the same effect another way", permission.ErrDenied)
}
