package model

import (
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// Delta is the next piece of a reply. Its text is never empty.
type Delta struct {
	Thought bool // reasoning, not the answer
	Text    string
}

// Finish is why a reply ended.
type Finish string

// The ways that a reply ends.
const (
	FinishStop    Finish = "stop"
	FinishCalls   Finish = "tool_calls"
	FinishLength  Finish = "length" // at the output limit
	FinishWindow  Finish = "window" // at the end of the window
	FinishRefusal Finish = "refusal"
)

// Reply is what a whole response holds besides its deltas. It may have had none.
type Reply struct {
	Finish Finish
	// Calls is non-empty exactly when Finish is [FinishCalls].
	Calls []Call
	// CutCall says that the reply reached a limit after it had begun a call. Its calls have been dropped.
	CutCall bool
	// Refusal is the provider's explanation of [FinishRefusal], if it gave one.
	Refusal string
	// Usage is zero if the provider gave none. Cost is set only if the provider gave it.
	Usage event.Usage
	// Carry must come back in this reply's entry.
	Carry json.RawMessage
}

// Call is a model's request to run a tool.
type Call struct {
	// ID is never empty and is unique within its reply. It may recur in another.
	ID   string
	Name string
	// Arguments are as the model wrote them, which may not be JSON.
	Arguments string
}

// Filtered explains a reply that a provider's content filter stopped.
const Filtered = "The provider's content filter stopped it."
