// Package changes shows and undoes what a task did to files, from the
// file.changed events in its log.
//
// Such an event is written before its change, so after a crash the last one
// may never have happened. And people and commands change files between ours.
// Both show in the hashes: an undo goes ahead only when every version that it
// would discard is one that the task itself wrote or replaced.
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
	"taskhost/host/tools"
	"taskhost/host/wire"
	"taskhost/projections"
)

// maxSteps is how many unrecorded steps are named: the newest.
const maxSteps = 1000

// Log reads one task's history. [taskhost/host/engine.Task] is one.
type Log interface {
	Read(after int64, fn func(event.Event) error) error
	Payload(hash string) ([]byte, error)
}

// selection is some of a task's changes.
type selection struct {
	log      Log
	task     projections.State
	revision int64 // of the task's newest change, selected or not
	files    []*file
	steps    []wire.Step
}

// file is the selected changes to one path.
type file struct {
	path, name string
	imported   bool
	stretches  []stretch
}

// stretch is a chain of changes with nobody else's between them.
type stretch struct {
	first, last *event.FileChanged
}

// knows reports whether content is where the stretch began, ended, or stood if its last change never happened.
func (s stretch) knows(content *event.Payload) bool {
	return same(content, s.last.After) || same(content, s.last.Before) || same(content, s.first.Before)
}

// same compares contents, nil being no file.
func same(a, b *event.Payload) bool {
	return a == b || a != nil && b != nil && a.Hash == b.Hash
}

// change is a logged change with its setting.
type change struct {
	*event.FileChanged
	by       event.ID // its revert, or else its run
	folder   string
	imported bool
}

type history struct {
	changes []change
	tools   []projections.Row // the calls that may have changed files
	runs    map[event.ID]bool
}

// newSelection reads the changes that a request names.
func newSelection(log Log, which wire.Changes) (*selection, error) {
	s := &selection{log: log}
	h, err := s.read()
	if err != nil {
		return nil, err
	}
	by, err := h.choose(which)
	if err != nil {
		return nil, err
	}
	files, recorded := map[string]*file{}, map[string]bool{}
	place := s.placer()
	for _, c := range h.changes {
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

	for _, row := range h.tools {
		t := row.Tool
		wrote := recorded[t.Call] || len(t.Locations) > 0 && recorded[t.Locations[0].Path]
		if (by.IsZero() || row.Run == by) && (t.Category == "execute" || !wrote) {
			s.steps = append(s.steps, wire.Step{Revision: row.ID, Title: fmt.Sprintf("%.200s", cmp.Or(t.Title, t.Name))})
		}
	}
	s.steps = s.steps[max(0, len(s.steps)-maxSteps):]
	return s, nil
}

func (f *file) add(c change) {
	f.imported = f.imported || c.imported
	if n := len(f.stretches); n > 0 && f.stretches[n-1].knows(c.Before) {
		f.stretches[n-1].last = c.FileChanged
	} else {
		f.stretches = append(f.stretches, stretch{c.FileChanged, c.FileChanged})
	}
}

func (s *selection) read() (history, error) {
	h := history{runs: map[event.ID]bool{}}
	err := s.log.Read(0, func(e event.Event) error {
		s.task.Apply(e, func(row projections.Row) {
			if t := row.Tool; t != nil && !row.Open && mayWrite(t) {
				detail := event.ToolDetail{Title: t.Title, Category: t.Category, Locations: t.Locations}
				h.tools = append(h.tools, projections.Row{ID: row.ID, Run: row.Run, Tool: &projections.Tool{Call: t.Call, Name: t.Name, ToolDetail: detail}})
			}
		})
		switch d := e.Data.(type) {
		case *event.RunStarted:
			h.runs[d.Run] = true
		case *event.FileChanged:
			c := change{FileChanged: d, by: cmp.Or(d.Revert, s.task.Run.ID(), s.task.Last.ID()), folder: s.task.Folder}
			h.changes, h.runs[c.by], s.revision = append(h.changes, c), true, e.Revision
		case *event.TaskCopied:
			for i := range h.changes {
				h.changes[i].imported = h.changes[i].imported || d.Imported
			}
		}
		return nil
	})
	return h, err
}

// mayWrite reports whether an ended call could have changed files.
func mayWrite(t *projections.Tool) bool {
	if t.Status == event.ToolDenied || t.Status == event.ToolNeverStarted {
		return false
	}
	switch t.Category {
	case "read", "search", "think", "fetch":
		return false
	case "edit", "delete", "move":
		return t.Status != event.ToolFailed
	}
	return t.Name != "ask" && t.Name != "job"
}

// choose returns the run or revert that was asked for, or zero for the whole task.
func (h history) choose(which wire.Changes) (event.ID, error) {
	if !which.LastRun && !which.LastRevert {
		return h.find(strings.ToUpper(which.Run))
	}
	for _, c := range slices.Backward(h.changes) {
		if c.Revert.IsZero() != which.LastRevert {
			return c.by, nil
		}
	}
	if which.LastRevert {
		return event.ID{}, wire.Errorf(wire.NotFound, "the task has no revert to undo")
	}
	return event.ID{}, wire.Errorf(wire.NotFound, "no run of the task has changed a file through the file tools")
}

func (h history) find(text string) (found event.ID, err error) {
	if text == "" {
		return found, nil
	}
	for id := range h.runs {
		if strings.HasPrefix(id.String(), text) || strings.HasSuffix(id.String(), text) {
			if !found.IsZero() {
				return found, wire.Errorf(wire.Ambiguous, "%q matches several runs; give more of the id", text)
			}
			found = id
		}
	}
	if found.IsZero() {
		return found, wire.Errorf(wire.NotFound, "the task has no run or revert %.40q", text)
	}
	return found, nil
}

// placer says where a changed file is now, and its name. Files go with a task
// that was pointed elsewhere because its folder had gone.
func (s *selection) placer() func(change) (path, name string) {
	folder := tools.RealPath(s.task.Folder)
	return func(c change) (string, string) {
		path := c.Path
		if c.folder != s.task.Folder {
			if _, err := os.Stat(c.folder); err != nil {
				if rest, ok := tools.Below(tools.RealPath(c.folder), path); ok {
					path = filepath.Join(folder, rest)
				}
			}
		}
		rest, _ := tools.Below(folder, path)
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
		places = append(places, tools.RealPath(path))
	}
	return func(path string) bool {
		return len(places) == 0 || slices.ContainsFunc(places, func(place string) bool {
			_, in := tools.Below(place, path)
			return in
		})
	}
}

// content returns a logged version's bytes.
func (s *selection) content(p *event.Payload) ([]byte, error) {
	if p == nil {
		return nil, nil
	}
	return s.log.Payload(p.Hash)
}
