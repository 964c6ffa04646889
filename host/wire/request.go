package wire

import "taskhost/eventlog/event"

// GetRequest rebuilds a model request of the built-in engine from the log. It
// fails as [NotFound] if there is no such step, and as [Damaged] if something
// that the request was made from cannot be read.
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
	// Differs says that Body does not have Hash, the hash of what was sent. This
	// happens when the host's build words requests differently from the one that sent it.
	Differs bool `json:"differs,omitempty"`
}
