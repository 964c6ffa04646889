package external

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/projections"
)

const maxChoices = 100

// permission puts the agent's request to a person, unless the task's mode settles it.
func (s *session) permission(r acpv1.PermissionRequest) (work, error) {
	if len(r.Options) == 0 || len(r.Options) > maxChoices {
		return nil, rpc.Errorf(rpc.CodeInvalidParams, "a permission request needs 1 to %d options", maxChoices)
	}
	// Some agents say "in_progress" of a call that waits for this answer.
	r.ToolCall.Status = ""
	// A call always gets a row if it has an id and is not marked as an update.
	r.ToolCall.Update, r.ToolCall.ID = "", cmp.Or(r.ToolCall.ID, event.NewID().String())
	// The call's text explains the request, as a reason or a plan does. It is not output.
	reason, _ := r.ToolCall.Output()
	r.ToolCall.Content = slices.DeleteFunc(r.ToolCall.Content, func(c acpv1.ToolContent) bool { return c.Content != nil })
	c := s.toolUpdate(&r.ToolCall)
	detail := c.detail
	text := "Allow " + cmp.Or(detail.Title, "this tool") + "?\n" + s.tools.Mask().Text(reason)
	question := &event.QuestionAsked{Text: projections.Clip(strings.TrimSpace(text), maxDetail), Call: c.id, Choices: r.Choices()}
	return func(ctx context.Context) (any, error) {
		choice, settled := s.byMode(detail, question.Choices)
		if !settled {
			// A question that is withdrawn has no answer, which is ACP's "cancelled".
			answer, _ := s.task.Ask(ctx, question)
			if i := slices.IndexFunc(question.Choices, func(c event.Choice) bool { return c.ID == answer.Choice }); i >= 0 {
				choice = question.Choices[i]
			}
		}
		if ctx.Err() != nil {
			return acpv1.Selected(""), nil
		}
		s.mu.Lock()
		c.allowed, c.denied = choice.Type.Allows(), !choice.Type.Allows()
		s.mu.Unlock()
		if choice.Type.Allows() {
			return acpv1.Selected(choice.ID), s.markStarted(c)
		}
		return acpv1.Selected(choice.ID), nil
	}, nil
}

// byMode gives the answer that the built-in tools would get without asking, if there is one.
func (s *session) byMode(d event.ToolDetail, choices []event.Choice) (choice event.Choice, settled bool) {
	only := func(t event.ChoiceType) (event.Choice, bool) {
		found := slices.DeleteFunc(slices.Clone(choices), func(c event.Choice) bool { return c.Type != t })
		if len(found) == 0 {
			return event.Choice{}, false
		}
		return found[0], len(found) == 1
	}
	paths, outside, potent := pathsOf(d), false, false
	for _, path := range paths {
		f, err := s.tools.Locate(path)
		outside, potent = outside || err != nil || f.Outside, potent || err == nil && f.RunsCommands
	}
	looks := slices.Contains([]string{"read", "search", "think"}, d.Category)
	refuse := func(why string) (event.Choice, bool) {
		s.emit(&event.Notice{Text: "Refused " + cmp.Or(d.Title, "a tool") + ": " + why + "."})
		choice, _ := only(event.RejectOnce)
		return choice, true
	}
	switch mode := s.task.Mode(); {
	case mode == event.ModeReadOnly && !looks:
		return refuse("the task is read-only")
	case mode == event.ModeAuto && outside && d.Category != "execute":
		return refuse("it is outside the task's folders")
	case mode == event.ModeAuto, mode == event.ModeEdit && d.Category == "edit" && len(paths) > 0 && !outside && !potent:
		// With several ways to say yes, the person is asked to choose, which no mode can do for them.
		if choice, sole := only(event.AllowOnce); sole {
			return choice, true
		}
	}
	return event.Choice{}, false
}

func pathsOf(d event.ToolDetail) (paths []string) {
	for _, l := range d.Locations {
		paths = append(paths, l.Path)
	}
	for _, diff := range d.Diffs {
		paths = append(paths, diff.Path)
	}
	return paths
}

func (s *session) form(r acpv1.ElicitRequest) (work, error) {
	if cmp.Or(r.Mode, "form") != "form" || !bytes.HasPrefix(r.Schema, []byte("{")) || len(r.Schema) > maxDetail {
		return nil, rpc.Errorf(rpc.CodeInvalidParams, "taskhost shows only forms, with a schema of at most %d MiB", maxDetail>>20)
	}
	question := &event.QuestionAsked{Text: projections.Clip(s.tools.Mask().Text(r.Message), maxDetail), Schema: bytes.ToValidUTF8(r.Schema, []byte("\uFFFD"))}
	s.flushSpeech()
	if c := s.calls[r.ToolCallID]; c != nil && !c.ended {
		question.Call = c.id
	}
	return func(ctx context.Context) (any, error) {
		switch answer, err := s.task.Ask(ctx, question); {
		case err != nil:
			return acpv1.ElicitResult{Action: acpv1.ElicitCancel}, nil
		case answer.Declined:
			return acpv1.ElicitResult{Action: acpv1.ElicitDecline}, nil
		default:
			return acpv1.ElicitResult{Action: acpv1.ElicitAccept, Content: answer.Values}, nil
		}
	}, nil
}
