package event

// Worktree is a git worktree made for one task.
type Worktree struct {
	Repository string `json:"repository"` // the folder in the checkout that it was made from
	Path       string `json:"path"`
	Branch     string `json:"branch"`
	// Base is the commit that the task's work is measured against.
	Base string `json:"base"`
	// Start is set when Base was made up to hold uncommitted files. It is the
	// commit that the checkout was at.
	Start string `json:"start,omitempty"`
	// Pending says that the worktree is not there yet. The task's next run makes it.
	Pending bool `json:"pending,omitempty"`
	// WithChanges says that it starts with the checkout's uncommitted changes.
	WithChanges bool `json:"with_changes,omitempty"`
}

// Work is the size of what a task has changed in its worktree.
type Work struct {
	Files   int `json:"files"`
	Added   int `json:"added"` // lines
	Removed int `json:"removed"`
}

// WorktreeUpdated says that the task's worktree is ready, or has a new base.
type WorktreeUpdated struct {
	Worktree Worktree `json:"worktree"`
}

// WorktreeMeasured gives the size of the work after a run.
type WorktreeMeasured struct {
	Work
}

// LandOptions say what form landed work takes. With none it is left uncommitted.
type LandOptions struct {
	Commit bool   `json:"commit,omitempty"` // make one commit in the checkout
	Branch string `json:"branch,omitempty"` // make this branch, and leave the checkout alone
	// Message is the commit's. It is the task's title if empty.
	Message string `json:"message,omitempty"`
}

// SavedWork names the git objects from which a landing or a discard is undone.
// The profile keeps a copy of them.
type SavedWork struct {
	Files string `json:"files"` // a commit of the worktree's files, whose first parent was its HEAD
	// Before and After are the trees of the checkout's files, if they changed.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	Commit string `json:"commit,omitempty"` // the commit that the landing made, or the tip of its branch
}

// WorktreeLanded says that the task's work is in the checkout, where the task goes on.
type WorktreeLanded struct {
	LandOptions
	Work  Work      `json:"work"`
	Saved SavedWork `json:"saved"`
	Real  string    `json:"real,omitempty"` // as in [TaskCreated], for the folder in the checkout
	By    Actor     `json:"by"`
}

// WorktreeDiscarded says that the task's worktree was removed with its work.
// The next run makes a new one.
type WorktreeDiscarded struct {
	Work  Work      `json:"work"`
	Saved SavedWork `json:"saved,omitzero"` // zero if there is nothing to restore from
	By    Actor     `json:"by"`
}

// WorktreeRestored undoes the latest landing or discard.
type WorktreeRestored struct {
	// CommitKept says that the landing's commit or branch stays, because other work is built on it.
	CommitKept bool  `json:"commit_kept,omitempty"`
	By         Actor `json:"by"`
}

// CheckResult is how a task's check came out. It is empty if the check has not
// run since the task's last prompt.
type CheckResult string

// The results of a check.
const (
	CheckPassed CheckResult = "passed"
	CheckFailed CheckResult = "failed"
)

// CheckEnded gives the result of the task's check.
type CheckEnded struct {
	Result CheckResult `json:"result"`
}

// ByCheck is the [Actor.Client] of a message that reports a failed check to the engine.
const ByCheck = "check"

// ReasonCheckFailed ends a run whose check still failed at the last try.
const ReasonCheckFailed Reason = "check_failed"
