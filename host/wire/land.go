package wire

import "taskhost/eventlog/event"

// The methods that finish the work in a task's worktree. None may be called
// while the task, or another task in the same worktree, is running.
var (
	// PreviewLanding says what [Land] would do and what [Discard] would remove. It changes nothing.
	PreviewLanding = Method[PreviewRequest, Landing]{"task.preview_landing", Drive}
	Land           = Method[LandRequest, Admission]{"task.land", Drive}
	Discard        = Method[DiscardRequest, Admission]{"task.discard", Drive}
	// Restore undoes the task's latest landing or discard.
	Restore = Method[RestoreRequest, Admission]{"task.restore", Drive}
)

// PreviewRequest asks about a landing with these options.
type PreviewRequest struct {
	Task event.ID `json:"task"`
	event.LandOptions
}

// Landing describes the work in a task's worktree, and what landing it would meet.
type Landing struct {
	Checkout string `json:"checkout"` // the folder that the work would land in
	// Version identifies the work as it is now, for [LandRequest.Version].
	Version string            `json:"version"`
	Work    event.Work        `json:"work"`
	Check   event.CheckResult `json:"check,omitempty"` // of the task's last run
	// Files are the changed files, without patches.
	Files []FileDiff `json:"files"`
	// Conflicts names the files that cannot be merged.
	Conflicts []string `json:"conflicts,omitempty"`
	// Problem says why the work cannot land, if there is a reason other than conflicts.
	Problem string `json:"problem,omitempty"`
	// LeftBehind names the ignored files and folders that would be removed with the worktree.
	LeftBehind []string `json:"left_behind,omitempty"`
}

// LandRequest merges a task's work into the checkout and removes its worktree.
// If files conflict it fails as [Conflict], and nothing has changed.
type LandRequest struct {
	Receipt event.ID `json:"receipt"`
	Task    event.ID `json:"task"`
	event.LandOptions
	// Resolve handles conflicts by merging the checkout's files into the worktree
	// and asking the task's engine to settle them. The admission is then that of
	// the message, and the work has not landed yet.
	Resolve bool `json:"resolve,omitempty"`
	// Version, unless empty, is a preview's. If the work has changed since, the request is a [Conflict].
	Version string `json:"version,omitempty"`
}

// DiscardRequest removes a task's worktree and branch. The log stays.
type DiscardRequest struct {
	Receipt event.ID `json:"receipt"`
	Task    event.ID `json:"task"`
	Version string   `json:"version,omitempty"` // as in [LandRequest]
}

// RestoreRequest takes landed work out of the checkout again, and gives the task its worktree back.
type RestoreRequest struct {
	Receipt event.ID `json:"receipt"`
	Task    event.ID `json:"task"`
}

// ReceiptField implements [Once].
func (r *LandRequest) ReceiptField() *event.ID { return &r.Receipt }

// ReceiptField implements [Once].
func (r *DiscardRequest) ReceiptField() *event.ID { return &r.Receipt }

// ReceiptField implements [Once].
func (r *RestoreRequest) ReceiptField() *event.ID { return &r.Receipt }
