package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/permission"
	"taskhost/host/workspace/files"
)

// Request asks permission for one action.
type Request struct {
	Call  string
	Needs []permission.Need
	// Text is the question, in case a person has to be asked.
	Text string
	// Agent is set if an external agent asks about something that it will do itself.
	Agent *AgentRequest
}

// AgentRequest is what differs when an external agent will do something itself.
type AgentRequest struct {
	// Choices are the agent's own answers, which replace the usual ones.
	Choices []event.Choice
	// Confined says that the agent's process is in the sandbox, and ReadOnly that it cannot write the task's folders there.
	Confined, ReadOnly bool
}

// Ruling is how a [Request] was settled.
type Ruling struct {
	Verdict permission.Verdict
	// Choice is the answer that a person picked, if they were asked and stored no grant.
	Choice string
}

// Rejection is a person's no. It wraps [permission.ErrDenied].
type Rejection struct {
	// Reason is what the person wants the model to know, if anything.
	Reason string
}

func (r *Rejection) Error() string {
	if r.Reason == "" {
		return "permission denied: the user rejected this; do not try to get the same effect another way"
	}
	return "permission denied: the user rejected this, and said: " + r.Reason
}

func (r *Rejection) Unwrap() error { return permission.ErrDenied }

// Permit is [Box.Settle] for one need of an action that the host carries out.
func (b *Box) Permit(ctx context.Context, call string, need permission.Need) (permission.Verdict, error) {
	if need.Read != nil && need.Read.Outside {
		b.admitTemporary(need.Read)
	}
	if need.IsFree() {
		return permission.Allow, nil
	}
	if f := cmp.Or(need.Read, need.Write); f != nil && f.Outside {
		need.Hidden = b.hides(f)
	}
	ruling, err := b.Settle(ctx, Request{Call: call, Needs: []permission.Need{need}, Text: need.Question()})
	return ruling.Verdict, err
}

// Settle returns no error if the task's mode, a grant or a person allows an
// action. It waits for the person's answer, unless a new grant or mode settles
// the matter first.
func (b *Box) Settle(ctx context.Context, r Request) (Ruling, error) {
	for {
		changed := b.task.PermissionChanges().Next()
		situation, decision, err := b.decide(r)
		if decision.Verdict != permission.Ask {
			return Ruling{Verdict: decision.Verdict}, decision.Err()
		} else if err != nil {
			return Ruling{}, err
		}

		asking, withdraw := context.WithCancelCause(ctx)
		var watching sync.WaitGroup
		watching.Go(fault.Contain(func() { b.withdrawOnceSettled(asking, withdraw, r, changed) }, withdraw))
		ruling, err := b.askPerson(asking, r, situation)
		withdraw(nil)
		watching.Wait()
		if !errors.Is(err, context.Canceled) || !errors.Is(context.Cause(asking), errSettled) {
			return ruling, err
		}
		if err := b.task.Emit(&event.Notice{Text: "A new grant or mode settled the question."}); err != nil {
			return Ruling{}, err
		}
	}
}

var errSettled = errors.New("the question needs no answer any more")

func (b *Box) withdrawOnceSettled(asking context.Context, withdraw context.CancelCauseFunc, r Request, changed <-chan struct{}) {
	for {
		select {
		case <-asking.Done():
			return
		case <-changed:
		}
		changed = b.task.PermissionChanges().Next()
		if _, decision, _ := b.decide(r); decision.Verdict != permission.Ask {
			withdraw(errSettled)
			return
		}
	}
}

// decide gathers the facts and applies the rules. If the grants cannot be read
// it decides without them, and the error says why.
func (b *Box) decide(r Request) (permission.Situation, permission.Decision, error) {
	situation, err := b.situation()
	if r.Agent == nil {
		runsCommand := slices.ContainsFunc(r.Needs, func(n permission.Need) bool { return n.Command != "" })
		if runsCommand && situation.Mode != event.ModeAuto {
			situation = withSandbox(situation)
		}
		return situation, permission.Decide(situation, r.Needs...), err
	}
	situation.CanSandbox = r.Agent.Confined
	situation.CanSandboxReadOnly = r.Agent.Confined && (r.Agent.ReadOnly || situation.Mode != event.ModeReadOnly)
	needs := slices.Clone(r.Needs)
	for i, need := range needs {
		needs[i].Hidden = need.Read != nil && b.hides(need.Read)
	}
	decision := permission.Decide(situation, needs...)
	// With several ways to say yes the person has to choose, which no mode can do for them.
	if _, only := ChoiceOf(r.Agent.Choices, event.AllowOnce); !only {
		decision.Verdict = max(decision.Verdict, permission.Ask)
	}
	return situation, decision, err
}

