package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/host/sandbox/proc"
	"taskhost/host/wake"
)

// turnedAwayKey is the context key of an *atomic.Bool, which is set if a server
// answers a request by saying that it does not know the session. Such a request has done nothing.
type turnedAwayKey struct{}

// forgotten reports whether the connection has ended after the server denied its session. The cause
// of the end does not tell, because the SDK may be the first to end it, with an error of its own.
func (s *server) forgotten() bool { return s.ctx.Err() != nil && s.sessionDenied.Load() }

// request calls send with the server's session. If the server has forgotten the session, as it does when it restarts, request begins a new one.
func (s *server) request(ctx context.Context, send func(context.Context, *sdk.ClientSession) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, fmt.Errorf("no answer in %s", callTimeout))
	defer cancel()
	if s.forgotten() {
		s = s.pool.successor(s)
	}
	var turnedAway atomic.Bool
	err := s.attempt(context.WithValue(ctx, turnedAwayKey{}, &turnedAway), send)
	if err != nil && turnedAway.Load() && ctx.Err() == nil {
		s.stop(errForgotten)
		err = s.pool.successor(s).attempt(ctx, send)
	}
	if err != nil {
		return fmt.Errorf("MCP server %q: %w", s.name, s.withoutURL(err))
	}
	return nil
}

func (s *server) attempt(ctx context.Context, send func(context.Context, *sdk.ClientSession) error) error {
	select {
	case <-s.ready:
	case <-s.ctx.Done():
	case <-ctx.Done():
	}
	// The connection of a stopped server stays open for a moment, and would still take the request.
	if err := cmp.Or(context.Cause(s.ctx), context.Cause(ctx)); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	// A write to a server that has stopped reading ignores ctx. Ending the server frees it.
	defer wake.AfterGrace(ctx, proc.Grace, func() { s.stop(errors.New("it stopped reading during a call")) })()
	if err := send(ctx, s.session); err != nil {
		return cmp.Or(context.Cause(s.ctx), context.Cause(ctx), err)
	}
	return nil
}
