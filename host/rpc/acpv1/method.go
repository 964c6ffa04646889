package acpv1

import "taskhost/eventlog/json"

// Version is the protocol version that this package describes.
const Version = 1

// The methods of an agent. MethodCancel is a notification, and MethodSteer an
// extension that [AgentMeta] advertises.
const (
	MethodInitialize   = "initialize"
	MethodAuthenticate = "authenticate"
	MethodNew          = "session/new"
	MethodLoad         = "session/load"
	MethodResume       = "session/resume"
	MethodList         = "session/list"
	MethodDelete       = "session/delete"
	MethodSetTitle     = "session/set_title"
	MethodSetMode      = "session/set_mode"
	MethodSetOption    = "session/set_config_option"
	MethodPrompt       = "session/prompt"
	MethodCancel       = "session/cancel"
	MethodSteer        = "_session/steering"
)

// The methods of a client that every side uses. MethodUpdate is a notification.
const (
	MethodUpdate     = "session/update"
	MethodPermission = "session/request_permission"
	MethodElicit     = "elicitation/create"
)

// MethodWithdraw is the notification by which either side takes back a request.
const MethodWithdraw = "$/cancel_request"

// The JSON-RPC error codes that ACP adds.
const (
	CodeAuthRequired = -32000
	CodeNotFound     = -32002
)

// Flag is a capability that is signalled by an object, and otherwise omitted.
type Flag bool

// MarshalJSON implements [json.Marshaler].
func (Flag) MarshalJSON() ([]byte, error) { return []byte("{}"), nil }

// UnmarshalJSON also takes true, which can mean nothing else.
func (f *Flag) UnmarshalJSON(text []byte) error {
	*f = text[0] == '{' || text[0] == 't'
	return nil
}

// Implementation names a client or an agent.
type Implementation struct {
	Name    string `json:"name"`
	Title   string `json:"title,omitempty"`
	Version string `json:"version"`
}

// InitializeRequest opens a connection.
type InitializeRequest struct {
	ProtocolVersion int                `json:"protocolVersion"`
	Capabilities    ClientCapabilities `json:"clientCapabilities"`
	Info            Implementation     `json:"clientInfo,omitzero"`
}

// ClientCapabilities is what a client offers.
type ClientCapabilities struct {
	FS struct {
		Read  bool `json:"readTextFile"`
		Write bool `json:"writeTextFile"`
	} `json:"fs,omitzero"`
	Terminal bool `json:"terminal,omitempty"`
	Auth     struct {
		Terminal bool `json:"terminal"`
	} `json:"auth,omitzero"`
	Session struct {
		Notices    Flag `json:"notices,omitzero"`
		Compaction Flag `json:"compaction,omitzero"`
	} `json:"session,omitzero"`
	Elicitation struct {
		Form Flag `json:"form,omitzero"`
	} `json:"elicitation,omitzero"`
	Meta struct {
		// TerminalAuth is how Zed offered a terminal before Auth.Terminal existed.
		TerminalAuth bool `json:"terminal-auth,omitempty"`
		// OutputDeltas asks for a command's output as it arrives: see [ToolMeta].
		OutputDeltas bool `json:"terminal_output_delta,omitempty"`
		// TerminalOutput asks for the same under Zed's name for it.
		TerminalOutput bool `json:"terminal_output,omitempty"`
	} `json:"_meta,omitzero"`
}

// InitializeResult accepts a connection.
type InitializeResult struct {
	ProtocolVersion int               `json:"protocolVersion"`
	Capabilities    AgentCapabilities `json:"agentCapabilities"`
	AuthMethods     []AuthMethod      `json:"authMethods,omitzero"`
	Info            Implementation    `json:"agentInfo,omitzero"`
	Meta            AgentMeta         `json:"_meta,omitzero"`
}

// AgentCapabilities is what an agent offers.
type AgentCapabilities struct {
	Load   bool `json:"loadSession"`
	Prompt struct {
		Image           bool `json:"image"`
		EmbeddedContext bool `json:"embeddedContext"`
	} `json:"promptCapabilities"`
	MCP struct {
		HTTP bool `json:"http"`
	} `json:"mcpCapabilities"`
	Session struct {
		List        Flag `json:"list,omitzero"`
		Resume      Flag `json:"resume,omitzero"`
		Delete      Flag `json:"delete,omitzero"`
		Title       Flag `json:"title,omitzero"`
		Directories Flag `json:"additionalDirectories,omitzero"`
	} `json:"sessionCapabilities"`
}

