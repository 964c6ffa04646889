package external

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/engine"
	"taskhost/host/permission"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/tools"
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
	text := "Allow " + cmp.Or(projections.Title(detail), "this tool") + "?\n" + s.tools.Mask().Text(reason)
	request := tools.Request{
		Call: c.id, Text: projections.Clip(strings.TrimSpace(text), maxDetail),
		Agent: &tools.AgentRequest{Choices: r.Choices(), Confined: s.confinement != unconfined, ReadOnly: s.confinement == confinedReadOnly},
	}
	return func(ctx context.Context) (any, error) {
		request.Needs = s.needsOf(detail)
		ruling, err := s.tools.Settle(ctx, request)
		if ctx.Err() != nil || err != nil && !errors.Is(err, permission.ErrDenied) {
			return acpv1.Selected(""), nil // no option stands for ACP's "cancelled"
		}
		s.locked(func() {
			c.allowed = err == nil && ruling.Verdict == permission.Allow
			c.denied = err != nil
		})
		if err != nil {
			s.refuse(c, detail.Title, err)
			reject, _ := tools.ChoiceOf(request.Agent.Choices, event.RejectOnce)
			return acpv1.Selected(cmp.Or(ruling.Choice, reject.ID)), nil
		}
		allow, _ := tools.ChoiceOf(request.Agent.Choices, event.AllowOnce)
		return acpv1.Selected(cmp.Or(ruling.Choice, allow.ID)), s.markStarted(c, ruling.Verdict)
	}, nil
}

// refuse makes known why a call may not run. ACP's answer has no room for a
// reason, so a person's reason ends the agent's turn and becomes its next prompt.
func (s *session) refuse(c *toolCall, title string, why error) {
	title = cmp.Or(title, "a tool")
	rejection, byPerson := errors.AsType[*tools.Rejection](why)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case errors.Is(why, engine.ErrUnattended): // the run's end lists it
	case !byPerson:
		s.emit(&event.Notice{Text: "Refused " + title + ": " + strings.TrimPrefix(why.Error(), permission.ErrDenied.Error()+": ") + "."})
	case rejection.Reason != "" && s.turn != nil:
		if !c.ended {
			c.output = rejection.Error()
			s.endCall(c, event.ToolDenied)
		}
		s.interrupt(redirection("I refused this: " + title + "\n\n" + rejection.Reason))
	}
}

// redirection is the cause of a turn that was ended so that the agent can be given this prompt.
type redirection string

func (r redirection) Error() string { return string(r) }

// needsOf restates what an agent asks for in the terms of the built-in tools.
func (s *session) needsOf(d event.ToolDetail) []permission.Need {
	reads := slices.Contains([]string{"read", "search", "think"}, d.Category)
	other := permission.Need{Other: cmp.Or(d.Title, "a tool"), Harmless: reads, Runs: d.Category == "execute"}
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
