package external

import (
	"context"
	"errors"

	"taskhost/eventlog/event"
	"taskhost/host/permission"
)

// action is a write or a command that the host carries out for the agent. It is shown
// in the tool call with which the agent announced it. If there is none, the host makes one.
type action struct {
	*toolCall
	own      bool // the host made the call
	approved bool // a person has just allowed the agent's call
}

// act finds the open call that announced an action, and makes it show what will really happen.
func (s *session) act(name string, detail event.ToolDetail, announces func(event.ToolDetail) bool) action {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		if !c.ended && !c.acted && announces(c.detail) {
			s.revise(c, detail)
			c.acted = true
			return action{toolCall: c, approved: c.allowed}
		}
	}
	c := &toolCall{id: event.NewID().String(), detail: detail, acted: true}
	s.calls[c.id] = c
	s.emit(&event.ToolCalled{Call: c.id, Name: name, ToolDetail: detail})
	return action{toolCall: c, own: true}
}

// begin gets permission for an action and puts its start on disk.
func (s *session) begin(ctx context.Context, a action, need permission.Need) (permission.Verdict, error) {
	need.Approved = a.approved
	verdict, err := s.tools.Permit(ctx, a.id, need)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return verdict, err
	}
	return verdict, s.markStarted(a.toolCall, verdict)
}

// markStarted returns once the log says that a call has started, and whether in the sandbox.
func (s *session) markStarted(c *toolCall, verdict permission.Verdict) error {
	s.mu.Lock()
	if verdict.Sandboxed() && !c.ended {
		c.running = true
		s.emit(&event.ToolStarted{Call: c.id, Sandboxed: true}) // even if the agent has said that it is in progress
	}
	s.started(c)
	s.mu.Unlock()
	_, err := s.task.Commit()
	return err
}

// finish ends an action's call if the host made it. The agent ends the calls that it announced.
func (s *session) finish(a action, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a.denied = errors.Is(err, permission.ErrDenied)
	if !a.own || a.ended {
		return
	}
	status := event.ToolFailed
	switch {
	case err == nil:
		status = event.ToolCompleted
	case a.denied:
		status = event.ToolDenied
	case !a.running:
		status = event.ToolNeverStarted
	case errors.Is(err, context.Canceled):
		status = event.ToolCancelled
	}
	if err != nil && !a.terminal {
		a.output = s.tools.Mask().Text(err.Error())
	}
	s.endCall(a.toolCall, status)
}
