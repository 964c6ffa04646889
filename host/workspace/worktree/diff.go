package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/safefile"
)

// Change is one file's difference from the worktree's base.
type Change struct {
	Name           string // from the top of the worktree, with slashes
	Added, Deleted bool
	Patch          string // empty if the whole diff was too long to reach it
}

// Diff compares a worktree with its base: commits, edits and new files alike.
// It leaves the worktree's index as it is.
func Diff(ctx context.Context, env config.Env, w *event.Worktree) ([]Change, error) {
	g, err := open(ctx, env, w)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "taskhost-index-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	g, err = g.withIndexCopy(filepath.Join(scratch, "index"))
	if err != nil {
		return nil, err
	}
	if _, err := g.run("add", "--intent-to-add", "--all"); err != nil {
		return nil, err
	}
	out, err := g.run("diff", "--raw", "-z", "--patch", "--binary", "--unified=3", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv",
		"--submodule=short", "--src-prefix=a/", "--dst-prefix=b/", w.Base, "--")
	if errors.Is(err, errTooLong) {
		return parseDiff(out[:max(0, strings.LastIndex(out, "\n"+patchStart))]), nil
	}
	return parseDiff(out), err
}

func (g git) withIndexCopy(path string) (git, error) {
	index, err := g.run("rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return g, err
	}
	info, err := os.Stat(index)
	if err != nil {
		return g, err
	}
	data, err := safefile.ReadFile(index)
	g.env = g.env.With(map[string]string{"GIT_INDEX_FILE": path})
	// Git trusts a file's size and time only if the index is newer, so the copy must be as old.
	return g, errors.Join(err, os.WriteFile(path, data, 0o600), os.Chtimes(path, info.ModTime(), info.ModTime()))
}

const patchStart = "diff --git "

// parseDiff reads a record ":MODES HASHES STATUS\0NAME\0" for each file, a NUL, and their patches in the same order.
func parseDiff(out string) []Change {
	var changes []Change
	var retyped []bool
	for strings.HasPrefix(out, ":") {
		var record, name string
		record, out, _ = strings.Cut(out, "\x00")
		name, out, _ = strings.Cut(out, "\x00")
		changes = append(changes, Change{Name: name, Added: strings.HasSuffix(record, "A"), Deleted: strings.HasSuffix(record, "D")})
		retyped = append(retyped, strings.HasSuffix(record, "T"))
	}
	patches := strings.Split("\n"+strings.TrimPrefix(out, "\x00"), "\n"+patchStart)[1:]
	for i := range changes {
		parts := 1
		if retyped[i] {
			parts = 2 // a file that became a link, or the reverse, is a deletion and an addition
		}
		for ; parts > 0 && len(patches) > 0; parts-- {
			changes[i].Patch, patches = changes[i].Patch+patchStart+patches[0]+"\n", patches[1:]
		}
	}
	return changes
}
