package event

// Span is the revisions from First to Last, both included.
type Span struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// TaskRewound takes a task back to how it stood before a revision. Nothing
// leaves the log. If files were put back, that revert comes just before it.
type TaskRewound struct {
	// To is the first revision that is taken back: a message's row, or the start of an earlier rewind.
	To int64 `json:"to"`
	// From is the last revision before this rewind and its revert. Undoing it returns there.
	From int64 `json:"from"`
	Undo bool  `json:"undo,omitempty"` // it takes back an earlier rewind
	// Files and Conversation say what was taken back.
	Files        bool `json:"files,omitempty"`
	Conversation bool `json:"conversation,omitempty"`
	// Hidden lists, with Conversation, all the revisions that are no longer part of it. It replaces any earlier list.
	Hidden []Span      `json:"hidden,omitempty"`
	Plan   []PlanEntry `json:"plan,omitempty"` // as it stood then
	// Request is a hash of what was asked for, by which a repeated request is recognised.
	Request string `json:"request"`
	By      Actor  `json:"by"`
}
