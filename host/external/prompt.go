package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
	"taskhost/projections"
)

// promptResult adds the count of tokens, which is not yet stable in ACP.
type promptResult struct {
	acpv1.PromptResult
	Usage struct {
		Input      int64 `json:"inputTokens"`
		Output     int64 `json:"outputTokens"`
		CacheRead  int64 `json:"cachedReadTokens"`
		CacheWrite int64 `json:"cachedWriteTokens"`
		Total      int64 `json:"totalTokens"`
	} `json:"usage"`
}

func (r promptResult) usage() event.Usage {
	u := r.Usage
	// Agents differ on whether the input includes what was cached. The total tells.
	if cached := u.CacheRead + u.CacheWrite; u.Total == 0 || u.Input+cached+u.Output <= u.Total {
		u.Input += cached
	}
	return event.Usage{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
}

// prompt runs one turn.
func (s *session) prompt(ctx context.Context, m projections.Message) error {
	if err := s.checkCommand(ctx, m); err != nil {
		return err
	}
	request, err := s.promptRequest(m)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	// A command must go alone, so any history waits for the next prompt, and the session counts as new until then.
	wasFresh, historyWaits := s.fresh, s.fresh && isCommand(m) && s.task.State().Last != nil
	if !isCommand(m) {
		introduce := s.catchUp
		if wasFresh {
			introduce = s.handOver
		}
		request.Prompt, err = introduce(request.Prompt)
		if err != nil {
			return err
		}
		request.Prompt = s.instruct(request.Prompt)
	}
	if !s.announced && !historyWaits {
		s.announce(request.SessionID)
		// Were the host to die with the session unrecorded, the agent would lose its own account of this turn.
		if _, err := s.task.Commit(); err != nil {
			return err
		}
	}
	s.fresh = historyWaits

	steers, sentAt := &steering{session: s}, s.task.State().Cursor.Revision
	defer s.tools.Sandbox().SetAsideCreated()
	err = s.exchange(ctx, request, steers)
	if errors.Is(err, wire.AuthRequired) && wasFresh {
		s.instructed = ""
		s.announce("") // the agent never got the transcript, so this session must not be restored
	} else if _, answered := errors.AsType[*engine.Stop](err); (answered || err == nil) && !isCommand(m) {
		s.informed = sentAt
	}
	steers.end()
	if steers.handedBack && err == nil {
		return s.exchange(ctx, steers.request, steers)
	} else if steers.handedBack {
		s.emit(warning("%s did not take the steer before its turn ended. Send it again if it still applies.", s.name))
	}
	return err
}

// exchange sends a prompt and waits for its end. If a [redirection] cuts it short, that becomes the next prompt.
func (s *session) exchange(ctx context.Context, request acpv1.PromptRequest, steers *steering) error {
	for {
		turn, interrupt := context.WithCancelCause(ctx)
		s.locked(func() { s.interrupt = interrupt })
		err := s.exchangeOnce(turn, request, steers)
		interrupt(nil)
		next, redirected := errors.AsType[redirection](context.Cause(turn))
		if !redirected || ctx.Err() != nil || !s.alive() {
			return err
		}
		request, err = s.promptRequest(projections.Message{Blocks: event.Text(string(next))})
		if err != nil {
			return err
		}
	}
}

func (s *session) exchangeOnce(ctx context.Context, request acpv1.PromptRequest, steers *steering) error {
	release := s.killIfStuck(ctx)
	result, err := s.await(ctx, request, steers)
	if release() {
		s.emit(warning("%s ignored the cancel and was stopped.", s.name))
		return ctx.Err()
	} else if err != nil {
		return err
	}
	s.emit(&event.StepEnded{Finish: result.StopReason, Usage: result.usage()})
	if reason := result.Reason(); reason != "" {
		return &engine.Stop{Reason: reason}
	}
	return ctx.Err()
}

// await writes the prompt and waits for its answer, passing on steers and a cancel.
func (s *session) await(ctx context.Context, request acpv1.PromptRequest, steers *steering) (promptResult, error) {
	turn, endTurn := context.WithCancel(s.ctx)
	s.locked(func() {
		s.endCalls()
		s.turn, s.phase, s.message = turn, live, ""
	})
	defer func() {
		endTurn()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.flushSpeech()
		s.endCalls()
		s.turn = nil
	}()

	answered := start[promptResult](s.connection, acpv1.MethodPrompt, request, nil)
	for cancelled := ctx.Done(); ; {
		select {
		case a := <-answered:
			return a.result, s.explain(acpv1.MethodPrompt, a.err)
		case <-s.task.Steered():
			steers.offer()
		case a := <-steers.answered:
			steers.takeAnswer(a)
			if a.err == nil {
				steers.offer()
			}
		case <-cancelled:
			cancelled = nil
			// If this cannot be written, the end of the connection answers the prompt.
			_ = s.rpc.Notify(acpv1.MethodCancel, acpv1.SessionRequest{SessionID: request.SessionID})
			endTurn()
			s.stopTerminals(turn)
		}
	}
}

// promptRequest converts a message to what the agent said it can take.
func (s *session) promptRequest(m projections.Message) (acpv1.PromptRequest, error) {
	var request acpv1.PromptRequest
	s.locked(func() { request.SessionID = s.id })
	blocks, can := m.Blocks, s.agent.Capabilities.Prompt
	if m.Type == event.MessageCompact {
		if !slices.ContainsFunc(s.task.State().Commands, func(c event.Command) bool { return c.Name == "compact" }) {
			return request, fmt.Errorf("%s offers no /compact command", s.name)
		}
		blocks = event.Text(strings.TrimSpace("/compact " + event.PlainText(blocks)))
	}
	for _, b := range blocks {
		switch embedded := b.Type == event.BlockResource; {
		case b.Type == event.BlockImage && !can.Image, embedded && b.Payload != nil && !can.EmbeddedContext:
			return request, fmt.Errorf("%s cannot take the attachment %s", s.name, cmp.Or(b.Name, b.URI, b.MIME))
		case embedded && !can.EmbeddedContext:
			b = event.Block{Type: event.BlockText, Text: "Content of " + b.URI + ":\n" + b.Text}
		}
		content, err := acpv1.FromBlock(b, s.task.Payload)
		if err != nil {
			return request, err
		}
		request.Prompt = append(request.Prompt, content)
	}
	return request, nil
}
