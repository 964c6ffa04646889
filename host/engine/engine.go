// Package engine is the contract between the host and whatever runs a turn:
// the built-in agent, an external agent or the shell.
//
// The host starts and ends runs. In between, an engine emits events and asks
// questions through its [Task]; it never sees a socket or SQL. When Run
// returns, the host closes the tool calls and questions that it left open.
package engine

import (
	"context"
	"errors"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wake"
	"taskhost/projections"
)

// CancelGrace is how long a worker may take to stop once it is cancelled or closed.
const CancelGrace = 5 * time.Second

// Engine makes workers.
type Engine interface {
	// Open returns a worker for a task. It does no I/O.
	Open(task Task) Worker
}

// Worker runs one task's turns, one at a time, and keeps what is worth keeping
// between them. The host closes it when it has been idle for a while, when the
// task changes engine or is deleted, and when the host stops.
type Worker interface {
	// Run performs a turn. A nil error completes the run and any other fails
	// it, unless ctx was cancelled: then Run returns within [CancelGrace] and
	// the run is cancelled. A [*Stop] gives either ending a reason.
	Run(ctx context.Context, turn *Turn) error
	// Close ends every goroutine and process of the worker and waits for them.
	Close()
}

// Configurable is a worker whose engine must accept a change of options first.
type Configurable interface {
	// Configure applies change, during a turn or between turns. The host logs
	// the change only if it succeeds.
	Configure(ctx context.Context, caller config.Caller, change event.Options) error
	// Wake connects the task's engine between turns, so that it reports its options.
	Wake(ctx context.Context, caller config.Caller, transport string) error
}

// Turn is the input of one run.
type Turn struct {
	config.Caller
	Message projections.Message
	// Options are resolved: Engine and Mode are always set. The built-in
	// engine's Model is "PROVIDER/" when the choice is left to the provider's list.
	Options event.Options
	// Checkpointed, unless nil, waits until the task's folders can be restored to how they are now.
	// The host holds a tool's start back until then. An engine whose tools do not wait for that must wait itself.
	Checkpointed func(context.Context) error
}

// Stop ends a run with a reason: as completed if Err is nil, otherwise as failed.
type Stop struct {
	Reason event.Reason
	Err    error
}

func (s *Stop) Error() string {
	if s.Err == nil {
		return string(s.Reason)
	}
	return s.Err.Error()
}

func (s *Stop) Unwrap() error { return s.Err }

// ErrNobodyToAsk is returned for a form when the sender cannot show one and no
// attached client can. The engine should ask in plain words.
var ErrNobodyToAsk = errors.New("no attached client can show a form")

// ErrUnattended is returned for any question of a task that works unattended.
var ErrUnattended = errors.New("the task is unattended, so nobody can be asked")

// Log is the reading half of a [Task].
type Log interface {
	// Read calls fn with each committed event after a revision, deltas merged.
	Read(after int64, fn func(event.Event) error) error
	// Payload returns the bytes of a payload that the task refers to.
	Payload(hash string) ([]byte, error)
}

// Task is a worker's access to its task. It is safe for concurrent use, and
// valid until the worker is closed, between turns too.
type Task interface {
	Log
	ID() event.ID
	// State returns the task as last committed. The result must not be changed.
	State() *projections.State
	// Mode returns the permission mode in force, which a person may change in mid-run.
	Mode() event.Mode
	// PermissionChanges announces new grants and modes, of any task.
	PermissionChanges() *wake.Signal

	// Emit queues an event, and may return before it is committed. It waits only while
	// the log is behind. Events keep their order, and the caller must not change one
	// afterwards. After a failed commit, Emit and Commit fail until the next run.
	Emit(data event.Data) error
	// Queue is Emit for events that belong together, when a Commit follows at once. They join that commit.
	Queue(data ...event.Data) error
	// Commit appends events together and waits for them and all emitted before,
	// with an fsync if a kind is durable. With no data it only waits.
	Commit(data ...event.Data) ([]event.Event, error)

	// Ask logs a question and waits for the first answer. If ctx ends first,
	// the question is withdrawn.
	Ask(ctx context.Context, q *event.QuestionAsked) (event.Answer, error)
	// Steered receives a value when steers may be waiting.
	Steered() <-chan struct{}
	// Steer offers each waiting steer, oldest first, to accept, until it says
	// no. A steer on offer cannot be withdrawn; one accepted is logged as
	// delivered. Steer returns how many were.
	Steer(accept func(projections.Message) bool) (int, error)

	// MCP returns the servers that attached clients lend to the task, by name,
	// and a channel that is closed when that changes.
	MCP() (map[string]config.MCPServer, <-chan struct{})
	// CommandFiles lists the likes of .git and .envrc that the checkpoints have found below the top of the task's folders.
	CommandFiles() []string
	// Hold marks background work that keeps the worker and the host alive until release is called.
	Hold() (release func())
}
