package acp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	fate     projections.Fate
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
	send.Receipt, send.Mentions = event.NewID(), projections.Mentions(event.PlainText(send.Blocks))
	if text := req.Meta.Taskhost.Receipt; text != "" {
		send.Receipt, err = event.ParseID(text)
		if err != nil || send.Receipt.IsZero() {
			return req, send, invalid("_meta.taskhost.receipt: %.40q is not a ULID", text)
		}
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
	p := &prompt{request: r, receipt: send.Receipt, fate: projections.FateOf(send.Receipt), sent: make(chan struct{})}
	t.mu.Lock()
	t.prompts = append(t.prompts, p)
	first := len(t.origins) == 0
	t.mu.Unlock()
	var admission wire.Admission
	t.inTurn(func(h host) (err error) {
		if err := t.ready(h); err != nil {
			return err
		}
		if t.runsBuiltin() {
			command(&send)
		}
		admission, err = t.send(h, send, prompted)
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
		if typ, keep := projections.ParseTyped(strings.TrimSpace(first.Text)); typ == event.MessageCompact {
			send.Type, send.Blocks = typ, event.Text(keep)
		}
	}
}

// admitted takes the host's answer to a prompt.
func (t *session) admitted(h host, p *prompt, admission wire.Admission, err error) {
	p.revision = max(admission.Revision, 1)
	if err != nil {
		p.fate.End = nil
	} else if p.fate.End == nil {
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

// pending reports whether the prompt is still to be admitted, queued or running, as of a state.
func (p *prompt) pending(s *projections.State) bool {
	fresh := projections.FateOf(p.receipt)
	return p.revision > s.Cursor.Revision || fresh.Standing(s) != projections.MessageAbsent
}

// reconcile answers the prompts whose end the follower will not see, because
// it came before the host's answer, before the prompt was sent again, or before a load.
func (t *session) reconcile(h host) {
	for _, p := range t.openPrompts() {
		if p.revision == 0 || p.pending(&t.view.state) {
			continue
		}
		var err error
		if p.fate.End == nil {
			err = t.findEnd(h, p)
		}
		if p.fate.End != nil || err != nil {
			t.answerPrompts(p.is, err)
		}
	}
}

// findEnd asks the host how a prompt's run ended, if it has. One that never ran was withdrawn.
func (t *session) findEnd(h host, p *prompt) error {
	now, err := call(h, wire.GetSnapshot, wire.SnapshotRequest{Task: t.task})
	if err != nil || p.pending(&now.State) {
		return err
	}
	err = t.rows(h, p.revision, func(rows []projections.Row) bool {
		p.fate.Recover(rows)
		return p.fate.End == nil
	})
	if err == nil && p.fate.End == nil {
		p.fate.Withdraw()
	}
	return err
}

// settlePrompts answers the prompts that an event ends, and says why any other has to wait.
func (t *session) settlePrompts(e event.Event) {
	state := &t.view.state
	if _, admitted := e.Data.(*event.MessageAdmitted); admitted && state.Run != nil && t.origin(e.Receipt) == prompted {
		t.encoder.remark(0, aside, "Queued: this prompt runs when the task's current turn ends.")
	}
	end, _ := e.Data.(*event.RunEnded)
	held := false
	for _, p := range t.openPrompts() {
		p.fate.Apply(e, state)
		held = held || end != nil && end.Hold && p.fate.Standing(state) == projections.MessageHeld
	}
	t.answerPrompts(func(p *prompt) bool { return p.fate.End != nil }, nil)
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
	switch end := p.fate.End; {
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
