package acp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
	"taskhost/projections"
)

// prompt is a session/prompt that waits for its run to end.
type prompt struct {
	request *rpc.Request
	receipt event.ID
	sent    chan struct{} // closed once the host has answered, and refused is set
	refused bool

	cancelled bool // guarded by the session's mu; the rest by its out

	// revision is the admission's, and zero until then. Only an admission proves
	// that the receipt's run is this prompt's and not that of other content.
	revision int64
	end      *event.RunEnded
	// abandoned says why no end will come, if that was learnt before the admission was.
	abandoned error
}

// message reads a prompt or a steer.
func message(r *rpc.Request) (req acpv1.PromptRequest, send wire.SendRequest, err error) {
	if err := r.Decode(&req); err != nil {
		return req, send, err
	}
	send.Blocks, err = acpv1.Blocks(req.Prompt)
	if err != nil {
		return req, send, invalid("the prompt's %v", err)
	}
	if len(send.Blocks) == 0 {
		return req, send, invalid("the prompt is empty")
	}
	if text := req.Meta.Taskhost.Receipt; text == "" {
		send.Receipt = event.NewID()
	} else if send.Receipt, err = event.ParseID(text); err != nil || send.Receipt.IsZero() {
		return req, send, invalid("_meta.taskhost.receipt: %.40q is not a ULID", text)
	}
	return req, send, nil
}

func (t *session) send(h host, send wire.SendRequest, from origin) (wire.Admission, error) {
	send.Task = t.task
	t.mu.Lock()
	t.origins[send.Receipt] = from
	t.mu.Unlock()
	admission, err := client.Admit(h.up, h.Client, wire.Send, send)
	if err != nil && h.up.Err() != nil {
		err = fmt.Errorf("%w. `taskhost receipt %s` tells whether this message arrived", h.explain(h.up.Err()), send.Receipt)
	}
	return admission, err
}

// prompt serves session/prompt.
func (s *server) prompt(r *rpc.Request) error {
	req, send, err := message(r)
	if err != nil {
		return err
	}
	t, err := s.open(req.SessionID)
	if err != nil {
		return err
	}
	p := &prompt{request: r, receipt: send.Receipt, sent: make(chan struct{})}
	t.mu.Lock()
	t.prompts = append(t.prompts, p)
	first := len(t.origins) == 0
	t.mu.Unlock()
	var admission wire.Admission
	t.inTurn(func(h host) (err error) {
		if err = t.ready(h); err == nil {
			if t.runsBuiltin() {
				command(&send)
			}
			admission, err = t.send(h, send, prompted)
		}
		return err
	}, func(h host, err error) {
		p.refused = err != nil
		close(p.sent)
		t.show(func() {
			if first && err == nil {
				t.showCommands(true) // some editors miss the list that follows session/new
			}
			t.admitted(h, p, admission, err)
		})
	})
	return nil
}

// command turns a prompt that is a command of ours into what it asks for. A
// "!" is not one: only a person at the terminal starts a shell turn.
func command(send *wire.SendRequest) {
	if first := send.Blocks[0]; first.Type == event.BlockText && len(send.Blocks) == 1 {
		rest, ok := strings.CutPrefix(strings.TrimSpace(first.Text), "/"+compact.Name)
		if keep := strings.TrimLeftFunc(rest, unicode.IsSpace); ok && (rest == "" || keep != rest) {
			send.Type, send.Blocks = event.MessageCompact, event.Text(keep)
		}
	}
}

// admitted takes the host's answer to a prompt.
func (t *session) admitted(h host, p *prompt, admission wire.Admission, err error) {
	p.revision = max(admission.Revision, 1)
	if err != nil {
		p.end = nil
	} else if p.end == nil {
		err = cmp.Or(p.abandoned, h.explain(h.up.Err())) // the follower has already passed this prompt over
	}
	if err != nil {
		t.answerPrompts(p.is, err)
		return
	}
	t.reconcile(h)
}

func (p *prompt) is(other *prompt) bool { return p == other }

func (t *session) openPrompts() []*prompt {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.prompts)
}

