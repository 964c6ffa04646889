package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/eventlog/json"
	"taskhost/host/fault"
	"taskhost/host/wake"
)

var (
	errWithdrawn = errors.New("it was withdrawn")
	errForgotten = errors.New("it no longer knows the session")
	errStarting  = errors.New("it is still starting")
)

// server is one connection, from its start to its end. A restart makes a new one.
type server struct {
	pool *Pool
	name string
	spec Spec

	ctx  context.Context // its cause says why the server ended
	stop context.CancelCauseFunc
	// ready is closed once session and tools are set. A start that fails ends ctx.
	ready      chan struct{}
	session    *sdk.ClientSession
	tools      []*Tool
	prompts    []*Prompt
	changed    atomic.Bool // the server says that its tools or prompts are different now
	neverReady atomic.Bool // it was launched and never became ready

	sessionDenied atomic.Bool // it answered a request by saying that it does not know the session

	// Only the run that is asking for tools uses these.
	waitUntil time.Time // A run waits for the server to start until this time. Zero means not at all.
	restarts  int       // since the run began
	reported  string    // the last problem that a run was told of
}

// serve holds the connection open until either side ends it.
func (s *server) serve() {
	link, err := s.dial()
	if err != nil {
		s.stop(err)
		return
	}
	defer link.close()
	if err := s.connect(link.transport); err != nil {
		// A missing login fails quickly, so the next run can afford to wait and see whether the person has logged in.
		s.neverReady.Store(!errors.Is(err, errLoginNeeded))
		s.stop(link.explain(err))
	} else {
		close(s.ready)
	}
	if s.session == nil {
		return
	}
	closed := make(chan struct{})
	context.AfterFunc(s.ctx, fault.Contain(func() {
		defer close(closed)
		_ = s.session.Close() // The cause is known already.
	}, nil))
	s.stop(link.explain(cmp.Or(s.session.Wait(), errors.New("it closed the connection"))))
	<-closed
}

func (s *server) connect(transport sdk.Transport) (err error) {
	ctx, cancel := context.WithTimeout(s.ctx, startTimeout)
	defer cancel()
	client := sdk.NewClient(&sdk.Implementation{Name: "taskhost", Version: "1"}, &sdk.ClientOptions{
		ToolListChangedHandler:   func(context.Context, *sdk.ToolListChangedRequest) { s.changed.Store(true) },
		PromptListChangedHandler: func(context.Context, *sdk.PromptListChangedRequest) { s.changed.Store(true) },
		Capabilities:             &sdk.ClientCapabilities{}, // no roots: they would override the folders that a server was given
		ElicitationHandler:       s.elicit,
	})
	s.session, err = client.Connect(ctx, transport, nil)
	if err != nil {
		return err
	}
	return s.fetch(ctx)
}

// fetch asks the server for its tools and prompts.
func (s *server) fetch(ctx context.Context) error {
	s.fetchPrompts(ctx)
	if has := s.session.InitializeResult().Capabilities; has != nil && has.Tools == nil {
		return nil
	}
	var tools []*Tool
	listed := 0
	for tool, err := range s.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		listed++
		if listed > maxTools {
			return fmt.Errorf("it lists more than %d tools", maxTools)
		}
		if s.spec.Only == nil || slices.Contains(s.spec.Only, tool.Name) {
			tools = append(tools, s.describe(tool))
		}
	}
	slices.SortFunc(tools, func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
	s.tools = tools
	return nil
}

// list returns the server's tools, waiting a while for one that is starting.
func (s *server) list(ctx context.Context) ([]*Tool, error) {
	if !s.isReady() {
		wait, cancel := context.WithDeadline(ctx, s.waitUntil)
		defer cancel()
		select {
		case <-s.ready:
		case <-s.ctx.Done():
		case <-wait.Done():
			if s.waitUntil.IsZero() {
				return nil, nil // The previous start failed, and that has been reported.
			}
			return nil, errStarting
		}
	}
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	if s.changed.Swap(false) {
		wait, cancel := context.WithTimeout(ctx, startWait)
		defer cancel()
		_ = s.fetch(wait) // If this fails, the previous list stays in use.
	}
	return s.tools, nil
}

func (s *server) isReady() bool { return wake.Closed(s.ready) }

// elicit runs on a goroutine of the SDK, which would not survive a panic.
func (s *server) elicit(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	return fault.CatchResult(func() (*sdk.ElicitResult, error) { return s.askPerson(ctx, req) })
}

func (s *server) askPerson(ctx context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	schema, err := json.Marshal(req.Params.RequestedSchema)
	if err != nil {
		return nil, err
	}
	values, err := s.pool.Ask(ctx, fmt.Sprintf("MCP server %q asks: %s", s.name, req.Params.Message), schema)
	switch {
	case err != nil:
		return &sdk.ElicitResult{Action: "cancel"}, nil //nolint:nilerr // nobody could answer, which the protocol has a word for
	case values == nil:
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	result := &sdk.ElicitResult{Action: "accept"}
	return result, json.Unmarshal(values, &result.Content)
}
