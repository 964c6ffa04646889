package changes

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/hunks"
	"taskhost/host/workspace/worktree"
)

// Diff answers a [wire.DiffRequest].
func (t *Task) Diff(ctx context.Context, which wire.Changes) (wire.DiffResult, error) {
	s, err := t.selectChanges(which, true)
	if err != nil {
		return wire.DiffResult{}, err
	}
	result, err := t.diff(ctx, s, which)
	result.Runs = s.changedRuns()
	return result, err
}

func (t *Task) diff(ctx context.Context, s *selection, which wire.Changes) (wire.DiffResult, error) {
	if t.state.HasWorktree() && which.Run == "" && !which.LastRun && !which.LastRevert && which.Since == 0 {
		result, err := t.diffWorktree(ctx, which.Paths)
		result.Revision = s.version
		return result, err
	}
	all := listing{files: []wire.FileDiff{}}
	for _, d := range findRenames(s.differences()) {
		if err := ctx.Err(); err != nil {
			return wire.DiffResult{}, err
		}
		if err := t.list(&all, d); err != nil {
			return wire.DiffResult{}, err
		}
	}
	return wire.DiffResult{Files: all.files, Revision: s.version, Gaps: s.boundedGaps()}, nil
}

// difference is one entry of a diff. A folder counts as an absent file.
type difference struct {
	*file
	before, after version
	from          *file // if it was renamed
}

func (s *selection) differences() (all []difference) {
	for _, f := range s.files {
		for _, st := range f.stretches {
			if f.same(st.start.fingerprint, st.end.fingerprint) {
				continue
			}
			d := difference{file: f, before: st.start, after: st.end}
			for _, v := range []*version{&d.before, &d.after} {
				if v.is(event.Folder) {
					if why := v.unkept(); why != "" {
						s.leave(f, why)
					}
					*v = version{change: v.change}
				}
			}
			if d.before.exists() || d.after.exists() {
				all = append(all, d)
			}
		}
	}
	return all
}

// findRenames joins each deleted file with an added one that has the same content.
func findRenames(all []difference) []difference {
	canPair := func(d difference, v version) bool {
		return len(d.stretches) == 1 && !d.private && v.is(event.RegularFile) && v.logged.Size > 0 && v.unkept() == ""
	}
	deleted := map[string][]difference{}
	for _, d := range all {
		if !d.after.exists() && canPair(d, d.before) {
			deleted[d.before.exact] = append(deleted[d.before.exact], d)
		}
	}
	delete(deleted, "")
	renamed := map[*file]bool{}
	for i, d := range all {
		if sources := deleted[d.after.exact]; !d.before.exists() && len(sources) > 0 && canPair(d, d.after) {
			all[i].from, all[i].before = sources[0].file, sources[0].before
			deleted[d.after.exact], renamed[sources[0].file] = sources[1:], true
		}
	}
	return slices.DeleteFunc(all, func(d difference) bool { return renamed[d.file] })
}

func (t *Task) list(all *listing, d difference) error {
	f := describe(d.path, d.name, !d.before.exists(), !d.after.exists())
	f.OldMode, f.Mode = octal(d.before.fingerprint), octal(d.after.fingerprint)
	f.Private, f.Doubt = d.private, explain(d.doubt)
	if d.from != nil {
		f.Status, f.From, f.FromPath = wire.FileRenamed, printable(d.from.name), printable(d.from.path)
	}
	if why := cmp.Or(d.before.unkept(), d.after.unkept()); why != "" {
		f.Omitted = "no copy was kept: " + why
	} else if d.private {
		f.Omitted = "it is ignored or holds secrets, so its content is not shown"
	}
	if f.Omitted != "" {
		all.files = append(all.files, f)
		return nil
	}
	p := patch{oldName: cmp.Or(d.from, d.file).name, name: d.name, before: d.before.fingerprint, after: d.after.fingerprint, modeChanged: d.modeChanged}
	var err error
	p.old, err = t.shown(d.before)
	if err == nil {
		p.now, err = t.shown(d.after)
	}
	if err != nil {
		return err
	}
	f.Binary = content.IsBinary(p.old) || content.IsBinary(p.now)
	// A patch that cannot fit is not worth making if its lines can be counted without it.
	if whole := len(p.old) + len(p.now); f.Binary && d.from == nil && !all.fits(len(p.now)/8) {
		all.omit(f, len(p.now)/8) // it would have to compress very well
		return nil
	} else if !f.Binary && (len(p.old) == 0 || len(p.now) == 0) && !all.fits(whole) {
		f.Added, f.Removed = linesIn(p.now), linesIn(p.old)
		all.omit(f, whole)
		return nil
	}
	all.add(f, p.String())
	return nil
}

