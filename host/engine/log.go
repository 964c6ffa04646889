package engine

import "taskhost/eventlog/event"

// Log is the reading half of a [Task].
type Log interface {
	// Read calls fn with each committed event after a revision, deltas merged.
	Read(after int64, fn func(event.Event) error) error
	// Payload returns the bytes of a payload that the task refers to.
	Payload(hash string) ([]byte, error)
}
