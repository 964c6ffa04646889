package wire

import (
	"time"

	"taskhost/eventlog/event"
)

// Blame says which task wrote each line of a file.
var Blame = Method[BlameRequest, BlameResult]{"file.blame", Observe}

// MaxBlameBytes is the largest file that can be blamed.
const MaxBlameBytes = 16 << 20

// BlameRequest names a file and gives its present content. The host does not read the file.
type BlameRequest struct {
	Path    string `json:"path"` // absolute
	Content []byte `json:"content"`
}

// BlameResult gives the origin of each line.
type BlameResult struct {
	// Lines has a number for each line: its origin's place in Origins, from 1, or 0 if no task wrote it.
	Lines   []int    `json:"lines"`
	Origins []Origin `json:"origins"`
}

// Origin is a step of a task that wrote some lines.
type Origin struct {
	Task   event.ID  `json:"task"`
	Title  string    `json:"title"` // the task's
	Run    event.ID  `json:"run,omitzero"`
	Prompt string    `json:"prompt,omitempty"` // up to 2,000 bytes of the run's message
	Engine string    `json:"engine,omitempty"`
	Model  string    `json:"model,omitempty"`
	Step   *Step     `json:"step,omitempty"` // absent if the change was found outside any tool call
	Time   time.Time `json:"time"`
	// Revision is that of the file.changed event.
	Revision int64 `json:"revision"`
}