func describe(path, name string, added, deleted bool) wire.FileDiff {
	f := wire.FileDiff{Path: printable(path), Name: printable(name), Status: wire.FileModified}
	if added {
		f.Status = wire.FileAdded
	} else if deleted {
		f.Status = wire.FileDeleted
	}
	return f
}

func (t *Task) diffWorktree(ctx context.Context, paths []string) (wire.DiffResult, error) {
	changed, err := worktree.Diff(ctx, t.caller.ToolEnv(), t.state.Worktree)
	if err != nil {
		return wire.DiffResult{}, wire.Errorf(wire.Invalid, "%v", err)
	}
	top, wanted := files.RealPath(t.state.Worktree.Path), newFilter(t.state.Folder, paths)
	all := listing{files: []wire.FileDiff{}}
	for _, c := range changed {
		if path := filepath.Join(top, c.Name); wanted.holds(path) {
			f := describe(path, c.Name, c.Added(), c.Deleted())
			if !c.Added() {
				f.OldMode = c.Old.Mode
			}
			if !c.Deleted() {
				f.Mode = c.New.Mode
			}
			f.Binary = strings.Contains(c.Patch, binaryMark)
			all.add(f, string(t.mask().Bytes([]byte(c.Patch))))
		}
	}
	return wire.DiffResult{Files: all.files, Worktree: t.state.Worktree}, nil
}

// listing collects a diff's files within the limits.
type listing struct {
	files []wire.FileDiff
	size  int
}

func (l *listing) fits(size int) bool {
	return size <= wire.MaxPatchBytes && l.size+size <= wire.MaxDiffBytes
}

// omit lists a file whose patch, of at least this size, does not fit.
func (l *listing) omit(f wire.FileDiff, size int) {
	f.Omitted = fmt.Sprintf("the whole diff is over %d MiB; ask for this file alone", wire.MaxDiffBytes>>20)
	if size > wire.MaxPatchBytes {
		f.Omitted = fmt.Sprintf("its patch is over %d MiB", wire.MaxPatchBytes>>20)
	}
	l.files = append(l.files, f)
}

// add lists a file with its patch. An empty patch is one that git's output had no room for.
func (l *listing) add(f wire.FileDiff, patch string) {
	f.Added, f.Removed = countLines(patch)
	if patch == "" || !l.fits(len(patch)) {
		l.omit(f, len(patch))
		return
	}
	header, _, isBinary := strings.Cut(patch, binaryMark)
	switch {
	case isBinary:
		f.Patch, f.Exact = printable(header)+"\nBinary files differ\n", []byte(patch)
		l.size += 2 * len(patch)
	case !utf8.ValidString(patch):
		f.Patch, f.Exact = printable(patch), []byte(patch)
		l.size += 3 * len(patch)
	default:
		f.Patch = patch
		l.size += len(patch)
	}
	l.files = append(l.files, f)
}

func linesIn(text []byte) (lines int) {
	for range bytes.Lines(text) {
		lines++
	}
	return lines
}

func countLines(patch string) (added, removed int) {
	for _, h := range hunks.Parse(patch) {
		added += len(h.Lines) - len(h.Before())
		removed += len(h.Lines) - len(h.After())
	}
	return added, removed
}
