package wire

import "taskhost/eventlog/event"

// The methods about what a task did to files.
var (
	Diff   = Method[DiffRequest, DiffResult]{"task.diff", Observe}
	Revert = Method[RevertRequest, RevertResult]{"task.revert", Drive}
	// InspectFolder says whether a task in a folder could have a worktree.
	InspectFolder = Method[FolderRequest, FolderInfo]{"folder.inspect", Observe}
)

// The limits of a diff. Past them a file is listed without its patch.
const (
	MaxPatchBytes = 2 << 20  // one file
	MaxDiffBytes  = 16 << 20 // all files
)

// Changes selects changes made through the file tools: with only Task, all of them.
type Changes struct {
	Task event.ID `json:"task"`
	// Run selects one run's changes, or one revert's, by its id or a unique start or end of that.
	Run string `json:"run,omitempty"`
	// LastRun and LastRevert select the newest one that changed a file.
	LastRun    bool `json:"last_run,omitempty"`
	LastRevert bool `json:"last_revert,omitempty"`
	// Paths keeps only these files and folders: absolute, or from the task's folder.
	Paths []string `json:"paths,omitempty"`
}

// DiffRequest asks what changed. For the whole of a task with a worktree the
// answer comes from git, and so includes what commands and external agents did.
type DiffRequest struct {
	Changes
}

// DiffResult lists changed files by name. A file that something else changed
// between two of the task's changes is listed once for each stretch.
type DiffResult struct {
	Files []FileDiff `json:"files"`
	// Worktree is set when the diff is that worktree's, against its base.
	Worktree *event.Worktree `json:"worktree,omitempty"`
	// Unrecorded lists the steps that may have changed files without a record.
	Unrecorded []Step `json:"unrecorded,omitempty"`
}

// The values of [FileDiff.Status].
const (
	FileAdded    = "added"
	FileModified = "modified"
	FileDeleted  = "deleted"
)

// FileDiff is the change to one file.
type FileDiff struct {
	Path   string `json:"path"` // absolute
	Name   string `json:"name"` // as in the patch
	Status string `json:"status"`
	// Patch is a unified diff with its header lines, or empty if Omitted says why not.
	Patch   string `json:"patch,omitempty"`
	Omitted string `json:"omitted,omitempty"`
	// Exact holds the patch's own bytes when they are not UTF-8, so that Patch only resembles them.
	Exact   []byte `json:"exact,omitempty"`
	Added   int    `json:"added"` // lines
	Removed int    `json:"removed"`
}

// Step is a tool call, such as a shell command.
type Step struct {
	Revision int64  `json:"revision"`
	Title    string `json:"title"`
}

// RevertRequest undoes changes. If any of the files has changed since, it is a
// [Conflict] and nothing is undone. Neither the task nor a delegate of it may be running.
type RevertRequest struct {
	Changes
	// Force undoes such files too. What they held is logged, like any change.
	Force bool `json:"force,omitempty"`
	// DryRun only says what would be done.
	DryRun bool `json:"dry_run,omitempty"`
	// At, unless zero, is a dry run's Revision. A task that changed files since then is a [Conflict].
	At int64 `json:"at,omitempty"`
}

// RevertResult says what a revert did.
type RevertResult struct {
	// Revert names the revert, as a Run in [Changes]. It is zero if nothing was changed.
	Revert   event.ID       `json:"revert,omitzero"`
	Revision int64          `json:"revision"` // grows with each change by the task or its delegates; for [RevertRequest.At]
	Files    []RevertedFile `json:"files"`
	// Unrecorded lists the steps whose effects a revert cannot undo.
	Unrecorded []Step `json:"unrecorded,omitempty"`
}

// RevertedFile is a file that a revert puts back, or removes.
type RevertedFile struct {
	Path    string `json:"path"`
	Name    string `json:"name"`
	Removed bool   `json:"removed,omitempty"`
}

// FolderRequest names a folder: the connection's if empty.
type FolderRequest struct {
	Folder string `json:"folder,omitempty"`
}

// FolderInfo describes a folder.
type FolderInfo struct {
	// Repository says that it is in a git repository with a commit. If not, Problem says why.
	Repository bool   `json:"repository"`
	Problem    string `json:"problem,omitempty"`
	// Uncommitted says that the checkout has changes which a new worktree would lack.
	Uncommitted bool `json:"uncommitted,omitempty"`
}
