package event

import "taskhost/eventlog/json"

// Location is a place that a tool works on.
type Location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

// Diff shows a change to a file, whole or as an excerpt. It is for display:
// [FileChanged] is the record.
type Diff struct {
	Path string  `json:"path"`
	Old  *string `json:"old,omitempty"` // nil for a new file
	New  string  `json:"new"`
}

// ToolDetail describes a tool call to a person. An empty field is left as it was.
type ToolDetail struct {
	Title string `json:"title,omitempty"`
	// Category is one of read, edit, delete, move, search, execute, think, fetch and other.
	Category  string     `json:"category,omitempty"`
	Locations []Location `json:"locations,omitempty"`
	Diffs     []Diff     `json:"diffs,omitempty"`
	// Input is the arguments as the model wrote them, normally JSON.
	Input string `json:"input,omitempty"`
}

// ToolCalled records that the model asked for a tool. Nothing has run yet.
type ToolCalled struct {
	Call string `json:"call"` // unique among the task's open calls
	Name string `json:"name"`
	// ByHost marks a step that the host takes around a turn, such as the task's check. No model is shown it.
	ByHost bool `json:"by_host,omitempty"`
	ToolDetail
}

// ToolStarted is on disk before the tool runs.
type ToolStarted struct {
	Call string `json:"call"`
	Name string `json:"name,omitempty"`
	// Sandboxed says that the call is a command that runs inside the sandbox.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// ReadOnly says that the sandbox keeps it from changing the task's folders.
	ReadOnly bool `json:"read_only,omitempty"`
}

// ToolUpdated revises the description of an open call.
type ToolUpdated struct {
	Call string `json:"call"`
	ToolDetail
}

// ToolStatus is where a tool call stands.
type ToolStatus string

// A call is pending, then perhaps running, and then ends with one of the others.
const (
	ToolPending      ToolStatus = "pending"
	ToolRunning      ToolStatus = "running"
	ToolCompleted    ToolStatus = "completed"
	ToolFailed       ToolStatus = "failed"
	ToolDenied       ToolStatus = "denied"
	ToolCancelled    ToolStatus = "cancelled"
	ToolNeverStarted ToolStatus = "never_started"
	ToolUnknown      ToolStatus = "outcome_unknown"
)

// ToolEnded closes a call. Output is what the model is told; when it is empty
// the live output stands.
type ToolEnded struct {
	Call   string     `json:"call"`
	Status ToolStatus `json:"status"`
	Output string     `json:"output,omitempty"`
	Images []Block    `json:"images,omitempty"`
	Diffs  []Diff     `json:"diffs,omitempty"`
	// Changed names what the call changed other than through a file tool. The host fills it in.
	Changed *ChangedFiles `json:"changed,omitempty"`
}

// ChoiceType is the effect of choosing an answer to a permission request.
type ChoiceType string

// The effects of a choice.
const (
	AllowOnce    ChoiceType = "allow_once"
	AllowAlways  ChoiceType = "allow_always"
	RejectOnce   ChoiceType = "reject_once"
	RejectAlways ChoiceType = "reject_always"
)

// Allows reports whether the choice lets the tool run.
func (t ChoiceType) Allows() bool { return t == AllowOnce || t == AllowAlways }

// Choice is one possible answer to a permission request.
type Choice struct {
	ID    string     `json:"id"`
	Label string     `json:"label"`
	Type  ChoiceType `json:"type"`
}

// QuestionAsked waits for a person. It is a permission request if it has
// Choices, and otherwise a form. The event's receipt names the question.
type QuestionAsked struct {
	Text    string   `json:"text"`
	Call    string   `json:"call,omitempty"`
	Choices []Choice `json:"choices,omitempty"`
	// Schema is a form's fields: a flat JSON Schema object, as in ACP elicitation.
	Schema json.RawMessage `json:"schema,omitempty"`
}

// IsForm reports whether q is a form and not a permission request.
func (q *QuestionAsked) IsForm() bool { return len(q.Choices) == 0 }

// Answer is a person's reply to a question.
type Answer struct {
	Choice   string          `json:"choice,omitempty"`   // the id of a permission request's choice
	Values   json.RawMessage `json:"values,omitempty"`   // a form's fields, as a JSON object
	Declined bool            `json:"declined,omitempty"` // the person will not fill in the form
	Reason   string          `json:"reason,omitempty"`   // why the person refuses, for the model
}

// QuestionAnswered is the first answer to a question.
type QuestionAnswered struct {
	Question ID `json:"question"`
	Answer
	By Actor `json:"by"`
}

// QuestionWithdrawn closes a question that needs no answer any more.
type QuestionWithdrawn struct {
	Question ID `json:"question"`
}
