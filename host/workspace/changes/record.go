// Package changes shows and undoes what a task did to files, from the
// file.changed events in its log and its delegates'.
//
// Such an event is written before its change, so after a crash the last one
// may never have happened. And people and commands change files between ours.
// Both show in the hashes: an undo goes ahead only when every version that it
// would discard is one that the task itself wrote or replaced.
package changes

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// maxSteps is how many unrecorded steps are named: the newest.
const maxSteps = 1000

// selection is some of a task's changes.
type selection struct {
	task    projections.State
	version int64 // of all its changes, selected or not
	files   []*file
	steps   []wire.Step
}

// file is the selected changes to one path.
type file struct {
	path, name string
	imported   bool
	stretches  []stretch
}

// stretch is a chain of changes with nobody else's between them.
type stretch struct {
	first, last *change
}

// knows reports whether content is where the stretch began, ended, or stood if its last change never happened.
func (s stretch) knows(content *event.FileVersion) bool {
	return same(content, s.last.After) || same(content, s.last.Before) || same(content, s.first.Before)
}

// same compares contents, nil being no file.
func same(a, b *event.FileVersion) bool {
	return a == b || a != nil && b != nil && a.Hash == b.Hash
}

// newSelection reads the changes that a request names.
func newSelection(log Log, which wire.Changes) (*selection, error) {
	h, err := readFamily(log)
	if err != nil {
		return nil, err
	}
	by, err := h.choose(which)
	if err != nil {
		return nil, err
	}
	s := &selection{task: h.task, version: h.version}
	files, recorded := map[string]*file{}, map[string]bool{}
	place := s.placer()
	for i := range h.changes {
		c := &h.changes[i]
		recorded[c.Call], recorded[c.Path] = true, true
		if !by.IsZero() && c.by != by {
			continue
		}
		path, name := place(c)
		if files[path] == nil {
			files[path] = &file{path: path, name: name}
		}
		files[path].add(c)
	}
	s.files = slices.SortedFunc(maps.Values(files), func(a, b *file) int { return strings.Compare(a.name, b.name) })
	wanted := within(s.task.Folder, which.Paths)
	s.files = slices.DeleteFunc(s.files, func(f *file) bool { return !wanted(f.path) })

	for _, c := range h.calls {
		wrote := recorded[c.id] || c.path != "" && recorded[c.path]
		if (by.IsZero() || c.by == by) && (c.category == "execute" || !wrote) {
			s.steps = append(s.steps, c.Step)
		}
	}
	s.steps = s.steps[max(0, len(s.steps)-maxSteps):]
	return s, nil
}

func (f *file) add(c *change) {
	f.imported = f.imported || c.imported
	if n := len(f.stretches); n > 0 && f.stretches[n-1].knows(c.Before) {
		f.stretches[n-1].last = c
	} else {
		f.stretches = append(f.stretches, stretch{c, c})
	}
}

// placer says where a changed file is now, and its name. Files go with a task
// that was pointed elsewhere because its folder had gone.
func (s *selection) placer() func(*change) (path, name string) {
	folder := files.RealPath(s.task.Folder)
	return func(c *change) (string, string) {
		path := c.Path
		if c.folder != s.task.Folder {
			if _, err := os.Stat(c.folder); err != nil {
				if rest, ok := files.Below(files.RealPath(c.folder), path); ok {
					path = filepath.Join(folder, rest)
				}
			}
		}
		rest, _ := files.Below(folder, path)
		return path, filepath.ToSlash(cmp.Or(rest, path))
	}
}

// within returns a test for lying at or below one of paths, which are absolute
// or from folder. With no paths everything does.
func within(folder string, paths []string) func(path string) bool {
	var places []string
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		places = append(places, files.RealPath(path))
	}
	return func(path string) bool {
		return len(places) == 0 || slices.ContainsFunc(places, func(place string) bool {
			_, in := files.Below(place, path)
			return in
		})
	}
}

// content returns the bytes of one of the change's versions.
func (c *change) content(p *event.FileVersion) ([]byte, error) {
	if p == nil {
		return nil, nil
	}
	return c.log.Payload(p.Hash)
}
