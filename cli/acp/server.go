package acp

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
)

const (
	// maxRequests is how many of an editor's requests may be in hand, open prompts aside.
	maxRequests = 4096
	// drainFor is how long the requests in hand get to finish at the end of input.
	drainFor = 10 * time.Second
	// abandonAfter is how long a write that the editor does not read may delay our exit.
	abandonAfter = time.Second
)

// Config says how the adapter reaches its host, and what it asks for there.
type Config struct {
	// Client locates the host. The adapter fills in who it is and what it may do.
	Client client.Options
	// Options are the choices that new tasks begin with.
	Options event.Options
	// Far says that the host is on another machine.
	Far bool
}

// errDetached ends a connection that the editor has left.
var errDetached = errors.New("the editor has detached")

type server struct {
	Config
	conn *rpc.Conn
	life context.Context
	end  context.CancelCauseFunc
	// editor is set by the read loop before anything else starts.
	editor *acpv1.ClientCapabilities
	link   link

	slots         chan struct{}
	requests      sync.WaitGroup
	background    sync.WaitGroup
	refreshModels sync.Once

	mu       sync.Mutex
	sessions map[event.ID]*session
	closing  bool
}

// Serve talks to an editor until its input ends, ctx does, or the account that
// it works under is left. It then detaches from the host, where runs go on.
// A read or a write that is stuck by then ends when the caller closes its stream.
func Serve(ctx context.Context, in io.Reader, out io.Writer, config Config) error {
	s := &server{Config: config, slots: make(chan struct{}, maxRequests), sessions: map[event.ID]*session{}}
	s.life, s.end = context.WithCancelCause(ctx)
	s.conn = rpc.NewConn(in, output{out, s.end})
	go func() {
		err := s.conn.Serve(s.handle)
		wait(s.life, &s.requests, drainFor)
		if err == nil {
			err = errDetached
		}
		s.end(err)
	}()
	<-s.life.Done()
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.link.close()
	wait(context.Background(), &s.background, abandonAfter)
	if err := context.Cause(s.life); !errors.Is(err, errDetached) && ctx.Err() == nil {
		return err
	}
	return nil
}

// output ends the connection when the editor closes its side.
type output struct {
	io.Writer
	end context.CancelCauseFunc
}

func (o output) Write(p []byte) (int, error) {
	n, err := o.Writer.Write(p)
	if err != nil {
		o.end(errDetached)
	}
	return n, err
}

func wait(ctx context.Context, group *sync.WaitGroup, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	go func() {
		group.Wait()
		cancel()
	}()
	<-ctx.Done()
}

// spawn runs work unless the connection has ended.
func (s *server) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.background.Go(work)
	}
}

// serve runs work that the end of input waits for. Only the read loop calls it,
// and is held up by an editor that floods us.
func (s *server) serve(work func()) {
	select {
	case s.slots <- struct{}{}:
	case <-s.life.Done():
		return
	}
	s.requests.Add(1)
	s.spawn(func() {
		defer s.requests.Done()
		defer func() { <-s.slots }()
		work()
	})
}

// handle sorts a message from the editor.
func (s *server) handle(r *rpc.Request) {
	if s.editor == nil {
		s.meet(r)
	}
	var err error
	switch r.Method {
	case acpv1.MethodInitialize:
		reply(r, s.introduce(), nil) // at once: it must be the first answer
	case acpv1.MethodAuthenticate:
		err = respond(s, r, s.authenticate)
	case acpv1.MethodList:
		err = respond(s, r, s.list)
	case acpv1.MethodDelete:
		err = respond(s, r, s.delete)
	case acpv1.MethodSetTitle:
		err = respond(s, r, s.setTitle)
	case acpv1.MethodNew:
		err = s.create(r)
	case acpv1.MethodLoad, acpv1.MethodResume:
		err = s.restore(r)
	case acpv1.MethodSetMode, acpv1.MethodSetOption:
		err = s.configure(r)
	case acpv1.MethodPrompt:
		err = s.prompt(r)
	case acpv1.MethodSteer:
		err = s.steer(r)
	case acpv1.MethodCancel:
		err = s.cancel(r)
	case acpv1.MethodWithdraw:
		err = s.cancelRequest(r)
	default:
		err = rpc.Errorf(rpc.CodeMethodNotFound, "taskhost has no method %.80q", r.Method)
	}
	if err != nil && !r.IsNotification() {
		s.serve(func() { reply(r, nil, err) })
	}
}

// respond answers a request that needs no session, from a goroutine of its own.
func respond[P any](s *server, r *rpc.Request, answer func(host, P) (any, error)) error {
	var params P
	if err := r.Decode(&params); err != nil {
		return err
	}
	s.serve(func() {
		var result any
		h, err := s.host()
		if err == nil {
			result, err = answer(h, params)
		}
		reply(r, result, err)
	})
	return nil
}

func reply(r *rpc.Request, result any, err error) {
	_ = r.Reply(result, refusal(err)) // a failed write has ended the connection
}

func invalid(format string, args ...any) error {
	return rpc.Errorf(rpc.CodeInvalidParams, format, args...)
}

// refusal gives an error of the host its ACP code, and keeps its own in the data.
func refusal(err error) error {
	if _, ours := errors.AsType[*rpc.Error](err); ours || err == nil {
		return err
	}
	code := wire.CodeOf(err)
	refused := &rpc.Error{Code: rpc.CodeInternal, Message: err.Error()}
	refused.Data, _ = json.Marshal(wire.ErrorData{Code: code}) // a string always encodes
	switch code {
	case wire.AuthRequired:
		refused.Code = acpv1.CodeAuthRequired
	case wire.NotFound, wire.Deleted:
		refused.Code = acpv1.CodeNotFound
	case wire.Invalid, wire.TooLarge, wire.Ambiguous, wire.Conflict:
		refused.Code = rpc.CodeInvalidParams
	default:
	}
	return refused
}

func (s *server) attached() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.sessions))
}
