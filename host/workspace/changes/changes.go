// Package changes shows and undoes what a task did to files, from the
// file.changed events in its log and in those of its delegates.
//
// Two things can make a file differ from what the log last says of it. People and
// other tasks change files too. And a file tool or a revert logs its change first,
// so after a crash that change may never have happened. Both show in the hashes. A
// revert goes ahead only if each version that it discards is one that the task
// itself wrote or replaced, and it logs what it discards, so it can be undone too.
package changes

import (
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/secret"
	"taskhost/host/workspace/content"
	"taskhost/projections"
)

// Log reads one task's history, and through it those of its delegates.
type Log interface {
	engine.Log
	// ReadDelegate calls read with a delegate's log. One that was deleted or is damaged is not found.
	ReadDelegate(task event.ID, read func(engine.Log) error) (found bool, err error)
}

// Task is a task's changes, as one caller sees them.
type Task struct {
	log    Log
	state  *projections.State
	caller config.Caller
	vault  *content.Vault
	mask   func() secret.Mask
}

// Of returns the changes of the task with this log and state. It does no I/O.
func Of(log Log, state *projections.State, caller config.Caller, vault *content.Vault) *Task {
	mask := sync.OnceValue(func() secret.Mask { return secret.Known(caller, state) })
	return &Task{log: log, state: state, caller: caller, vault: vault, mask: mask}
}
