package changes

import (
	"maps"
	"path/filepath"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
	"taskhost/host/workspace/files"
)

// Resolving conflicts merges the checkout into the worktree, so a file's logged changes
// pass through versions that the checkout never had, some of them with conflict markers.
// Once such work has landed, what the landing did to the file stands for those changes.

// resolvedLanding is what a landing did to the checkout.
type resolvedLanding struct {
	changes  []change
	imported bool
}

// DescribeLanding returns the events to log after the landing that has just changed some files.
// oldCopies maps each of their paths to where its earlier content lies. Only resolved work needs any.
func (t *Task) DescribeLanding(oldCopies map[string]string) ([]event.Data, error) {
	r, err := read(t.log, 0)
	if err != nil || !r.rebased {
		return nil, err
	}
	var events []event.Data
	for _, path := range slices.Sorted(maps.Keys(oldCopies)) {
		logged := &event.FileChanged{Landing: true, Private: secret.IsDotenv(filepath.Base(path))}
		logged.SetPath(path)
		logged.Before, err = t.keep(oldCopies[path], logged.Private)
		if err != nil {
			return nil, err
		}
		logged.After, err = t.keep(path, logged.Private)
		if err != nil {
			return nil, err
		}
		events = append(events, logged)
	}
	return events, nil
}

// keep returns a file as the log holds it, or nil if there is no file.
func (t *Task) keep(path string, private bool) (*event.FileVersion, error) {
	h, err := t.read(files.SpotAt(path, t.roots(), t.caller.Env))
	if err != nil || h.is(event.Folder) {
		return nil, err
	}
	return t.pack(h, h.mode, private)
}

// followResolvedLanding replaces the changes to each file that did not land just as they were logged.
// The replacement belongs to the first run that changed the file, and the other runs say so.
func (t *Task) followResolvedLanding(h *history) {
	if h.resolved == nil {
		return
	}
	place, landing := h.placer(), map[string]*change{}
	for i := range h.resolved.changes {
		c := &h.resolved.changes[i]
		c.imported = h.resolved.imported
		path, _ := place(c)
		landing[path] = c
	}
	logged := map[string]*file{}
	pathOf := map[*event.FileChanged]string{} // of the changes in the worktree that landed
	for i := range h.changes {
		c := &h.changes[i]
		if c.away != nil && c.away.note == noteResolved {
			c.away = nil // It is a delegate's.
		}
		if !c.inWorktree || c.away != nil {
			continue
		}
		path, name := place(c)
		if logged[path] == nil {
			logged[path] = &file{path: path, name: name}
		}
		logged[path].add(t.versionOf(c, c.Before), t.versionOf(c, c.After))
		pathOf[c.FileChanged] = path
	}

	var kept []change
	for _, c := range h.resolved.changes {
		if path, _ := place(&c); logged[path] == nil {
			kept = append(kept, c) // The merge moved work here, as it does after a rename.
		}
	}
	for _, c := range h.changes {
		f := logged[pathOf[c.FileChanged]]
		if f == nil || t.landedAsLogged(f, landing[f.path]) {
			kept = append(kept, c)
			continue
		}
		first, whole := f.first().start.change, landing[f.path]
		switch {
		case whole == nil:
		case c.FileChanged == first.FileChanged:
			whole.circumstance = c.circumstance
			kept = append(kept, *whole)
		case c.by != first.by:
			text := printable(f.name) + " was merged with the checkout, so all its changes count for the first run that changed it."
			h.notes = append(h.notes, note{c.circumstance, text})
		}
	}
	h.changes = kept
}

// landedAsLogged reports whether a file's changes lead from what the checkout had to what it got.
// The landing is nil if it left the file alone.
func (t *Task) landedAsLogged(f *file, landing *change) bool {
	if landing == nil || len(f.stretches) > 1 {
		return f.isFolder()
	}
	before, after := t.versionOf(landing, landing.Before), t.versionOf(landing, landing.After)
	return f.first().start.sameContent(before.fingerprint) && f.last().end.sameContent(after.fingerprint)
}