// AgentMeta advertises an agent's extensions.
type AgentMeta struct {
	Steering struct {
		Supported bool `json:"supported"`
	} `json:"steering,omitzero"`
}

// AuthMethod is a way to log in. With no Type, or "agent", it goes to
// [MethodAuthenticate]; with "terminal" the client reruns the agent's command with Args appended and Env set.
type AuthMethod struct {
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Type        string          `json:"type,omitempty"`
	Args        []string        `json:"args,omitempty"`
	Env         Pairs           `json:"env,omitempty"` // only read: ACP wants an object here, and Pairs writes a list
	Meta        json.RawMessage `json:"_meta,omitempty"`
}

// AuthenticateRequest logs in by an advertised method.
type AuthenticateRequest struct {
	MethodID string `json:"methodId"`
}

// SessionRequest names a session: the whole of a cancel or a delete.
type SessionRequest struct {
	SessionID string `json:"sessionId"`
}

// SetupRequest creates a session or, with SessionID, loads or resumes one.
type SetupRequest struct {
	SessionID   string      `json:"sessionId,omitempty"`
	Cwd         string      `json:"cwd"`
	Directories []string    `json:"additionalDirectories,omitempty"`
	MCPServers  []MCPServer `json:"mcpServers"` // never nil when sent
	Meta        Meta        `json:"_meta,omitzero"`
}

// SetupResult answers a [SetupRequest]. Only a new session's has SessionID.
type SetupResult struct {
	SessionID     string         `json:"sessionId,omitempty"`
	Modes         *Modes         `json:"modes,omitempty"`
	ConfigOptions []ConfigOption `json:"configOptions,omitzero"`
	Meta          Meta           `json:"_meta,omitzero"`
}

// ListRequest asks for a page of sessions.
type ListRequest struct {
	Cwd    string `json:"cwd,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// ListResult is a page of sessions.
type ListResult struct {
	Sessions   []SessionInfo `json:"sessions"`
	NextCursor string        `json:"nextCursor,omitempty"`
}

// SessionInfo is a session's line in a list.
type SessionInfo struct {
	SessionID string          `json:"sessionId"`
	Cwd       string          `json:"cwd"`
	Title     string          `json:"title,omitempty"`
	UpdatedAt string          `json:"updatedAt,omitempty"`
	Meta      json.RawMessage `json:"_meta,omitempty"`
}

// Title is a session's title: with SessionID the request to set it, and without the answer.
type Title struct {
	SessionID string `json:"sessionId,omitempty"`
	Title     string `json:"title"`
}

// SetModeRequest changes the mode, the way that came before config options.
type SetModeRequest struct {
	SessionID string `json:"sessionId"`
	ModeID    string `json:"modeId"`
}

// SetOptionRequest changes a config option.
type SetOptionRequest struct {
	SessionID string `json:"sessionId"`
	ConfigID  string `json:"configId"`
	Value     string `json:"value"`
}

// SetOptionResult holds every option, as changed.
type SetOptionResult struct {
	ConfigOptions []ConfigOption `json:"configOptions"`
}

// PromptRequest starts a turn or, as a [MethodSteer], joins one.
type PromptRequest struct {
	SessionID string     `json:"sessionId"`
	Prompt    Prompt     `json:"prompt"`
	Meta      PromptMeta `json:"_meta,omitzero"`
}

// PromptMeta holds the extensions of a [PromptRequest].
type PromptMeta struct {
	Steering struct {
		// IdleBehavior is [SteerPromptRequired], or empty to start a turn if none runs.
		IdleBehavior string `json:"idleBehavior,omitempty"`
	} `json:"steering,omitzero"`
	Taskhost Mark `json:"taskhost,omitzero"`
}

// Mark is what taskhost puts under "_meta.taskhost".
type Mark struct {
	Receipt string `json:"receipt,omitempty"`
	Cursor  string `json:"cursor,omitempty"`
	Reset   bool   `json:"reset,omitempty"`
}

// Meta is a "_meta" that holds only a [Mark].
type Meta struct {
	Taskhost Mark `json:"taskhost,omitzero"`
}

// PromptResult ends a turn.
type PromptResult struct {
	StopReason string `json:"stopReason"`
	Meta       Meta   `json:"_meta,omitzero"`
}

// The outcomes of a steer.
const (
	SteerInjected       = "injected"
	SteerStartedNewTurn = "startedNewTurn"
	SteerPromptRequired = "promptRequired"
	SteerFailed         = "failed"
)

// SteerResult says what became of a steer.
type SteerResult struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"`
	Meta    Meta   `json:"_meta,omitzero"`
}
