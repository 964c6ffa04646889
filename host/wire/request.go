package wire

import "taskhost/eventlog/event"

// GetRequest rebuilds a model request of the built-in engine from the log. It
// fails as [NotFound] if there is no such step, and as [Damaged] if the result
// does not match the hash that was logged.
var GetRequest = Method[StepRequest, ModelRequest]{"task.request", Observe}

// StepRequest names a step of a task, as in [event.StepStarted].
type StepRequest struct {
	Task event.ID `json:"task"`
	Step int      `json:"step"`
}

// ModelRequest is what a model was sent.
type ModelRequest struct {
	Revision int64  `json:"revision"` // of the step.started event
	Model    string `json:"model"`
	Format   string `json:"format"`
	Hash     string `json:"hash"`
	Body     string `json:"body"` // JSON, byte for byte
}
