package external

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/external/trace"
	"taskhost/host/external/transport"
	"taskhost/host/fault"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/secret"
	"taskhost/host/wake"
	"taskhost/host/wire"
	"taskhost/projections"
)

const (
	// answerTimeout bounds every request but a prompt, a steer and a login. It
	// allows for a command that downloads its agent first.
	answerTimeout = 2 * time.Minute
	// cancelDeadline is how long an agent has to end a cancelled turn. With the
	// time that killing it takes, it stays within the host's grace.
	cancelDeadline = 2500 * time.Millisecond
	maxError       = 8 << 10
)

// connection is one initialized agent process.
type connection struct {
	target
	link  *transport.Link
	rpc   *rpc.Conn
	trace *trace.Recorder
	agent acpv1.InitializeResult

	session     atomic.Pointer[session] // nil while no task has the connection
	initialized bool                    // initialize has been answered; only the read loop uses it
	overlong    atomic.Bool
	ended       chan struct{} // closed after the read loop
}

func (e *Engine) connect(ctx context.Context, caller config.Caller, t target, recorder *trace.Recorder) (*connection, error) {
	secrets := secret.Of(caller).WithEnv(t.Env)
	recorder.Hide(secrets)
	link, err := transport.Open(ctx, t.transport, t.Launch)
	if err != nil {
		return nil, wire.Errorf(wire.AgentFailed, "%s cannot start: %s", t.name, trace.Redact(secrets, err.Error()))
	}
	c := &connection{target: t, link: link, rpc: rpc.NewConn(&pacer{Reader: link, room: pipeSize()}, link), trace: recorder, ended: make(chan struct{})}
	c.rpc.Tap, c.rpc.Junk = c.tap, c.junk
	go func() {
		defer close(c.ended)
		// A panic closes this connection, since an update may have been lost. The link explains any other ending.
		if err := c.rpc.Serve(c.handle); errors.As(err, new(*fault.Panic)) {
			link.Close()
		}
	}()

	hello := acpv1.InitializeRequest{ProtocolVersion: acpv1.Version, Info: acpv1.Implementation{Name: "taskhost", Version: e.Build}}
	offer := &hello.Capabilities
	offer.FS.Read, offer.FS.Write, offer.Terminal, offer.Elicitation.Form, offer.Session.Notices = true, true, true, true, true
	offer.Meta.OutputDeltas, offer.Auth.Terminal = true, true
	agent, err := call[acpv1.InitializeResult](ctx, c, acpv1.MethodInitialize, hello, func(acpv1.InitializeResult) { c.initialized = true })
	if err == nil && agent.ProtocolVersion != acpv1.Version {
		err = wire.Errorf(wire.AgentFailed, "%s speaks ACP version %d, and taskhost version %d", t.name, agent.ProtocolVersion, acpv1.Version)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	c.agent = agent
	return c, nil
}

func (c *connection) tap(outgoing bool, line []byte) {
	if outgoing {
		c.trace.Add(trace.Host, line)
	} else {
		c.trace.Add(trace.Agent, line)
	}
}

// junk handles a line that is not a frame. One that is too long ends the connection, since it may be the answer that a turn waits for.
func (c *connection) junk(line []byte, err error) (frame []byte) {
	if errors.Is(err, rpc.ErrTooLong) {
		c.overlong.Store(true)
		c.link.Close()
		return nil
	}
	stray, frame := recoverFrame(line, c.initialized)
	c.trace.Add(trace.Stdout, stray)
	return frame
}

func (c *connection) handle(r *rpc.Request) {
	if s := c.session.Load(); s != nil && !c.overlong.Load() {
		s.handle(r)
		return
	}
	_ = r.Reply(nil, rpc.Errorf(rpc.CodeInvalidRequest, "no session is open"))
}

func (c *connection) alive() bool { return !wake.Closed(c.ended) }

func (c *connection) close() {
	c.link.Close()
	<-c.ended
}

// answer is how a request ended. Pass its error through [connection.explain] before showing it.
type answer[R any] struct {
	result R
	err    error
}

// start sends a request. If it succeeds and then is not nil, the read loop calls
// then with the result. That keeps the result in order with the agent's updates,
// and happens even if nobody waits for the answer any more.
func start[R any](c *connection, method string, params any, then func(R)) <-chan answer[R] {
	answered := make(chan answer[R], 1)
	_, err := c.rpc.Start(method, params, func(raw json.RawMessage, err error) {
		if c.overlong.Load() {
			err = rpc.ErrClosed // a frame was dropped, so the reply that this answer completes has a gap
		}
		a := answer[R]{err: err}
		if err == nil {
			a.err = rpc.Unmarshal(raw, &a.result)
		}
		if a.err == nil && then != nil {
			fault.Contain(func() { then(a.result) }, func(err error) { a.err = err })()
		}
		answered <- a
	})
	if err != nil {
		answered <- answer[R]{err: err}
	}
	return answered
}

// call sends a request and waits until ctx's deadline or, if it has none, for [answerTimeout].
func call[R any](ctx context.Context, c *connection, method string, params any, then func(R)) (result R, err error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, answerTimeout,
			wire.Errorf(wire.AgentFailed, "%s did not answer %s within %s", c.name, method, answerTimeout))
		defer cancel()
	}
	written := c.killIfStuck(ctx)
	answered := start(c, method, params, then)
	written()
	select {
	case a := <-answered:
		return a.result, c.explain(method, a.err)
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
}

