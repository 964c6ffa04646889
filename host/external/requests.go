package external

import (
	"context"

	"taskhost/eventlog/json"
	"taskhost/host/fault"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
)

// maxServing bounds the agent's requests that are under way at once.
const maxServing = 128

// handle takes the agent's requests and notifications. It runs on the read loop.
func (s *session) handle(r *rpc.Request) {
	switch {
	case r.Method == acpv1.MethodUpdate:
		s.update(r.Params)
	case r.Method == "$/cancel_request":
		var withdrawn struct {
			ID json.RawMessage `json:"requestId"`
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.Decode(&withdrawn) == nil && s.serving[string(withdrawn.ID)] != nil {
			s.serving[string(withdrawn.ID)]()
		}
	case !r.IsNotification():
		if err := s.serve(r); err != nil {
			_ = r.Reply(nil, err) // the read loop sees the end of the connection next
		}
	}
}

// work is the part of serving a request that may wait.
type work func(context.Context) (any, error)

// serve reads a request in order with the agent's updates, and answers it from another goroutine.
func (s *session) serve(r *rpc.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := string(r.ID)
	if s.ctx.Err() != nil || len(s.serving) >= maxServing || s.serving[key] != nil {
		return rpc.Errorf(rpc.CodeInvalidRequest, "the session has closed, or has %d requests open", maxServing)
	}
	scope := s.turn
	if scope == nil {
		scope = s.ctx
	}
	var do work
	var err error
	switch r.Method {
	case acpv1.MethodPermission:
		do, err = decoded(r, s.permission)
	case acpv1.MethodElicit:
		do, err = decoded(r, s.form)
	case "fs/read_text_file":
		do, err = decoded(r, s.readFile)
	case "fs/write_text_file":
		do, err = decoded(r, s.writeFile)
	case "terminal/create":
		do, err = decoded(r, s.createTerminal)
	case "terminal/output", "terminal/wait_for_exit", "terminal/kill", "terminal/release":
		scope = s.ctx // a terminal may outlive its turn
		do, err = decoded(r, func(t terminalRequest) (work, error) { return s.useTerminal(r.Method, t.ID) })
	default:
		err = rpc.Errorf(rpc.CodeMethodNotFound, "taskhost does not offer %.80q", r.Method)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(scope)
	s.serving[key] = cancel
	s.requests.Go(func() {
		result, err := fault.CatchResult(func() (any, error) { return do(ctx) })
		if err != nil && ctx.Err() != nil {
			err = rpc.Errorf(rpc.CodeCancelled, "cancelled")
		}
		cancel()
		s.locked(func() { delete(s.serving, key) })
		_ = r.Reply(result, err)
	})
	return nil
}

func decoded[P any](r *rpc.Request, read func(P) (work, error)) (work, error) {
	var params P
	if err := r.Decode(&params); err != nil {
		return nil, err
	}
	return read(params)
}
