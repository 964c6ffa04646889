package event

import (
	"cmp"
	"maps"
)

// Mode is how much an engine may do without asking.
type Mode string

// The permission modes, from least to most permissive.
const (
	ModeReadOnly Mode = "read-only"
	ModeAsk      Mode = "ask"
	ModeEdit     Mode = "edit"
	ModeAuto     Mode = "auto"
)

// Modes lists the permission modes, from least to most permissive.
var Modes = []Mode{ModeReadOnly, ModeAsk, ModeEdit, ModeAuto}

// The engines that are not external agents. Any other name is an agent's.
const (
	EngineBuiltin = "builtin"
	EngineShell   = "shell"
)

// Options are a task's choices. An empty field is left as it was.
type Options struct {
	Engine    string `json:"engine,omitempty"`
	Model     string `json:"model,omitempty"` // PROVIDER/MODEL, or an agent's own name for one
	Mode      Mode   `json:"mode,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	// Unattended makes the task work alone: whatever would be a question is refused.
	Unattended *bool `json:"unattended,omitempty"`
	// Computer turns computer use on or off.
	Computer *bool `json:"computer,omitempty"`
	// Agent holds values for an external agent's own options, by id.
	Agent map[string]string `json:"agent,omitempty"`
	// Instructions are added to the system prompt.
	Instructions string `json:"instructions,omitempty"`
	// TimeoutMS bounds the run of the message that has it. Unlike the rest, it does not stay with the task.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	// Check is a command that has to succeed before a run counts as completed. An empty one turns that off.
	Check *string `json:"check,omitempty"`
	// CheckRetries is how many times in one run a failed check goes back to the engine.
	CheckRetries *int `json:"check_retries,omitempty"`
}

// With returns o overridden by change. Choices that belong to one engine do
// not follow a task to another.
func (o Options) With(change Options) Options {
	if change.Engine != "" && o.Engine != "" && change.Engine != o.Engine {
		o.Model, o.Reasoning, o.Agent = "", "", nil
	}
	o.Engine = cmp.Or(change.Engine, o.Engine)
	o.Model = cmp.Or(change.Model, o.Model)
	o.Mode = cmp.Or(change.Mode, o.Mode)
	o.Reasoning = cmp.Or(change.Reasoning, o.Reasoning)
	o.Unattended = cmp.Or(change.Unattended, o.Unattended)
	o.Instructions = cmp.Or(change.Instructions, o.Instructions)
	o.Computer = cmp.Or(change.Computer, o.Computer)
	o.Check = cmp.Or(change.Check, o.Check)
	o.CheckRetries = cmp.Or(change.CheckRetries, o.CheckRetries)
	if len(change.Agent) > 0 {
		merged := map[string]string{}
		maps.Copy(merged, o.Agent)
		maps.Copy(merged, change.Agent)
		o.Agent = merged
	}
	return o
}

// IsUnattended reports whether Unattended is on.
func (o Options) IsUnattended() bool { return o.Unattended != nil && *o.Unattended }

// ModeOr returns the chosen mode, or else the usual one. Unattended work
// implies edit, unless the usual mode is read-only.
func (o Options) ModeOr(usual Mode) Mode {
	if o.IsUnattended() && usual != ModeReadOnly {
		usual = ModeEdit
	}
	return cmp.Or(o.Mode, usual, ModeAsk)
}

// TaskCreated is the first event of every task.
type TaskCreated struct {
	Folder   string    `json:"folder"`
	Real     string    `json:"real,omitempty"`    // where Folder led, if that was through a link
	Folders  []string  `json:"folders,omitempty"` // further folders that tools may use
	Title    string    `json:"title,omitempty"`
	Options  Options   `json:"options,omitzero"`
	Parent   ID        `json:"parent,omitzero"` // the task that delegated to this one
	Worktree *Worktree `json:"worktree,omitempty"`
	By       Actor     `json:"by"`
}

// TaskChanged renames a task, moves it or changes its options.
type TaskChanged struct {
	Title   string    `json:"title,omitempty"`
	Folder  string    `json:"folder,omitempty"`
	Real    string    `json:"real,omitempty"` // as in [TaskCreated]
	Folders *[]string `json:"folders,omitempty"`
	Options Options   `json:"options,omitzero"`
	By      Actor     `json:"by"`
}

// TaskCopied follows events copied by a fork or an import. The queue, open
// work and external session of the original do not carry over.
type TaskCopied struct {
	From     ID      `json:"from"`
	Revision int64   `json:"revision"`
	At       int64   `json:"at,omitempty"` // the revision asked for, which Revision may precede
	Imported bool    `json:"imported,omitempty"`
	Options  Options `json:"options,omitzero"`
	By       Actor   `json:"by"`
}

// MessageType says what a message asks for.
type MessageType string

// The types of message.
const (
	MessagePrompt  MessageType = "prompt"
	MessageSteer   MessageType = "steer"   // joins the running turn; a prompt if there is none
	MessageShell   MessageType = "shell"   // its text is a command; no model is involved
	MessageCompact MessageType = "compact" // its text, if any, says what to keep
)

// MessageAdmitted puts a message in the queue. Its options apply to the task
// from the moment that it runs.
type MessageAdmitted struct {
	Type    MessageType `json:"type"`
	Blocks  []Block     `json:"blocks"`
	Options Options     `json:"options,omitzero"`
	// Creates says that the same admission created the task.
	Creates bool `json:"creates,omitempty"`
	// Transport is how an external agent must be reached, if the sender requires one way.
	Transport string `json:"transport,omitempty"`
	By        Actor  `json:"by"`
}

// MessageRetried queues the last run's message again, without repeating it in
// the timeline or in the model's context.
type MessageRetried struct {
	Message   ID      `json:"message"`
	Options   Options `json:"options,omitzero"`
	Transport string  `json:"transport,omitempty"`
	By        Actor   `json:"by"`
}

// MessageWithdrawn takes a message out of the queue.
type MessageWithdrawn struct {
	Message ID    `json:"message"`
	By      Actor `json:"by"`
}

// MessageImported is a user message from an external agent's own history.
type MessageImported struct {
	Blocks []Block `json:"blocks"`
}

// SteerDelivered moves a steer from the queue into the running turn.
type SteerDelivered struct {
	Message ID `json:"message"`
}

// QueueContinued releases every held message.
type QueueContinued struct {
	By Actor `json:"by"`
}

// RunStarted takes a message from the queue. Nothing is inferred before it is on disk.
type RunStarted struct {
	Run     ID      `json:"run"`     // the receipt of the admission
	Options Options `json:"options"` // as resolved for this run
	// Profile is the runtime profile of an external agent, such as "acp-v1-stdio".
	Profile string `json:"profile,omitempty"`
	// Checkpoints says that the run's changes to files are logged whatever makes them, and not only those of the file tools.
	Checkpoints bool `json:"checkpoints,omitempty"`
}

// Outcome is how a run ended.
type Outcome string

// The outcomes of a run.
const (
	Completed   Outcome = "completed"
	Cancelled   Outcome = "cancelled"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
)

// Reason refines an [Outcome]. The set is open.
type Reason string

// The reasons that this build gives.
const (
	ReasonMaxTokens    Reason = "max_tokens"
	ReasonMaxSteps     Reason = "max_steps"
	ReasonNoProgress   Reason = "no_progress"
	ReasonTimeout      Reason = "timeout"
	ReasonRefusal      Reason = "refusal"
	ReasonAuthRequired Reason = "auth_required"
	ReasonHostStopped  Reason = "host_stopped"
	ReasonStorage      Reason = "storage"
)

// RunEnded closes a run.
type RunEnded struct {
	Run     ID      `json:"run"`
	Outcome Outcome `json:"outcome"`
	Reason  Reason  `json:"reason,omitempty"`
	Error   string  `json:"error,omitempty"`
	// Hold keeps the queued messages waiting until a person continues them.
	Hold bool  `json:"hold,omitempty"`
	By   Actor `json:"by,omitzero"` // who cancelled
}

// Notice is a remark for the person, such as a change of engine.
type Notice struct {
	Warning bool   `json:"warning,omitempty"`
	Text    string `json:"text"`
	// Note, if set, is what the engine's model is told of the same matter.
	Note string `json:"note,omitempty"`
}

// DelegateStarted records a child task that this one delegated to.
type DelegateStarted struct {
	Task   ID     `json:"task"`
	Engine string `json:"engine"`
}
