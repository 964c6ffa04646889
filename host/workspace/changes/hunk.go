package changes

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
	"taskhost/host/wire"
	"taskhost/host/workspace/hunks"
)

// hunk is one part of a patch, with the text of each side.
type hunk struct {
	line          int // where it starts in the new text, from 0
	before, after []byte
}

func hunkOf(h hunks.Hunk) hunk {
	return hunk{h.New, []byte(strings.Join(h.Before(), "")), []byte(strings.Join(h.After(), ""))}
}

var errHunkMoved = errors.New("those lines have changed since")

// undo returns text with the hunk taken back. Its lines must be where the patch has them, or else in only one place.
func (h hunk) undo(text []byte) ([]byte, error) {
	// Lines that lack a last newline, or would be left without one, belong at the end.
	atEnd := !bytes.HasSuffix(h.after, []byte("\n")) || len(h.before) > 0 && !bytes.HasSuffix(h.before, []byte("\n"))
	var places []int
	for offset, line := 0, 0; ; line++ {
		rest := text[offset:]
		if bytes.HasPrefix(rest, h.after) && (!atEnd || len(rest) == len(h.after)) {
			places = append(places, offset)
			if line == h.line {
				places = []int{offset}
				break
			}
		}
		next := bytes.IndexByte(rest, '\n')
		if next < 0 {
			break
		}
		offset += next + 1
	}
	if len(places) != 1 || len(h.after) == 0 && len(text) > 0 {
		return nil, errHunkMoved
	}
	return slices.Concat(text[:places[0]], h.before, text[places[0]+len(h.after):]), nil
}

// planHunk plans the revert of one hunk of the diff that the same selection gives.
// If the hunk is all of a new file, a deleted one or a link, it only reports whole.
func (t *Task) planHunk(ctx context.Context, s *selection, req wire.RevertRequest) (plan []*undo, whole bool, err error) {
	shown, err := t.diff(ctx, s, req.Changes)
	if err != nil {
		return nil, false, err
	}
	wanted := newFilter(t.state.Folder, req.Paths)
	var all []hunks.Hunk
	var last wire.FileDiff
	for _, f := range shown.Files {
		if len(req.Paths) == 1 && wanted.names(f.Path) && !f.Binary {
			all, last = append(all, hunks.Parse(cmp.Or(string(f.Exact), f.Patch))...), f
		}
	}
	if req.Hunk < 0 || req.Hunk > len(all) {
		return nil, false, wire.Errorf(wire.NotFound, "there is no hunk %d; name one changed text file, whose hunks count from 1", req.Hunk)
	}
	isLink := last.Mode == linkMode || last.OldMode == linkMode
	if last.Status != wire.FileModified && len(all) == 1 || isLink {
		return nil, true, nil
	}
	f := &file{path: last.Path, name: last.Name}
	if i := slices.IndexFunc(s.files, func(f *file) bool { return f.path == last.Path }); i >= 0 {
		f = s.files[i]
	}
	u, err := t.newPlanner(req.Force).undoHunk(f, hunkOf(all[req.Hunk-1]))
	if err != nil {
		return nil, false, wire.Errorf(wire.Conflict, "nothing was reverted: %s: %v", last.Name, err)
	}
	return []*undo{u}, false, nil
}

func (p *planner) undoHunk(f *file, h hunk) (*undo, error) {
	u, now, err := p.look(f)
	switch {
	case err != nil:
		return nil, err
	case !u.now.is(event.RegularFile) || u.unreadable:
		return nil, errHunkMoved
	case u.readOnly:
		return nil, errReadOnly
	}
	h.before, h.after = p.mask().Restore(h.before), p.mask().Restore(h.after)
	u.replacement, err = h.undo(now)
	if err != nil {
		return nil, err
	}
	if secret.AddsLabel(now, u.replacement) {
		return nil, errLostSecret
	}
	u.replacement = append([]byte{}, u.replacement...)
	u.target.fingerprint = fingerprint{mode: u.now.mode, modeKnown: true, exact: event.Hash(u.replacement)}
	return u, nil
}
