package worktree

import (
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/workspace/git"
)

// Diff compares a worktree with its base: commits, edits and new files alike.
// It leaves the worktree's index as it is.
func Diff(ctx context.Context, env config.Env, w *event.Worktree) ([]git.Change, error) {
	g := enter(git.Open(ctx, w.Path, env), w)
	tree, _ := g.SnapshotAll()
	changes := g.Patches(w.Base, tree)
	return changes, g.Err()
}

// Measure returns the size of a worktree's difference from its base.
func Measure(ctx context.Context, env config.Env, w *event.Worktree) (event.Work, error) {
	g := enter(git.Open(ctx, w.Path, env), w)
	// Git reads a file each time until the index is a second newer than it, which in a new worktree is
	// true of thousands. Refreshing the index ends that. It fails harmlessly if the index is locked.
	_, _ = g.Try("update-index", "-q", "--refresh")
	tree, _ := g.SnapshotAll()
	size := sizeOf(g.Count(w.Base, tree))
	return size, g.Err()
}

func sizeOf(changes []git.Change) event.Work {
	size := event.Work{Files: len(changes)}
	for _, c := range changes {
		size.Added += c.LinesAdded
		size.Removed += c.LinesRemoved
	}
	return size
}
