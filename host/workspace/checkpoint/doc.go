// Package checkpoint finds out what a task's steps change in its folders, and
// logs it with what it replaced.
//
// For each folder in which tasks work there is one tree: a listing of its files,
// with a way to get what each one holds. That is a copy in the tree's journal, or,
// in a large repository, git's own object if the file is as git last staged it.
// The tree is compared with the folder when a step starts and when it ends. What
// differs goes to the tasks that were working at the time; if none was, it is a
// person's change, and the tree takes it in without a word.
//
// Invariants:
//
//   - Before a step starts, the journal on disk can give back every covered file.
//     After a crash or a full disk, [Store.Settle] compares it with the folder.
//   - A change is in the log before the journal forgets what it replaced.
//   - A new file that other programs take commands from is set aside if sandboxed work may have made it.
//   - Git's files are only read, and no program that a repository names is run.
//   - Nothing runs while no task or job is working. The kernel queues the watcher's
//     events, and they are read at the next comparison.
//
// Locks are taken in this order: a tree's, the store's, a recorder's.
package checkpoint

import (
	"time"

	"taskhost/host/workspace/files"
)

// The limits of a checkpoint. docs/changes.md states them for users.
const (
	maxFiles       = 200_000 // files and folders in one tree
	maxFileSize    = files.MaxSize
	maxIgnoredSize = 64 << 10
	maxFirstCopy   = 256 << 20 // the bytes copied when a tree is first looked at
	maxJournal     = 1 << 30
	// A tree within both of these is copied whole, so it survives even the loss of .git.
	smallTreeFiles = 1000
	smallTreeBytes = 4 << 20
)

const (
	// A tree that no task has used for treeIdle is dropped, or sooner if more than maxIdleTrees are unused.
	treeIdle     = 5 * time.Minute
	maxIdleTrees = 16
	// heartbeat is how often a journal in use is touched, so that a crash can be dated.
	heartbeat = 2 * time.Second
)
