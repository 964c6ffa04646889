package changes

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"taskhost/host/config"
	"taskhost/host/secret"
	"taskhost/host/tools/search"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/worktree"
	"taskhost/projections"
)

// Diff answers a [wire.DiffRequest] about a task.
func Diff(ctx context.Context, log Log, task *projections.State, caller config.Caller, which wire.Changes) (wire.DiffResult, error) {
	if task.HasWorktree() && which.Run == "" && !which.LastRun && !which.LastRevert {
		return diffWorktree(ctx, task, caller, which.Paths)
	}
	s, err := newSelection(log, which)
	if err != nil {
		return wire.DiffResult{}, err
	}
	var all listing
	for _, f := range s.files {
		for _, st := range f.stretches {
			if err := ctx.Err(); err != nil {
				return wire.DiffResult{}, err
			}
			if before, after := st.first.Before, st.last.After; !same(before, after) {
				patch, err := st.patch(f.name)
				if err != nil {
					return wire.DiffResult{}, err
				}
				all.add(f.path, f.name, before == nil, after == nil, patch)
			}
		}
	}
	return wire.DiffResult{Files: all.result(), Revision: s.version, Gaps: wire.Gaps{Unrecorded: s.steps}}, nil
}

func diffWorktree(ctx context.Context, task *projections.State, caller config.Caller, paths []string) (wire.DiffResult, error) {
	changed, err := worktree.Diff(ctx, caller.ToolEnv(), task.Worktree)
	if err != nil {
		return wire.DiffResult{}, wire.Errorf(wire.Invalid, "%v", err)
	}
	top, wanted, mask := files.RealPath(task.Worktree.Path), within(task.Folder, paths), secret.Known(caller, task)
	var all listing
	for _, c := range changed {
		if path := filepath.Join(top, c.Name); wanted(path) {
			all.add(path, c.Name, c.Added, c.Deleted, string(mask.Bytes([]byte(c.Patch))))
		}
	}
	return wire.DiffResult{Files: all.result(), Worktree: task.Worktree}, nil
}

// patch writes a change as git would, so that git apply takes it.
func (s stretch) patch(name string) (string, error) {
	before, after, mode := s.first.Before, s.last.After, s.first.Mode
	old, err := s.first.content(before)
	if err != nil {
		return "", err
	}
	now, err := s.last.content(after)
	if err != nil {
		return "", err
	}
	from, to := quote("a/"+strings.TrimPrefix(name, "/")), quote("b/"+strings.TrimPrefix(name, "/"))
	header := "diff --git " + from + " " + to + "\n"
	switch {
	case before == nil:
		header, from = header+"new file mode 100644\n", "/dev/null"
	case after == nil && mode&0o100 != 0:
		header, to = header+"deleted file mode 100755\n", "/dev/null"
	case after == nil:
		header, to = header+"deleted file mode 100644\n", "/dev/null"
	}
	if search.IsBinary(old) || search.IsBinary(now) {
		return fmt.Sprintf("%sBinary files %s and %s differ\n", header, from, to), nil
	}
	if hunks := projections.Hunks(old, now); hunks != "" {
		return header + "--- " + from + "\n+++ " + to + "\n" + hunks, nil
	}
	return header, nil
}

// quote keeps a name with a tab, newline or quotation mark from being read as part of the patch.
func quote(name string) string {
	if strings.ContainsAny(name, "\t\n\r\"\\") {
		return strconv.Quote(name)
	}
	return name
}

// listing collects a diff's files within the limits.
type listing struct {
	files []wire.FileDiff
	size  int
}

func (l *listing) add(path, name string, added, deleted bool, patch string) {
	f := wire.FileDiff{Path: strings.ToValidUTF8(path, "\uFFFD"), Name: strings.ToValidUTF8(name, "\uFFFD"), Status: wire.FileModified}
	if added {
		f.Status = wire.FileAdded
	} else if deleted {
		f.Status = wire.FileDeleted
	}
	_, hunks, _ := strings.Cut(patch, "\n@@ ")
	f.Added, f.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
	switch {
	case len(patch) > wire.MaxPatchBytes:
		f.Omitted = fmt.Sprintf("its patch is over %d MiB", wire.MaxPatchBytes>>20)
	case patch == "" || l.size+len(patch) > wire.MaxDiffBytes:
		f.Omitted = fmt.Sprintf("the whole diff is over %d MiB; ask for this file alone", wire.MaxDiffBytes>>20)
	case !utf8.ValidString(patch):
		f.Patch, f.Exact, l.size = strings.ToValidUTF8(patch, "\uFFFD"), []byte(patch), l.size+3*len(patch)
	default:
		f.Patch, l.size = patch, l.size+len(patch)
	}
	l.files = append(l.files, f)
}

func (l *listing) result() []wire.FileDiff { return append([]wire.FileDiff{}, l.files...) }
