package changes

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
)

// maxNamed is how many steps or files a list of gaps names.
const maxNamed = 1000

// selection is some of a task's changes.
type selection struct {
	*history
	files []*file // by name, so a folder precedes what it holds
	gaps  wire.Gaps
}

// file is the selected changes to one path.
type file struct {
	path, name string
	named      bool // the request names this very path
	imported   bool
	private    bool
	// modeChanged says that some change set the permissions. Otherwise they are not the task's concern.
	modeChanged bool
	doubt       event.Doubt // the gravest of its changes'
	stretches   []stretch
}

// stretch is a chain of changes with nobody else's between them.
type stretch struct {
	start, end version
	// previous is what the last change replaced, and so what the path holds if that change never happened.
	previous version
}

// knows reports whether the stretch could have left a path holding this.
func (s stretch) knows(now fingerprint) bool {
	return now.sameContent(s.end.fingerprint) || now.sameContent(s.previous.fingerprint) || now.sameContent(s.start.fingerprint)
}

func (f *file) add(before, after version) {
	c := before.change
	f.imported = f.imported || c.imported
	f.private = f.private || c.Private
	f.modeChanged = f.modeChanged || !before.sameMode(after.fingerprint)
	if f.doubt.Likely() {
		f.doubt = cmp.Or(c.Doubt, f.doubt)
	}
	last := len(f.stretches) - 1
	if last >= 0 && f.stretches[last].knows(before.fingerprint) {
		f.stretches[last].previous, f.stretches[last].end = before, after
	} else {
		f.stretches = append(f.stretches, stretch{start: before, previous: before, end: after})
	}
}

// same reports whether two states of the file are equal in all that the task changed.
func (f *file) same(a, b fingerprint) bool {
	return a.sameContent(b) && (!f.modeChanged || a.sameMode(b))
}

func (f *file) first() stretch { return f.stretches[0] }

func (f *file) last() stretch { return f.stretches[len(f.stretches)-1] }

// unchanged reports whether the changes cancel out.
func (f *file) unchanged() bool {
	return len(f.stretches) == 1 && f.same(f.first().start.fingerprint, f.last().end.fingerprint)
}

var doubts = map[event.Doubt]string{
	event.DoubtJob:         "it changed between steps, while a background job was running",
	event.DoubtUnannounced: "it changed during the run, but outside any known step",
	event.DoubtCrash:       "the change was found after a crash or a full disk",
	event.DoubtNamed:       "another task was working there too",
	event.DoubtShared:      "another task was working there too, and may have made the change",
	event.DoubtOutside:     "it changed while no step of the task could have changed it",
}

func explain(doubt event.Doubt) string { return cmp.Or(doubts[doubt], string(doubt)) }

// selectChanges reads the changes that a request names.
func (t *Task) selectChanges(which wire.Changes, forDiff bool) (*selection, error) {
	h, err := readFamily(t.log, which.Since)
	if err != nil {
		return nil, err
	}
	t.followResolvedLanding(h)
	t.dropUnmade(h)
	by, err := h.choose(which)
	if err != nil {
		return nil, err
	}
	chosen := func(c circumstance) bool { return !c.early && (by.IsZero() || c.by == by) }
	s := &selection{history: h}
	wanted, place := newFilter(h.task.Folder, which.Paths), h.placer()
	ours, others := map[string]*file{}, map[string]*file{}
	var picked []*change
	for i, c := range h.changes {
		if chosen(c.circumstance) {
			picked = append(picked, &h.changes[i])
		}
	}
	for _, c := range s.leaveAway(picked, forDiff) {
		path, name := place(c)
		if !wanted.holds(path) {
			continue
		}
		list, named := ours, wanted.names(path)
		if !c.Doubt.Likely() && !which.Doubtful && !named && (by.IsZero() || c.Revert.IsZero()) {
			list = others
		}
		if list[path] == nil {
			list[path] = &file{path: path, name: name, named: named}
		}
		list[path].add(t.versionOf(c, c.Before), t.versionOf(c, c.After))
	}
	s.files = sorted(ours)
	for _, f := range sorted(others) {
		if !f.unchanged() && !f.isFolder() {
			s.leave(f, explain(f.doubt)+"; name it to include that change")
		}
	}
	s.nameGaps(chosen)
	return s, nil
}