// pending reports whether the prompt has yet to end, as of a state.
func (p *prompt) pending(s *projections.State) bool {
	return p.revision > s.Cursor.Revision || s.Run.ID() == p.receipt || s.Queued(p.receipt) != nil
}

// reconcile answers the prompts whose end the follower will not meet: it came
// before the host's answer, before the prompt was sent again, or before a load.
func (t *session) reconcile(h host) {
	for _, p := range t.openPrompts() {
		if p.revision == 0 || p.pending(&t.view.state) {
			continue
		}
		var err error
		if p.end == nil {
			p.end, err = t.findEnd(h, p)
		}
		if p.end != nil || err != nil {
			t.answerPrompts(p.is, err)
		}
	}
}

// findEnd asks the host how a prompt's run ended, if it has. One that never ran was withdrawn.
func (t *session) findEnd(h host, p *prompt) (*event.RunEnded, error) {
	now, err := call(h, wire.GetSnapshot, wire.SnapshotRequest{Task: t.task})
	if err != nil || p.pending(&now.State) {
		return nil, err
	}
	end := &event.RunEnded{Outcome: event.Cancelled}
	err = t.rows(h, p.revision, func(rows []projections.Row) bool {
		i := slices.IndexFunc(rows, func(r projections.Row) bool { return r.End != nil && r.End.Run == p.receipt })
		if i >= 0 {
			end = &rows[i].End.RunEnded
		}
		return i < 0
	})
	if err != nil {
		return nil, err
	}
	return end, nil
}

// settlePrompts answers the prompts that an event ends, and says which of the others it makes wait.
func (t *session) settlePrompts(e event.Event) {
	var end *event.RunEnded
	switch d := e.Data.(type) {
	case *event.RunEnded:
		end = d
	case *event.MessageWithdrawn:
		end = &event.RunEnded{Run: d.Message, Outcome: event.Cancelled}
	case *event.MessageAdmitted:
		if t.view.state.Run != nil && t.origin(e.Receipt) == prompted {
			t.encoder.remark(0, aside, "Queued: this prompt runs when the task's current turn ends.")
		}
		return
	default:
		return
	}
	held := false
	t.mu.Lock()
	for _, p := range t.prompts {
		if p.receipt == end.Run {
			p.end = end
		} else if m := t.view.state.Queued(p.receipt); end.Hold && m != nil && m.Held {
			held = true
		}
	}
	t.mu.Unlock()
	t.answerPrompts(func(p *prompt) bool { return p.end != nil }, nil)
	if held {
		t.encoder.remark(0, urgent, "Your prompt is held, because the turn before it did not finish. Cancel it and send it again, or run `taskhost queue "+t.task.String()+" --continue`.")
	}
}

// answerPrompts answers the admitted prompts that match: each by its run's end,
// or else with err. It returns how many there were.
func (t *session) answerPrompts(match func(*prompt) bool, err error) int {
	var done []prompt
	t.mu.Lock()
	t.prompts = slices.DeleteFunc(t.prompts, func(p *prompt) bool {
		if p.revision == 0 || !match(p) {
			return false
		}
		done = append(done, *p)
		return true
	})
	t.mu.Unlock()
	for _, p := range done {
		result := acpv1.PromptResult{Meta: metaAt(t.view.state.Cursor)}
		result.Meta.Taskhost.Receipt = p.receipt.String()
		var failed error
		result.StopReason, failed = p.outcome(err)
		t.encoder.reply(p.request, result, failed)
	}
	return len(done)
}

func (p *prompt) outcome(otherwise error) (stopReason string, err error) {
	switch end := p.end; {
	case p.cancelled: // ACP allows no other answer, whatever won the race
		return acpv1.StopCancelled, nil
	case end == nil:
		return "", otherwise
	case end.Outcome == event.Completed, end.Reason == event.ReasonMaxSteps, end.Reason == event.ReasonMaxTokens:
		return acpv1.FromReason(end.Reason), nil
	case end.Outcome == event.Cancelled:
		return acpv1.StopCancelled, nil
	case end.Reason == event.ReasonAuthRequired:
		return "", wire.Errorf(wire.AuthRequired, "%s", end.Error)
	default:
		return "", errors.New(failure(end))
	}
}
