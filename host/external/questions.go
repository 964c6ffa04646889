package external

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/permission"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/workspace/files"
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
		choice, settled := s.decide(detail, question.Choices)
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

// decide returns the choice that the task's mode and grants make, if they make one.
func (s *session) decide(d event.ToolDetail, choices []event.Choice) (choice event.Choice, settled bool) {
	situation, _ := s.tools.Situation() // without its grants, the person is asked
	switch decision := permission.Decide(situation, s.needsOf(d)...); decision.Verdict {
	case permission.Refuse:
		s.emit(&event.Notice{Text: "Refused " + cmp.Or(d.Title, "a tool") + ": " + decision.Reason + "."})
		choice, _ = choiceOf(choices, event.RejectOnce)
		return choice, true
	case permission.Allow:
		// Several ways to say yes are a question of another kind.
		return choiceOf(choices, event.AllowOnce)
	default:
		return event.Choice{}, false
	}
}

// choiceOf returns the first choice of a type, and whether it is the only one.
func choiceOf(choices []event.Choice, t event.ChoiceType) (first event.Choice, only bool) {
	found := slices.DeleteFunc(slices.Clone(choices), func(c event.Choice) bool { return c.Type != t })
	if len(found) == 0 {
		return event.Choice{}, false
	}
	return found[0], len(found) == 1
}

// needsOf restates what an agent asks for in the terms of the built-in tools.
func (s *session) needsOf(d event.ToolDetail) []permission.Need {
	reads := slices.Contains([]string{"read", "search", "think"}, d.Category)
	other := permission.Need{Other: cmp.Or(d.Title, "a tool"), Harmless: reads}
	if d.Category == "execute" {
		if script := s.scriptOf(d); script != "" {
			return []permission.Need{{Command: script}}
		}
		return []permission.Need{other}
	}
	var needs []permission.Need
	for _, path := range pathsOf(d) {
		f, err := s.tools.Locate(path)
		if err != nil {
			f = &files.File{Name: path, Outside: true}
		}
		if !reads {
			needs = append(needs, permission.Need{Write: f})
		} else if f.Outside {
			needs = append(needs, permission.Need{Read: f})
		}
	}
	// An agent that asks before it reads inside the fence has a reason of its own, which a person should hear.
	if len(needs) == 0 || !reads && d.Category != "edit" {
		needs = append(needs, other)
	}
	return needs
}

// scriptOf returns the command in a call's arguments, as it would run from the
// task's folder, or "" if they show none. A title will not do: it may be a summary.
func (s *session) scriptOf(d event.ToolDetail) string {
	var input struct {
		Command json.RawMessage `json:"command"`
		Cwd     string          `json:"cwd"`
		Workdir string          `json:"workdir"`
	}
	if json.Unmarshal([]byte(d.Input), &input) != nil {
		return ""
	}
	var script string
	var words []string
	if json.Unmarshal(input.Command, &script) != nil && json.Unmarshal(input.Command, &words) == nil {
		script = cmp.Or(shellScript(words), permission.Script(words))
	}
	folder, err := s.tools.Locate(cmp.Or(input.Cwd, input.Workdir, "."))
	if err != nil || script == "" {
		return ""
	}
	return inFolder(folder, script)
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
