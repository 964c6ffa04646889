package wire

import (
	"taskhost/eventlog/event"
	"taskhost/projections"
)

// The methods that carry a task's work from one machine's host to another's.
var (
	// History lists commits of a folder's repository, for [BundleRequest.Have].
	History = Method[FolderRequest, HistoryResult]{"folder.history", Observe}
	// Bundle packs the work in a task's worktree. It changes nothing.
	Bundle = Method[BundleRequest, WorkBundle]{"task.bundle", Drive}
	// Receive creates a task with no message, whose worktree holds bundled work and is ready to land.
	Receive = Method[ReceiveRequest, projections.State]{"task.receive", Drive}
)

// MaxBundleBytes bounds the git pack in a [WorkBundle].
const MaxBundleBytes = 32 << 20

// HistoryResult has a repository's newest commits and its first ones.
type HistoryResult struct {
	Commits []string `json:"commits"`
}

// BundleRequest asks for a task's work.
type BundleRequest struct {
	Task event.ID `json:"task"`
	// Have lists commits that the receiver has. If the task's repository has none of them, it is another repository.
	Have []string `json:"have"`
}

// WorkBundle is a task's work, as git objects.
type WorkBundle struct {
	Title   string `json:"title"`
	Version string `json:"version"` // as in [Landing]
	// Base and Start are as in [event.Worktree], and Files as in [event.SavedWork].
	Base  string `json:"base"`
	Start string `json:"start,omitempty"`
	Files string `json:"files"`
	Pack  []byte `json:"pack"`
}

// ReceiveRequest names a checkout of the bundle's repository: the connection's folder if Folder is empty.
type ReceiveRequest struct {
	Folder string `json:"folder,omitempty"`
	WorkBundle
}
