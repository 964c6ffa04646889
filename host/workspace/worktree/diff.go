package worktree

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

// Change is one file's difference from the worktree's base.
type Change struct {
	Name           string // from the top of the worktree, with slashes
	Added, Deleted bool
	Patch          string // empty if the whole diff was too long to reach it

	LinesAdded, LinesRemoved int // set in a [Preview], which has no patches
}

// The modes of tree entries that matter here.
const (
	modeAbsent    = "000000"
	modeFile      = "100644"
	modeProgram   = "100755"
	modeSubmodule = "160000"
)

// treeChange is an entry that differs between two trees.
type treeChange struct {
	name             string
	oldMode, newMode string
	oldID, newID     string
	status           string
}

func (c treeChange) isSubmodule() bool {
	return c.oldMode == modeSubmodule || c.newMode == modeSubmodule
}

func (c treeChange) public() Change {
	return Change{Name: c.name, Added: c.oldMode == modeAbsent, Deleted: c.newMode == modeAbsent}
}

// diffTrees compares two trees. After the changes, it returns whatever else the flags made git print.
func (g git) diffTrees(from, to string, flags ...string) (changes []treeChange, rest string, err error) {
	args := []string{"diff-tree", "-r", "--raw", "-z", "--no-renames", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}
	rest, err = g.output(append(append(args, flags...), from, to, "--")...)
	// Each change is ":OLDMODE NEWMODE OLDID NEWID STATUS\0NAME\0".
	for strings.HasPrefix(rest, ":") {
		var record, name string
		record, rest, _ = strings.Cut(rest[1:], "\x00")
		name, rest, _ = strings.Cut(rest, "\x00")
		if f := strings.Fields(record); len(f) == 5 {
			changes = append(changes, treeChange{name, f[0], f[1], f[2], f[3], f[4]})
		}
	}
	return changes, strings.TrimPrefix(rest, "\x00"), err
}

// Diff compares a worktree with its base: commits, edits and new files alike.
// It leaves the worktree's index as it is.
func Diff(ctx context.Context, env config.Env, w *event.Worktree) ([]Change, error) {
	const patchStart = "\ndiff --git "
	g, err := open(ctx, env, w)
	if err != nil {
		return nil, err
	}
	tree, _, err := g.snapshotWork()
	if err != nil {
		return nil, err
	}
	entries, text, err := g.diffTrees(w.Base, tree, "--patch", "--binary", "--unified=3")
	patches := strings.Split("\n"+strings.TrimSuffix(text, "\n"), patchStart)[1:]
	if errors.Is(err, errTooLong) {
		patches = patches[:max(0, len(patches)-1)]
	} else if err != nil {
		return nil, err
	}
	changes := make([]Change, len(entries))
	for i, entry := range entries {
		changes[i] = entry.public()
		parts := 1
		if entry.status == "T" {
			parts = 2 // A file that became a link, or the reverse, is a deletion and an addition.
		}
		parts = min(parts, len(patches))
		for _, patch := range patches[:parts] {
			changes[i].Patch += patchStart[1:] + patch + "\n"
		}
		patches = patches[parts:]
	}
	return changes, nil
}

// Measure returns the size of a worktree's difference from its base.
func Measure(ctx context.Context, env config.Env, w *event.Worktree) (event.Work, error) {
	g, err := open(ctx, env, w)
	if err != nil {
		return event.Work{}, err
	}
	tree, _, err := g.snapshotWork()
	if err != nil {
		return event.Work{}, err
	}
	_, size, err := g.count(w.Base, tree)
	return size, err
}

// count lists the changes between two trees with their numbers of lines.
func (g git) count(from, to string) ([]Change, event.Work, error) {
	entries, text, err := g.diffTrees(from, to, "--numstat")
	changes := make([]Change, len(entries))
	size := event.Work{Files: len(entries)}
	for i, entry := range entries {
		// Each record is "ADDED\tREMOVED\tNAME\0". A binary file has dashes, which count as 0.
		var record string
		record, text, _ = strings.Cut(text, "\x00")
		added, record, _ := strings.Cut(record, "\t")
		removed, _, _ := strings.Cut(record, "\t")
		change := entry.public()
		change.LinesAdded, _ = strconv.Atoi(added)
		change.LinesRemoved, _ = strconv.Atoi(removed)
		size.Added += change.LinesAdded
		size.Removed += change.LinesRemoved
		changes[i] = change
	}
	return changes, size, err
}
