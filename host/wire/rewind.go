package wire

import "taskhost/eventlog/event"

// The methods that take a task back to an earlier moment.
var (
	// PreviewRewind says what a [Rewind] would do, and changes nothing.
	PreviewRewind = Method[RewindTarget, RewindPreview]{"task.preview_rewind", Drive}
	Rewind        = Method[RewindRequest, Admission]{"task.rewind", Drive}
)

// RewindTarget says how far back a task is to go, and with what. Neither the
// task nor a delegate of it may be running.
type RewindTarget struct {
	Task event.ID `json:"task"`
	// To is any revision of a message's turn. The task goes back to before that
	// message, or if To is zero to before its last one.
	To int64 `json:"to,omitempty"`
	// Undo goes back to before the latest rewind, in place of a message.
	Undo bool `json:"undo,omitempty"`
	// Files or Conversation takes back only that. With neither it is both, or for Undo what that rewind took back.
	Files        bool `json:"files,omitempty"`
	Conversation bool `json:"conversation,omitempty"`
	// Force is as in [RevertRequest].
	Force bool `json:"force,omitempty"`
}

// RewindPreview describes a rewind that has not happened.
type RewindPreview struct {
	// To is the first revision that is taken back.
	To int64 `json:"to"`
	// Text and Blocks are the message there: as a person would type it, and whole.
	Text   string        `json:"text,omitempty"`
	Blocks []event.Block `json:"blocks,omitempty"`
	// Conversation says that the conversation goes back, and Messages how many messages leave it.
	Conversation bool           `json:"conversation"`
	Messages     int            `json:"messages"`
	Files        []RevertedFile `json:"files"`
	Gaps
	// Plan stands for all of this. It is for [RewindRequest.Plan].
	Plan string `json:"plan"`
}

// RewindRequest rewinds a task. If a file has changed since the task left it,
// that is a [Conflict] and nothing is taken back.
type RewindRequest struct {
	Receipt event.ID `json:"receipt"`
	RewindTarget
	// Plan, unless empty, is a preview's. If the rewind would now do anything else, it is a [Conflict].
	Plan string `json:"plan,omitempty"`
}

// ReceiptField implements [Once].
func (r *RewindRequest) ReceiptField() *event.ID { return &r.Receipt }
