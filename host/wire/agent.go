package wire

import (
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// The methods about external agents.
//
// Prepare starts an agent and pauses it before any session exists. Its handle
// belongs to the connection that asked, and ends with a successful Choose, with
// ClosePrepared, with that connection, or after [PreparationLifetime]; from
// then on every use fails as [NotFound]. A call that the agent fails leaves
// the handle usable. A direct run needs none of this.
var (
	Agents        = Method[None, AgentList]{"agent.list", Observe}
	Prepare       = Method[PrepareRequest, Preparation]{"agent.prepare", Drive}
	AgentSessions = Method[SessionsRequest, SessionPage]{"agent.sessions", Drive}
	Authenticate  = Method[AuthenticateRequest, None]{"agent.authenticate", Drive}
	Choose        = Method[ChooseRequest, projections.State]{"agent.choose", Drive}
	ClosePrepared = Method[HandleRequest, None]{"agent.close", Drive}
	GetTrace      = Method[TraceRequest, TraceResult]{"task.trace", Observe}
)

// The limits of preparations.
const (
	MaxPreparedSessions = 500 // listed through one handle since its last refresh
	MaxPreparedCursors  = 100
	MaxPreparations     = 16 // open on one connection
	PreparationLifetime = 5 * time.Minute
)

// The transports that reach an external agent.
const (
	TransportStdio = "stdio"
	TransportNSXPC = "nsxpc"
)

// AgentFailed is the code of an error that an external agent gave, or of its crash.
const AgentFailed Code = "agent_failed"

// AgentList holds the configured agents and the well-known ones on the caller's PATH, by name.
type AgentList struct {
	Agents []AgentInfo `json:"agents"`
}

// AgentInfo says how an agent would be started.
type AgentInfo struct {
	Name       string   `json:"name"`
	Command    []string `json:"command"`
	Transport  string   `json:"transport,omitempty"` // if the config names one
	Configured bool     `json:"configured"`
	// Problem says why it cannot start, such as a command that is not installed.
	Problem string `json:"problem,omitempty"`
}

// PrepareRequest starts an agent for a project.
type PrepareRequest struct {
	Agent     string `json:"agent"`
	Folder    string `json:"folder,omitempty"` // absolute; the connection's if empty
	Transport string `json:"transport,omitempty"`
}

// Preparation is an initialized agent, as it described itself.
type Preparation struct {
	Handle  event.ID  `json:"handle"`
	Expires time.Time `json:"expires"`
	Agent   string    `json:"agent"`
	Folder  string    `json:"folder"`
	Profile string    `json:"profile"`
	Name    string    `json:"name,omitempty"`
	Version string    `json:"version,omitempty"`
	// CanList says that AgentSessions works, and CanRestore that a listed session can be chosen.
	CanList     bool         `json:"can_list"`
	CanRestore  bool         `json:"can_restore"`
	AuthMethods []AuthMethod `json:"auth_methods"`
}

// AuthMethod is a way to log in that an agent advertises.
type AuthMethod struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Type is [AuthByAgent], the only one that Authenticate accepts, [AuthInTerminal] or another.
	Type string `json:"type"`
	// Command is what a client runs in the person's terminal, for [AuthInTerminal]. It
	// adds the agent's env from the config to its own environment, and then Env.
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// The types of login.
const (
	AuthByAgent    = "agent"    // the agent carries it out itself
	AuthInTerminal = "terminal" // a client runs it, and exit status 0 means success
)

// HandleRequest names a preparation.
type HandleRequest struct {
	Handle event.ID `json:"handle"`
}

// SessionsRequest asks for a page of the agent's own sessions in the prepared
// folder. It fails as [Unsupported] unless the agent can list them, and as
// [AuthRequired] if the agent wants a login first.
type SessionsRequest struct {
	Handle event.ID `json:"handle"`
	// Cursor is the Next of an earlier page. Without one the listing starts
	// afresh, and what earlier pages held is forgotten.
	Cursor string `json:"cursor,omitempty"`
}

// SessionPage is a page of sessions, as the agent returned it.
type SessionPage struct {
	Sessions []AgentSession  `json:"sessions"`
	Next     string          `json:"next,omitempty"`
	Meta     json.RawMessage `json:"meta,omitempty"`
	// Truncated says that the agent has more than a preparation keeps.
	Truncated bool `json:"truncated,omitempty"`
}

// AgentSession is one of an agent's own sessions.
type AgentSession struct {
	ID      string          `json:"id"`
	Folder  string          `json:"folder"`
	Title   string          `json:"title,omitempty"`
	Updated string          `json:"updated,omitempty"` // ISO 8601, if the agent is right
	Meta    json.RawMessage `json:"meta,omitempty"`
	Task    event.ID        `json:"task,omitzero"` // the task that has this session already, if one does
}

// AuthenticateRequest has the agent carry out a login. It carries no credentials.
type AuthenticateRequest struct {
	Handle event.ID `json:"handle"`
	Method string   `json:"method"`
}

// ChooseRequest creates a task in the prepared folder and hands it the
// connection. Send to that task to go on.
type ChooseRequest struct {
	Handle event.ID `json:"handle"`
	// Session is an id that AgentSessions returned; its history is imported.
	// Empty starts a new session. A session that a task has already is a [Conflict].
	Session  string        `json:"session,omitempty"`
	Title    string        `json:"title,omitempty"`
	Worktree bool          `json:"worktree,omitempty"`
	Options  event.Options `json:"options,omitzero"` // the engine is the prepared agent
}

// TraceRequest asks for a run's protocol trace.
type TraceRequest struct {
	Task event.ID `json:"task"`
	Run  event.ID `json:"run,omitzero"` // the newest that has a trace, if zero
}

// TraceResult is a run's redacted trace. It has no frames if no external agent ran.
type TraceResult struct {
	Run    event.ID     `json:"run,omitzero"`
	Frames []TraceFrame `json:"frames"`
}

// TraceFrame is one line of a trace, as [event.TraceRecorded] stores it.
type TraceFrame struct {
	Time time.Time `json:"time"`
	// From is "host" or "agent", or "stdout", "stderr" or "trace" for what is no protocol frame.
	From  string          `json:"from"`
	Frame json.RawMessage `json:"frame,omitempty"`
	// Text stands in for Frame: other output, or a remark on what was left out.
	Text string `json:"text,omitempty"`
}
