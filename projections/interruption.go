package projections

import (
	"slices"
	"time"

	"taskhost/eventlog/event"
)

// UnfinishedCall is a tool call that its run left never started, or with an unknown outcome.
type UnfinishedCall struct {
	Row     int64  `json:"row"`
	Title   string `json:"title"`
	Trouble string `json:"trouble"` // as in [Step]
}

func leavesUnfinished(status event.ToolStatus) bool {
	return status == event.ToolNeverStarted || status == event.ToolUnknown
}

// noteUnfinished keeps a call in its run, so that a client can name it without loading its row.
func (f fold) noteUnfinished(row int64, tool *Tool) {
	if f.Run == nil || !leavesUnfinished(tool.Status) {
		return
	}
	run, step := *f.Run, tool.Step()
	run.Unfinished = append(slices.Clip(run.Unfinished), UnfinishedCall{row, step.Title, step.Trouble})
	f.Run = &run
}

// noteAlive records the event's time. It skips the kinds that recovery logs, which may be long after a crash.
func (f fold) noteAlive() {
	switch d := f.e.Data.(type) {
	case *event.ToolEnded:
		if leavesUnfinished(d.Status) {
			return
		}
	case *event.QuestionWithdrawn, *event.RunEnded, *event.FileChanged, *event.Notice, *event.Unknown:
		return
	}
	f.Alive = f.e.Time
}

// EndedAt returns when the run ended, given when its end was logged. For an
// interrupted run that is its last sign of life, so the host's downtime does not count.
func (e *End) EndedAt(logged time.Time) time.Time {
	if e.LastAlive.IsZero() {
		return logged
	}
	return e.LastAlive
}
