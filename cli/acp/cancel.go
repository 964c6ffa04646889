package acp

import (
	"bytes"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
)

// cancel serves session/cancel. What it names is fixed here, on the read loop,
// so it cannot reach a run that starts while it is on its way.
func (s *server) cancel(r *rpc.Request) error {
	var req acpv1.SessionRequest
	if err := r.Decode(&req); err != nil {
		return err
	}
	t, err := s.open(req.SessionID)
	if err != nil {
		return err
	}
	t.mu.Lock()
	shown := t.shown
	t.mu.Unlock()
	prompts := t.markCancelled(func(*prompt) bool { return true })
	s.serve(func() {
		defer t.release()
		t.cancelPrompts(prompts)
		if len(prompts) == 0 && !shown.IsZero() {
			t.cancel(shown)
		}
		reply(r, nil, nil) // for an editor that sends it as a request
	})
	return nil
}

// cancelRequest serves $/cancel_request for a prompt. Other requests are brief, and just finish.
func (s *server) cancelRequest(r *rpc.Request) error {
	var req struct {
		ID json.RawMessage `json:"requestId"`
	}
	if err := r.Decode(&req); err != nil {
		return err
	}
	for _, t := range s.attached() {
		if prompts := t.markCancelled(func(p *prompt) bool { return bytes.Equal(p.request.ID, req.ID) }); prompts != nil {
			s.serve(func() { t.cancelPrompts(prompts) })
		}
	}
	return nil
}

func (t *session) markCancelled(match func(*prompt) bool) (marked []*prompt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.prompts {
		if match(p) {
			p.cancelled = true
			marked = append(marked, p)
		}
	}
	return marked
}

// cancelPrompts goes from the newest, so that stopping one does not start the next.
func (t *session) cancelPrompts(prompts []*prompt) {
	for _, p := range slices.Backward(prompts) {
		select {
		case <-p.sent:
			if !p.refused {
				t.cancel(p.receipt)
			}
		case <-t.server.life.Done():
		}
	}
}

func (t *session) cancel(message event.ID) {
	h := t.server.link.current()
	if h.Client == nil {
		return
	}
	_, err := call(h, wire.Cancel, wire.CancelRequest{Task: t.task, Message: message})
	if err != nil && !gone(err) && h.up.Err() == nil {
		t.show(func() { t.encoder.remark(0, urgent, "The turn could not be cancelled: "+err.Error()) })
	}
}
