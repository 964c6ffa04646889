package wire

import (
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// The methods that work on history. An export is made by the client from
// [GetEvents] and [GetPayload].
var (
	Search = Method[SearchRequest, SearchResult]{"history.search", Observe}
	Fork   = Method[ForkRequest, Admission]{"task.fork", Drive}
	Import = Method[ImportRequest, ImportResult]{"task.import", Drive}
	// Rebuild drops a task's stored projections and folds them again from its events.
	Rebuild = Method[TaskRequest, None]{"task.rebuild", Administer}
	// Repair checks the pages of all projections, and rebuilds them if one is damaged.
	Repair = Method[None, None]{"history.repair", Administer}
)

// MaxQueryBytes is the longest search text.
const MaxQueryBytes = 1024

// SearchRequest finds the rows that hold every word of Text, which is never query syntax.
type SearchRequest struct {
	Text    string    `json:"text"`
	Project string    `json:"project,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
	Limit   int       `json:"limit,omitempty"`    // 20 if zero
	PerTask int       `json:"per_task,omitempty"` // the most hits in one task; no limit if zero
	Titles  bool      `json:"titles,omitempty"`   // search the tasks' titles too, whatever the other filters say
}

// SearchResult lists hits, those of the newest tasks first.
type SearchResult struct {
	Hits []Hit `json:"hits"`
	More bool  `json:"more,omitempty"`
	// Titles holds the tasks whose titles match, if those were asked for, most recently active first.
	Titles []projections.Summary `json:"titles,omitempty"`
}

// Hit is a row that matched.
type Hit struct {
	Task     event.ID             `json:"task"`
	Title    string               `json:"title"`
	State    projections.Activity `json:"state"`
	Project  string               `json:"project"`
	Revision int64                `json:"revision"` // the row's id
	Type     projections.RowType  `json:"type"`
	Time     time.Time            `json:"time"`
	Snippet  []projections.Span   `json:"snippet"`
}

// ForkRequest starts a new task from the step boundary at or before a
// revision. The admission names the new task.
type ForkRequest struct {
	Receipt event.ID      `json:"receipt"`
	Task    event.ID      `json:"task"`
	At      int64         `json:"at,omitempty"` // the newest revision if zero
	Options event.Options `json:"options,omitzero"`
}

// ReceiptField implements [Once].
func (r *ForkRequest) ReceiptField() *event.ID { return &r.Receipt }

// ImportRequest restores the archive in a file.
type ImportRequest struct {
	Path string `json:"path"` // absolute
}

// ImportResult describes the restored task.
type ImportResult struct {
	projections.Summary
	// Existed says that the task was here already, so nothing changed.
	Existed bool `json:"existed,omitempty"`
}