// situation returns the facts about the task, without those about the sandbox.
func (b *Box) situation() (permission.Situation, error) {
	state := b.task.State()
	s := permission.Situation{Mode: b.task.Mode(), Project: files.RealPath(state.Project()), Folder: state.Folder, Paths: taskPaths{b}}
	var err error
	if store := b.grants(); store != "" {
		s.Grants, err = store.List()
	}
	return s, err
}

func (b *Box) grants() permission.Store { return permission.Store(b.currentCaller().DataDir) }

func (b *Box) askPerson(ctx context.Context, r Request, situation permission.Situation) (Ruling, error) {
	mask := b.Mask()
	if r.Agent == nil {
		situation = withSandbox(situation)
	}
	// A grant is stored and listed as it is, so it must hold no secret.
	offers := slices.DeleteFunc(situation.Offers(r.Needs...), func(o permission.Offer) bool {
		return b.grants() == "" || mask.Text(o.Grant.Rule) != o.Grant.Rule
	})
	choices, offers := r.choices(offers)
	answer, err := b.task.Ask(ctx, &event.QuestionAsked{Text: mask.Text(r.Text), Call: r.Call, Choices: choices})
	if errors.Is(err, engine.ErrUnattended) {
		return Ruling{}, fmt.Errorf("%w: this needs the user's permission, and %w; do without it, and say so in your report", permission.ErrDenied, err)
	} else if err != nil {
		return Ruling{}, err
	}
	for _, offer := range offers {
		if offer.ID != answer.Choice {
			continue
		}
		if problem := b.grants().Add(offer.Grant); problem != nil {
			err = b.task.Emit(&event.Notice{Warning: true, Text: "Allowed only this once: " + problem.Error()})
		}
		b.task.PermissionChanges().Announce()
		return Ruling{Verdict: offer.Verdict}, err
	}
	if slices.ContainsFunc(choices, func(c event.Choice) bool { return c.ID == answer.Choice && c.Type.Allows() }) {
		return Ruling{Verdict: permission.Allow, Choice: answer.Choice}, nil
	}
	return Ruling{Verdict: permission.Refuse, Choice: answer.Choice}, &Rejection{Reason: answer.Reason}
}

// choices returns the answers to put to a person, and the offers that are among them.
// The wider grants come last, so that the number of every other answer is the same in each question.
func (r Request) choices(offers []permission.Offer) (choices []event.Choice, offered []permission.Offer) {
	if r.Agent != nil {
		choices = slices.Clone(r.Agent.Choices)
		if _, only := ChoiceOf(choices, event.AllowOnce); !only {
			return choices, nil
		}
	} else {
		choices = []event.Choice{
			{ID: permission.ChoiceAllow, Label: "Allow once", Type: event.AllowOnce},
			{ID: permission.ChoiceReject, Label: "Reject", Type: event.RejectOnce},
		}
	}
	for _, offer := range offers {
		taken := slices.ContainsFunc(choices, func(c event.Choice) bool { return c.ID == offer.ID })
		switch {
		case taken || offer.ID == permission.ChoiceAlways && r.Agent != nil:
			continue // an agent has its own "always"
		case offer.ID == permission.ChoiceAlways:
			choices = slices.Insert(choices, 1, offer.Choice)
		default:
			choices = append(choices, offer.Choice)
		}
		offered = append(offered, offer)
	}
	return choices, offered
}

// ChoiceOf returns the first choice of a type, and whether it is the only one.
func ChoiceOf(choices []event.Choice, t event.ChoiceType) (first event.Choice, only bool) {
	found := slices.DeleteFunc(slices.Clone(choices), func(c event.Choice) bool { return c.Type != t })
	if len(found) == 0 {
		return event.Choice{}, false
	}
	return found[0], len(found) == 1
}
