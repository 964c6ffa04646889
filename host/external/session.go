package external

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/tools"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// A replay is over once the agent has been silent for replayQuiet, or after replayLimit.
const (
	replayQuiet = 250 * time.Millisecond
	replayLimit = 10 * time.Second
)

// phase says how to treat the messages and tool calls that the agent reports.
type phase int

const (
	live      phase = iota
	replaying       // the agent repeats what the log already has
	importing       // it is history that the log lacks, user messages included
)

// session binds a connection to a task.
type session struct {
	*connection
	sessionSetup
	task     engine.Task
	caller   config.Caller
	tools    *tools.Box
	ctx      context.Context // ends when the session does
	cancel   context.CancelFunc
	requests sync.WaitGroup
	updated  atomic.Bool // set by every update from the agent; see awaitReplay

	// Only the worker uses these, one turn at a time.
	fresh      bool         // the agent knows nothing of the task yet
	lost       string       // why the agent could not restore its earlier session
	announced  bool         // the log names this session as the one to restore
	instructed string       // the task's instructions, as the agent last got them
	rewound    []event.Span // the task's rewinds when the session began; one more calls for a new session
	unwatched  bool         // its watcher has returned, so it must be closed when its turn ends
	informed   int64        // the revision up to which the agent knows of reverts
	matched    event.Mode   // the task's mode, when the agent's was last matched to it

	mu         sync.Mutex
	id         string
	phase      phase
	turn       context.Context // nil between turns; ends with the turn or its cancel
	handedOver bool            // the agent was given the transcript
	message    string          // the id of the message being streamed

	settings []event.Setting
	oldModes bool // the "mode" setting is not a config option
	changing bool // we have asked for a change of settings

	// These are as the log last had them.
	logged   []event.Setting
	commands []event.Command
	window   event.WindowMeasured

	imported     []event.Block // the user message being imported
	importedSize int

	calls     map[string]*toolCall
	serving   map[string]context.CancelFunc // by request id
	terminals map[string]*terminal
	// interrupt ends the turn with a [redirection]. It is set while turn is.
	interrupt context.CancelCauseFunc

	speech speech
}

func (w *worker) openTools(caller config.Caller) *tools.Box {
	box := tools.Open(w.task)
	box.Use(caller)
	return box
}

// bind makes a connection a session of the worker's task. The session takes over box.
func (w *worker) bind(c *connection, caller config.Caller, setup sessionSetup, box *tools.Box) *session {
	state := w.task.State()
	s := &session{
		logged: state.Settings, commands: state.Commands, window: state.Window, rewound: state.Rewound,
		connection: c, sessionSetup: setup, task: w.task, caller: caller, tools: box,
		calls: map[string]*toolCall{}, serving: map[string]context.CancelFunc{}, terminals: map[string]*terminal{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	c.session.Store(s)
	return s
}

// locked calls fn under the session's lock, which is released even if fn panics.
func (s *session) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// emit logs an event. If that fails the host ends the run.
func (s *session) emit(data event.Data) {
	s.flushSpeech()
	_ = s.task.Emit(data)
}

// open restores the task's session if the agent can, and otherwise makes a new one.
func (s *session) open(ctx context.Context) error {
	before := s.task.State().Session(s.name)
	if before == nil {
		return s.setUp(ctx, acpv1.MethodNew, "", live)
	}
	var methods []string
	if s.agent.Capabilities.Session.Resume {
		methods = append(methods, acpv1.MethodResume)
	}
	if s.agent.Capabilities.Load {
		methods = append(methods, acpv1.MethodLoad)
	}
	s.lost = s.name + " cannot restore its sessions"
	for _, method := range methods {
		err := s.setUp(ctx, method, before.Session, replaying)
		if !isRefusal(err) || errors.Is(err, wire.AuthRequired) {
			return err
		}
		s.lost = "The earlier session could not be restored (" + err.Error() + ")"
	}
	return s.setUp(ctx, acpv1.MethodNew, "", live)
}

func (s *session) setUp(ctx context.Context, method, id string, phase phase) error {
	request := s.setupRequest()
	request.SessionID, s.fresh = id, id == ""
	s.locked(func() { s.id, s.phase = id, phase })
	result, err := call(ctx, s.connection, method, request, func(r acpv1.SetupResult) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.id = cmp.Or(id, r.SessionID)
		s.offered(r)
	})
	if err == nil && method == acpv1.MethodLoad {
		s.awaitReplay(ctx)
	}
	if err == nil && id == "" && result.SessionID == "" {
		return wire.Errorf(wire.AgentFailed, "%s gave its new session no id", s.name)
	}
	return err
}

// awaitReplay allows for an agent that answers session/load before it has sent
// all the history. The rest would pass for its reply to the next prompt.
func (s *session) awaitReplay(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, replayLimit)
	defer cancel()
	for quiet := false; !quiet; {
		s.updated.Store(false)
		quiet = wake.Sleep(ctx, replayQuiet) != nil || !s.updated.Load()
	}
	s.locked(s.endImport)
}

// announce logs the session as the one to restore. A new session is announced only with its first prompt.
// That prompt carries the transcript, which a restored session is never given.
func (s *session) announce(id string) {
	s.announced = id != ""
	s.emit(&event.AgentConnected{
		Engine: s.name, Session: id, Profile: profilePrefix + s.transport, Steering: s.agent.Meta.Steering.Supported,
		Name: cmp.Or(s.agent.Info.Title, s.agent.Info.Name), Version: s.agent.Info.Version,
	})
}

// unbind ends all that the session does for its task, and leaves the connection as it is.
func (s *session) unbind() {
	defer s.tools.Close()
	s.stopServing()
}

func (s *session) stopServing() {
	s.session.Store(nil)
	s.locked(s.cancel)
	s.requests.Wait()
	s.locked(s.endCalls)
}

func (s *session) close() {
	defer s.tools.Close() // last, because that would kill a confined agent before it could save its session
	var both sync.WaitGroup
	both.Go(fault.Contain(s.stopServing, nil))
	s.connection.close()
	both.Wait()
}