func sorted(byPath map[string]*file) []*file {
	return slices.SortedFunc(maps.Values(byPath), func(a, b *file) int { return strings.Compare(a.name, b.name) })
}

// isFolder reports whether the path was nothing but a folder, before and after.
func (f *file) isFolder() bool {
	start, end := f.first().start, f.last().end
	return (!start.exists() || start.is(event.Folder)) && (!end.exists() || end.is(event.Folder))
}

// leave names a file as left out.
func (s *selection) leave(f *file, why string) {
	s.gaps.Left = append(s.gaps.Left, wire.LeftFile{Path: printable(f.path), Name: printable(f.name), Why: why})
}

func printable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// nameGaps lists the chosen steps that had no checkpoint, and the chosen notes.
func (s *selection) nameGaps(chosen func(circumstance) bool) {
	recorded := map[string]bool{}
	if len(s.calls) > 0 {
		for _, c := range s.changes {
			recorded[c.Call], recorded[c.Path] = true, true
		}
	}
	for _, c := range s.calls {
		usedFileTool := recorded[c.id] || c.path != "" && recorded[c.path]
		if chosen(c.circumstance) && (c.category == "execute" || !usedFileTool) {
			s.gaps.Unrecorded = append(s.gaps.Unrecorded, c.Step)
		}
	}
	s.gaps.Unrecorded = s.gaps.Unrecorded[max(0, len(s.gaps.Unrecorded)-maxNamed):]
	for _, n := range s.notes {
		if chosen(n.circumstance) && len(s.gaps.Notes) < maxNamed && !slices.Contains(s.gaps.Notes, n.text) {
			s.gaps.Notes = append(s.gaps.Notes, n.text)
		}
	}
}

// boundedGaps returns the gaps, with the files past the limit only counted.
func (s *selection) boundedGaps() wire.Gaps {
	gaps := s.gaps
	if extra := len(gaps.Left) - maxNamed; extra > 0 {
		gaps.Left = gaps.Left[:maxNamed]
		gaps.Notes = append(gaps.Notes, fmt.Sprintf("%d more files are left out.", extra))
	}
	return gaps
}

// placer returns a function that says where a changed file is now, and its name.
// If the task's folder has gone and the task was pointed at another, its files are looked for there.
// After a landing that holds for the whole worktree, even for files outside the task's own subfolder.
func (h *history) placer() func(*change) (path, name string) {
	folder := files.RealPath(h.task.Folder)
	gone := map[string]string{} // the real path of each earlier folder, if it has gone
	return func(c *change) (string, string) {
		path := c.ExactPath()
		if c.folder != h.task.Folder {
			if _, known := gone[c.folder]; !known {
				gone[c.folder] = ""
				if _, err := os.Stat(c.folder); err != nil {
					gone[c.folder] = files.RealPath(c.folder)
				}
			}
			rest, err := filepath.Rel(gone[c.folder], path)
			if err == nil && (filepath.IsLocal(rest) || c.inWorktree && h.landed) {
				path = filepath.Join(folder, rest)
			}
		}
		rest, _ := files.Below(folder, path)
		if c.inWorktree || c.Landing {
			rest, _ = filepath.Rel(folder, path)
		}
		return path, filepath.ToSlash(cmp.Or(rest, path))
	}
}

// filter is the paths of a request. With none, it holds everything.
type filter map[string]bool

// newFilter takes paths that are absolute or from folder. A link stands both for itself and for what it leads to.
func newFilter(folder string, paths []string) filter {
	f := filter{}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		path = filepath.Clean(path)
		itself := filepath.Join(files.RealPath(filepath.Dir(path)), filepath.Base(path))
		f[itself] = true
		if target := files.RealPath(path); !f[target] {
			f[target] = false
		}
	}
	return f
}

// holds reports whether a path is one of the filter's, or lies in one.
func (f filter) holds(path string) bool {
	for below := ""; len(f) > 0 && path != below; path, below = filepath.Dir(path), path {
		if _, found := f[path]; found {
			return true
		}
	}
	return len(f) == 0
}

func (f filter) names(path string) bool { return f[path] }
