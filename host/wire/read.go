package wire

import (
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// The methods that read tasks.
var (
	Resolve     = Method[ResolveRequest, TaskRequest]{"task.resolve", Observe}
	List        = Method[ListRequest, ListResult]{"task.list", Observe}
	GetSnapshot = Method[SnapshotRequest, projections.Snapshot]{"task.snapshot", Observe}
	GetRows     = Method[RowsRequest, projections.Page]{"task.rows", Observe}
	GetEvents   = Method[EventsRequest, EventsResult]{"task.events", Observe}
	GetPayload  = Method[PayloadRequest, event.Payload]{"task.payload", Observe}

	// Follow and Watch start a subscription, whose updates come as [Updated].
	// They answer once it has caught up or has filled its window.
	Follow = Method[FollowRequest, None]{"task.follow", Observe}
	Watch  = Method[SubscriptionRequest, None]{"task.watch", Observe}

	Updated     = Notification[Update]{"update"}
	Acknowledge = Notification[Acknowledgement]{"acknowledge"}
	Unsubscribe = Notification[SubscriptionRequest]{"unsubscribe"}
)

// The limits of reads.
const (
	// Window is how many bytes of updates the host sends ahead of a subscriber's acknowledgements.
	Window           = 512 << 10
	MaxPage          = 10000 // rows, events or tasks in one answer
	MaxSubscriptions = 1000  // on one connection
)

// ResolveRequest finds the one task whose id is, starts with or ends with Text.
type ResolveRequest struct {
	Text string `json:"text"`
}

// ListRequest lists the tasks that have a message, most recently active first.
type ListRequest struct {
	Project string    `json:"project,omitempty"`
	Parent  event.ID  `json:"parent,omitzero"` // only this task's delegates
	Before  time.Time `json:"before,omitzero"` // only tasks last active before this
	// Empty lists the tasks that have no message, and not the others.
	Empty bool `json:"empty,omitempty"`
	// WaitingFirst puts the tasks that wait for a person at the top.
	WaitingFirst bool   `json:"waiting_first,omitempty"`
	Limit        int    `json:"limit,omitempty"` // 100 if zero
	After        string `json:"after,omitempty"` // the previous page's Next
}

// ListResult is a page of tasks.
type ListResult struct {
	Tasks []projections.Summary `json:"tasks"`
	Next  string                `json:"next,omitempty"`
}

// SnapshotRequest asks for a task's state and up to Rows of its newest rows.
type SnapshotRequest struct {
	Task event.ID `json:"task"`
	Rows int      `json:"rows,omitempty"`
	At   int64    `json:"at,omitempty"` // as of this revision; the newest if zero
}

// RowsRequest asks for up to Limit settled rows. With Before they are the
// newest ones whose ids are lower; otherwise the oldest ones whose ids are
// above After, and More then says that newer ones follow.
type RowsRequest struct {
	Task   event.ID `json:"task"`
	Before int64    `json:"before,omitempty"`
	After  int64    `json:"after,omitempty"`
	Limit  int      `json:"limit"`
}

// EventsRequest asks for up to Limit events after a revision. A page may be
// shorter for its size; an empty one is the end.
type EventsRequest struct {
	Task  event.ID `json:"task"`
	After int64    `json:"after,omitempty"`
	Limit int      `json:"limit"`
	Merge bool     `json:"merge,omitempty"`
}

// EventsResult is a page of events.
type EventsResult struct {
	Events []event.Event `json:"events"`
}

// PayloadRequest asks for the bytes of a payload that a task refers to.
type PayloadRequest struct {
	Task event.ID `json:"task"`
	Hash string   `json:"hash"`
}

// SubscriptionRequest names a subscription. The client picks the number.
type SubscriptionRequest struct {
	Subscription int64 `json:"subscription"`
}

// FollowRequest subscribes to a task.
type FollowRequest struct {
	Subscription int64    `json:"subscription"`
	Task         event.ID `json:"task"`
	// From is where to continue. If nil, the first update is a snapshot.
	From *event.Cursor `json:"from,omitempty"`
	// Rows is how many rows a snapshot holds.
	Rows int `json:"rows,omitempty"`
	// Raw asks for every delta singly. A reset then starts again from
	// revision 1. Otherwise deltas are merged and a reset brings a snapshot.
	Raw bool `json:"raw,omitempty"`
}

// Update is the next piece of a subscription. Apply its fields in order.
type Update struct {
	Subscription int64 `json:"subscription"`
	// Reset says to forget what came before. For a task the cursor was not in
	// the log; for a watch, list the tasks again.
	Reset    bool                  `json:"reset,omitempty"`
	Snapshot *projections.Snapshot `json:"snapshot,omitempty"`
	Events   []event.Event         `json:"events,omitempty"`
	// Tasks and Removed are a watch's changes to the list.
	Tasks   []projections.Summary `json:"tasks,omitempty"`
	Removed []event.ID            `json:"removed,omitempty"`
	// Live marks the update with which a new or resumed subscription has caught up.
	Live bool `json:"live,omitempty"`
	// End says why nothing more will come.
	End *Notice `json:"end,omitempty"`
}

// Acknowledgement tells the host how many more bytes of updates were consumed.
type Acknowledgement struct {
	Subscription int64 `json:"subscription"`
	Bytes        int64 `json:"bytes"`
}
