package wire

import (
	"reflect"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// The methods that drive a task.
var (
	Send          = Method[SendRequest, Admission]{"task.send", Drive}
	Retry         = Method[RetryRequest, Admission]{"task.retry", Drive}
	Answer        = Method[AnswerRequest, Admission]{"task.answer", Drive}
	Lookup        = Method[LookupRequest, LookupResult]{"receipt.lookup", Observe}
	Create        = Method[CreateRequest, projections.State]{"task.create", Drive}
	Change        = Method[ChangeRequest, projections.State]{"task.change", Drive}
	Wake          = Method[WakeRequest, None]{"task.wake", Drive}
	Exclude       = Method[ExcludeRequest, None]{"task.exclude", Drive}
	Cancel        = Method[CancelRequest, CancelResult]{"task.cancel", Drive}
	ContinueQueue = Method[TaskRequest, None]{"queue.continue", Drive}
	Delete        = Method[TaskRequest, DeleteResult]{"task.delete", Drive}
	DeleteMany    = Method[DeleteRequest, DeleteResult]{"task.delete_many", Drive}
	OfferMCP      = Method[OfferMCPRequest, None]{"task.offer_mcp", Drive}
	Settings      = Method[SettingsRequest, SettingsResult]{"task.settings", Observe}
)

// The limits of one task.
const (
	MaxMessageBytes = 32 << 20 // a message's text and attachments
	MaxTextBytes    = 8 << 20  // a message's text
	MaxQueueBytes   = 16 << 20 // the text of all queued messages
	MaxBlocks       = 256      // blocks in a message
	MaxQueue        = 1000     // queued messages
	MaxTitleBytes   = 1024
)

// Once is a request that happens once for its receipt, however often it is sent.
type Once interface {
	// ReceiptField returns where the request keeps its receipt.
	ReceiptField() *event.ID
}

// Admission is the answer to a [Once] request, and to every repetition of it.
type Admission struct {
	Task     event.ID `json:"task"`
	Revision int64    `json:"revision"`
	Receipt  event.ID `json:"receipt"`
}

// Cursor returns the position just after the admitted event.
func (a Admission) Cursor() event.Cursor {
	return event.Cursor{Revision: a.Revision, Receipt: a.Receipt}
}

// TaskRequest names a task.
type TaskRequest struct {
	Task event.ID `json:"task"`
}

// NewTask describes a task to create.
type NewTask struct {
	Folder   string   `json:"folder,omitempty"` // absolute; the connection's if empty
	Folders  []string `json:"folders,omitempty"`
	Title    string   `json:"title,omitempty"`
	Worktree bool     `json:"worktree,omitempty"` // give the task its own git worktree
	// WithChanges starts the worktree with the checkout's uncommitted changes.
	WithChanges bool `json:"with_changes,omitempty"`
}

// SendRequest admits a message. With no Task it creates one, as New describes.
type SendRequest struct {
	Receipt event.ID          `json:"receipt"`
	Task    event.ID          `json:"task,omitzero"`
	New     NewTask           `json:"new,omitzero"`
	Type    event.MessageType `json:"type,omitempty"` // a prompt if empty
	// Blocks carry an attachment's bytes in Payload.Data; the host fills in the hash.
	Blocks  []event.Block `json:"blocks"`
	Options event.Options `json:"options,omitzero"` // only what the person chose
	// Mentions are the paths that a person typed as @path. The host attaches those that exist.
	Mentions []string `json:"mentions,omitempty"`
	// Session makes the new task go on with this session of the agent Options.Engine, whose history is imported first.
	Session string `json:"session,omitempty"`
	// IfRunning refuses a steer as [NotRunning] when there is no turn to join.
	IfRunning bool `json:"if_running,omitempty"`
	// Transport is how an external agent must be reached. Empty leaves it to the config.
	Transport string `json:"transport,omitempty"`
}

// RetryRequest runs the message of the last run again, if that did not complete.
type RetryRequest struct {
	Receipt   event.ID      `json:"receipt"`
	Task      event.ID      `json:"task"`
	Options   event.Options `json:"options,omitzero"`
	Transport string        `json:"transport,omitempty"`
}

// AnswerRequest answers a question. All but the first answer fail as [Settled].
type AnswerRequest struct {
	Receipt  event.ID `json:"receipt"`
	Task     event.ID `json:"task"`
	Question event.ID `json:"question"`
	event.Answer
}

// ReceiptField implements [Once].
func (r *SendRequest) ReceiptField() *event.ID { return &r.Receipt }

// ReceiptField implements [Once].
func (r *RetryRequest) ReceiptField() *event.ID { return &r.Receipt }

// ReceiptField implements [Once].
func (r *AnswerRequest) ReceiptField() *event.ID { return &r.Receipt }

// LookupRequest asks what became of a receipt.
type LookupRequest struct {
	Receipt event.ID `json:"receipt"`
	// Relayed says that the caller passes requests on for others, so the one with this
	// receipt may yet come on its own connection. If so it is refused as [Overtaken] too.
	Relayed bool `json:"relayed,omitempty"`
}

// LookupResult is definite. A request that was not admitted will not be, unless it is sent again.
type LookupResult struct {
	Admission *Admission `json:"admission,omitempty"` // nil if not admitted
	Deleted   bool       `json:"deleted,omitempty"`   // admitted to a task that is gone
}

// CreateRequest creates a task with no message. It is not listed until it has
// one. It fails as [AuthRequired] if no engine could run it.
type CreateRequest struct {
	NewTask
	Options event.Options `json:"options,omitzero"`
}

// ChangeRequest renames a task, moves it or changes its options. Empty fields
// are left as they are. A new mode applies at once, the rest from the next run.
type ChangeRequest struct {
	Task    event.ID      `json:"task"`
	Title   string        `json:"title,omitempty"`
	Folder  string        `json:"folder,omitempty"`
	Folders *[]string     `json:"folders,omitempty"`
	Options event.Options `json:"options,omitzero"`
}

// IsEmpty reports whether r would change nothing.
func (r ChangeRequest) IsEmpty() bool {
	return reflect.ValueOf(ChangeRequest{Title: r.Title, Folder: r.Folder, Folders: r.Folders, Options: r.Options}).IsZero()
}

// WakeRequest starts a task's external agent ahead of the first message, so
// that its options and commands are in the log to choose from. It does nothing
// for the built-in engine, or once the agent has said what it offers.
type WakeRequest struct {
	Task      event.ID `json:"task"`
	Transport string   `json:"transport,omitempty"` // as in [SendRequest]
}

// ExcludeRequest takes a part out of the model's context, or puts it back.
type ExcludeRequest struct {
	Task event.ID `json:"task"`
	event.Part
	Excluded bool `json:"excluded"`
}

// CancelRequest names a message or a run. It never touches any other.
type CancelRequest struct {
	Task    event.ID `json:"task"`
	Message event.ID `json:"message"`
	// IfQueued only withdraws: a message that has started is left running.
	IfQueued bool `json:"if_queued,omitempty"`
}

// CancelEffect is what a cancel did.
type CancelEffect string

// The effects of a cancel.
const (
	CancelStopping  CancelEffect = "stopping"  // the run's end follows in the log
	CancelWithdrawn CancelEffect = "withdrawn" // the message was still queued
	CancelNothing   CancelEffect = "nothing"
)

// CancelResult says what a cancel did.
type CancelResult struct {
	Effect CancelEffect `json:"effect"`
}

// DeleteRequest deletes several tasks, which is faster than one at a time.
type DeleteRequest struct {
	Tasks []event.ID `json:"tasks"`
	// Seen describes the tasks as the person saw them when they confirmed. One
	// that has had a new message or run since then is kept.
	Seen []SeenTask `json:"seen,omitempty"`
}

// SeenTask holds the fields of a [projections.Summary] that a confirmation depends on.
type SeenTask struct {
	Task     event.ID             `json:"task"`
	State    projections.Activity `json:"state"`
	Messages int                  `json:"messages"`
	Updated  time.Time            `json:"updated"`
}

// DeleteResult lists what may still hold some of a deleted task's text.
type DeleteResult struct {
	Kept    []event.ID `json:"kept,omitempty"`    // not deleted, because they were used after they were seen
	Tasks   []event.ID `json:"tasks,omitempty"`   // forks, origins, parents and children
	Backups []string   `json:"backups,omitempty"` // files
	// Worktrees were kept, because they have unsaved work or another task is in them.
	Worktrees []string `json:"worktrees,omitempty"`
	// Removal holds the commands, each with its arguments, that would remove those worktrees all the same.
	Removal [][]string `json:"removal,omitempty"`
}

// MCPServer says how to reach an MCP server: by Command or by URL.
type MCPServer struct {
	Name    string            `json:"name"`
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// OfferMCPRequest replaces the MCP servers that this connection lends to a
// task. They are never stored and go when the connection does. A name that the
// config uses, or that another connection lends differently, is a [Conflict].
type OfferMCPRequest struct {
	Task    event.ID    `json:"task"`
	Servers []MCPServer `json:"servers"`
}

// SettingsRequest asks what can be chosen, for a task or, with none, for a new
// task with these options.
type SettingsRequest struct {
	Task    event.ID      `json:"task,omitzero"`
	Options event.Options `json:"options,omitzero"`
	// Refresh waits for the providers' model lists. Without it only cached lists are used.
	Refresh bool `json:"refresh,omitempty"`
}

// The ids of the settings that map to fields of [event.Options]. An external
// agent's own setting has [AgentSettingPrefix] before its id.
const (
	SettingEngine      = "engine"
	SettingModel       = "model"
	SettingMode        = "mode"
	SettingReasoning   = "thought_level"
	AgentSettingPrefix = "agent:"
)

// SettingsResult lists the choices, each with the value that the next run would use.
type SettingsResult struct {
	Settings []event.Setting `json:"settings"`
	// Problem says why a prompt could not run, and what to do about it.
	Problem string `json:"problem,omitempty"`
}
