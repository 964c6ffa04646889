package engine

import (
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/projections"
)

// ByTask goes before a task's id to name the client in an [event.Actor], when that task sends to its child.
const ByTask = "task:"

// Delegator is a [Task] that can hand work to child tasks. A child has its own
// log, at most its parent's mode, and no children.
type Delegator interface {
	// Agents names the engines that a child can have.
	Agents(caller config.Caller) []string
	// Delegates lists the task's children.
	Delegates() ([]projections.Summary, error)
	// Delegate sends a prompt to a child. The caller must follow the result to its end.
	Delegate(a Assignment) (Delegation, error)
}

// Assignment is a prompt for a child task.
type Assignment struct {
	Task    event.ID // zero for a new child
	Options event.Options
	Prompt  string
}

// Delegation is a child's run of one assignment.
type Delegation struct {
	Task event.ID
	// Follow waits for the run's end, and calls changed with its rows as they
	// are added and altered. Meanwhile the child's questions are put in the
	// parent too. When ctx ends, the run is cancelled.
	Follow func(ctx context.Context, changed func(projections.Row)) (*event.RunEnded, error)
}
