package projections

import (
	"strings"
	"time"

	"taskhost/eventlog/event"
)

// RowType says what a [Row] shows.
type RowType string

// The types of row.
const (
	RowMessage  RowType = "message"  // Message
	RowText     RowType = "text"     // Text
	RowThought  RowType = "thought"  // Text
	RowTool     RowType = "tool"     // Tool, with its output in Text
	RowQuestion RowType = "question" // Question
	RowNotice   RowType = "notice"   // Text and Warning
	RowSummary  RowType = "summary"  // Text: a compaction's summary
	RowDelegate RowType = "delegate" // Delegate
	RowEnd      RowType = "end"      // End
)

// Row is one item of a timeline.
type Row struct {
	ID   int64     `json:"id"` // the revision that added the row
	Type RowType   `json:"type"`
	Run  event.ID  `json:"run,omitzero"`
	Time time.Time `json:"time,omitzero"` // zero on streamed text, whose deltas may arrive merged
	Open bool      `json:"open,omitempty"`

	Text     string                 `json:"text,omitempty"`
	Plain    bool                   `json:"plain,omitempty"` // Text is a shell turn's output, not Markdown
	Warning  bool                   `json:"warning,omitempty"`
	Message  *Message               `json:"message,omitempty"`
	Tool     *Tool                  `json:"tool,omitempty"`
	Question *Question              `json:"question,omitempty"`
	Delegate *event.DelegateStarted `json:"delegate,omitempty"`
	End      *End                   `json:"end,omitempty"`

	// grown backs Text while the row is open, so that a delta costs its own length.
	// Copies of the row share it. A copy whose Text is shorter starts a builder of its own.
	grown *strings.Builder
}

// Message is something that a person sent.
type Message struct {
	ID        event.ID          `json:"id"` // the admission's receipt
	Type      event.MessageType `json:"type"`
	Blocks    []event.Block     `json:"blocks"`
	Options   event.Options     `json:"options,omitzero"`
	Transport string            `json:"transport,omitempty"`
	By        event.Actor       `json:"by,omitzero"`
	// Retry says that this is an earlier message, queued again.
	Retry bool `json:"retry,omitempty"`
	// Held says that a queued message waits for a person to continue it.
	Held bool `json:"held,omitempty"`
}

// Tool is a tool call.
type Tool struct {
	Call   string `json:"call"`
	Name   string `json:"name"`
	ByHost bool   `json:"by_host,omitempty"` // as in [event.ToolCalled]
	event.ToolDetail
	Status    event.ToolStatus    `json:"status"`
	Sandboxed bool                `json:"sandboxed,omitempty"`
	Images    []event.Block       `json:"images,omitempty"`
	Changed   *event.ChangedFiles `json:"changed,omitempty"`
	Started   time.Time           `json:"started,omitzero"` // after any wait for permission
	Ended     time.Time           `json:"ended,omitzero"`
}

// Question is a permission request or a form. A settled one with no Answer was withdrawn.
type Question struct {
	ID event.ID `json:"id"`
	event.QuestionAsked
	Answer *event.QuestionAnswered `json:"answer,omitempty"`
}

// End is how a run ended and what it used.
type End struct {
	event.RunEnded
	Started time.Time   `json:"started"`
	Usage   event.Usage `json:"usage,omitzero"`
	// LastAlive is the time of an interrupted run's last event. See [End.EndedAt].
	LastAlive time.Time `json:"last_alive,omitzero"`
}

func (r *Row) grow(text string) {
	if r.grown == nil || r.grown.Len() != len(r.Text) {
		r.grown = new(strings.Builder)
		r.grown.WriteString(r.Text)
	}
	r.grown.WriteString(text)
	r.Text = r.grown.String()
}
