package wire

import (
	"strings"

	"taskhost/eventlog/event"
)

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

// Changes selects changes to files: with only Task, all of them.
type Changes struct {
	Task event.ID `json:"task"`
	// Run selects one run's changes, or one revert's, by its id or a unique start or end of that.
	Run string `json:"run,omitempty"`
	// LastRun and LastRevert select the newest one that changed a file.
	LastRun    bool `json:"last_run,omitempty"`
	LastRevert bool `json:"last_revert,omitempty"`
	// Since selects what the task and its delegates did from this revision on, reverts included.
	Since int64 `json:"since,omitempty"`
	// Doubtful also selects the changes that are as likely to be someone else's.
	Doubtful bool `json:"doubtful,omitempty"`
	// Paths keeps only these files and folders: absolute, or from the task's folder.
	// Naming a file itself is like Doubtful for that file.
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
	// Runs lists, oldest first, all the task's runs that changed a file.
	Runs []ChangedRun `json:"runs,omitempty"`
	// Revision grows with each change by the task or its delegates. It is for [RevertRequest.At].
	Revision int64 `json:"revision,omitempty"`
	Gaps
}

// ChangedRun is a run that changed a file.
type ChangedRun struct {
	Run  event.ID `json:"run"`
	Text string   `json:"text"` // the start of its message
}

// Gaps names what a diff does not show, or a revert does not undo.
type Gaps struct {
	// Unrecorded lists the steps that ran with no checkpoint, and may have changed files.
	Unrecorded []Step `json:"unrecorded,omitempty"`
	// Left lists the changed files that are left out, each with the reason.
	Left []LeftFile `json:"left,omitempty"`
	// Notes are sentences about the rest, such as a checkout or a folder that was not covered.
	Notes []string `json:"notes,omitempty"`
}

// LeftFile is a changed file that a diff or a revert leaves out.
type LeftFile struct {
	Path string `json:"path"`
	Name string `json:"name"`
	Why  string `json:"why"`
}

// The values of [FileDiff.Status].
const (
	FileAdded    = "added"
	FileModified = "modified"
	FileDeleted  = "deleted"
	FileRenamed  = "renamed"
)

// FileDiff is the change to one file.
type FileDiff struct {
	Path   string `json:"path"` // absolute
	Name   string `json:"name"` // as in the patch
	Status string `json:"status"`
	// From and FromPath are a renamed file's earlier name and path. To revert the rename, name both paths.
	From     string `json:"from,omitempty"`
	FromPath string `json:"from_path,omitempty"`
	Binary   bool   `json:"binary,omitempty"`
	// OldMode and Mode are in octal as git writes them, such as "100644" or "120000" for a link,
	// but with every permission bit. Each is empty where there was no file.
	OldMode string `json:"old_mode,omitempty"`
	Mode    string `json:"mode,omitempty"`
	// Private marks an ignored file or a .env file. It can be reverted, and has no patch.
	Private bool `json:"private,omitempty"`
	// Doubt says why the change may not be the task's.
	Doubt string `json:"doubt,omitempty"`
	// Patch is a unified diff with its header lines, or empty if Omitted says why not.
	Patch   string `json:"patch,omitempty"`
	Omitted string `json:"omitted,omitempty"`
	// Exact holds the patch's own bytes when Patch only resembles them: they are not UTF-8, or the file is binary.
	Exact   []byte `json:"exact,omitempty"`
	Added   int    `json:"added"` // lines
	Removed int    `json:"removed"`
}

// Traits names what neither the status nor the lines of a change tell, such as "binary" or a new mode.
func (f FileDiff) Traits() (traits []string) {
	const link = "120000"
	if f.Binary {
		traits = append(traits, "binary")
	}
	if f.Mode == link || f.OldMode == link {
		traits = append(traits, "link")
	} else if f.OldMode != "" && f.Mode != "" && f.OldMode != f.Mode {
		traits = append(traits, "mode "+strings.TrimPrefix(f.OldMode, "100")+" → "+strings.TrimPrefix(f.Mode, "100"))
	}
	return traits
}

// Step is a tool call, such as a shell command.
type Step struct {
	Revision int64  `json:"revision"`
	Title    string `json:"title"`
}

// RevertRequest undoes changes. If any of the files has changed since, it is a
// [Conflict] and nothing is undone. Neither the task nor a delegate of it may be running.
type RevertRequest struct {
	// Receipt, if given, makes the revert happen once: a repeated request gets the first answer.
	Receipt event.ID `json:"receipt,omitzero"`
	Changes
	// Hunk, unless zero, undoes only that hunk of the one file in Paths. It counts from 1 through the file's patches.
	Hunk int `json:"hunk,omitempty"`
	// Force undoes such files too. What they held is logged, like any change.
	Force bool `json:"force,omitempty"`
	// DryRun only says what would be done.
	DryRun bool `json:"dry_run,omitempty"`
	// At, unless zero, is a dry run's Revision. A task that changed files since then is a [Conflict].
	At int64 `json:"at,omitempty"`
	// Plan, unless empty, is a dry run's Plan. If the revert would now do anything else, it is a [Conflict].
	Plan string `json:"plan,omitempty"`
}

// RevertResult says what a revert did.
type RevertResult struct {
	// Revert names the revert, as a Run in [Changes]. It is zero if nothing was changed.
	Revert   event.ID       `json:"revert,omitzero"`
	Revision int64          `json:"revision"` // grows with each change by the task or its delegates; for [RevertRequest.At]
	Files    []RevertedFile `json:"files"`
	// Plan stands for the files, what each holds and what it would be given. It is for [RevertRequest.Plan].
	Plan string `json:"plan,omitempty"`
	Gaps
}

// RevertedFile is a file that a revert puts back, or removes.
type RevertedFile struct {
	Path    string `json:"path"`
	Name    string `json:"name"`
	Removed bool   `json:"removed,omitempty"`
	// Folder marks a folder. One is listed only if none of the files is in it.
	Folder bool `json:"folder,omitempty"`
	// Doubt says why the change that is undone may not be the task's.
	Doubt string `json:"doubt,omitempty"`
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