// killIfStuck kills the agent unless release is called within [cancelDeadline]
// of ctx's end. Nothing else unblocks a write that the agent does not read.
func (c *connection) killIfStuck(ctx context.Context) (release func() (killed bool)) {
	return wake.AfterGrace(ctx, cancelDeadline, c.link.Close)
}

// refusal is the failure of a request that the agent answered with an error. The agent is still usable.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

// explain turns the failure of a request into words for a person, without secrets.
func (c *connection) explain(method string, err error) error {
	if err == nil {
		return nil
	}
	clean := func(text string) string {
		secrets := c.trace.Secrets()
		text = secrets.Replace(strings.ToValidUTF8(text, "\uFFFD"), trace.Mask) // first, so that the cut leaves no piece of one
		return trace.Redact(secrets, projections.Clip(text, maxError))
	}
	failure, answered := errors.AsType[*rpc.Error](err)
	switch {
	case answered && failure.Code == acpv1.CodeAuthRequired:
		return refusal{wire.Errorf(wire.AuthRequired, "%s: %s; log in with `taskhost agents login %s`", c.name, clean(describe(failure)), c.name)}
	case answered:
		return refusal{wire.Errorf(wire.AgentFailed, "%s: %s", c.name, clean(describe(failure)))}
	case errors.As(err, new(*fault.Panic)):
		c.close()
		return wire.Errorf(wire.Internal, "%s was stopped: %v", c.name, clean(err.Error()))
	case !errors.Is(err, rpc.ErrClosed):
		return wire.Errorf(wire.AgentFailed, "%s, %s: %s", c.name, method, clean(err.Error()))
	case c.overlong.Load():
		<-c.ended
		return wire.Errorf(wire.AgentFailed, "%s was stopped: its %v", c.name, rpc.ErrTooLong)
	}
	ending := c.link.Ending()
	<-c.ended
	c.trace.Add(trace.Stderr, []byte(ending))
	return wire.Errorf(wire.AgentFailed, "%s stopped: %s", c.name, clean(ending))
}

// describe returns an error's message with its data, which is where agents put the cause of an "Internal error".
func describe(e *rpc.Error) string {
	var data struct {
		Message string `json:"message"`
		Details string `json:"details"`
	}
	detail := ""
	if rpc.Unmarshal(e.Data, &detail) != nil && rpc.Unmarshal(e.Data, &data) == nil {
		detail = strings.TrimSpace(data.Message + " " + data.Details)
	}
	if strings.Contains(e.Message, detail) {
		return e.Message
	}
	return fmt.Sprintf("%s (%s)", e.Message, detail)
}
