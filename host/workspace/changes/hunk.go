package changes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
	"taskhost/host/wire"
)

// hunk is one part of a patch.
type hunk struct {
	line          int // where it starts in the new text, from 1
	before, after []byte
}

// parseHunks reads the hunks of unified diffs.
func parseHunks(patch string) (hunks []hunk) {
	inHunk := false
	var last byte // the mark of the previous line
	for line := range strings.Lines(patch) {
		if strings.HasPrefix(line, "@@ ") {
			var h hunk
			_, start, _ := strings.Cut(line, " +")
			_, _ = fmt.Sscanf(start, "%d", &h.line) // it only helps to choose between equal places
			hunks, inHunk = append(hunks, h), true
			continue
		}
		inHunk = inHunk && strings.IndexByte(` +-\`, line[0]) >= 0
		if !inHunk {
			continue
		}
		h, mark := &hunks[len(hunks)-1], line[0]
		extend := func(text []byte) []byte { return append(text, line[1:]...) }
		if mark == '\\' { // "No newline at end of file"
			mark = last
			extend = func(text []byte) []byte { return bytes.TrimSuffix(text, []byte("\n")) }
		}
		if mark != '+' {
			h.before = extend(h.before)
		}
		if mark != '-' {
			h.after = extend(h.after)
		}
		last = mark
	}
	return hunks
}

var errHunkMoved = errors.New("those lines have changed since")

// undo returns text with the hunk taken back. Its lines must be where the patch has them, or else in only one place.
func (h hunk) undo(text []byte) ([]byte, error) {
	// Lines that lack a last newline, or would be left without one, belong at the end.
	atEnd := !bytes.HasSuffix(h.after, []byte("\n")) || len(h.before) > 0 && !bytes.HasSuffix(h.before, []byte("\n"))
	var places []int
	for offset, line := 0, 1; ; line++ {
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
// whole says that the hunk is the whole file's coming or going.
func (t *Task) planHunk(ctx context.Context, s *selection, req wire.RevertRequest) (plan []*undo, whole bool, err error) {
	shown, err := t.diff(ctx, s, req.Changes)
	if err != nil {
		return nil, false, err
	}
	wanted := newFilter(t.state.Folder, req.Paths)
	var hunks []hunk
	var last wire.FileDiff
	for _, f := range shown.Files {
		if len(req.Paths) == 1 && wanted.names(f.Path) && !f.Binary {
			text := f.Patch
			if f.Exact != nil {
				text = string(f.Exact)
			}
			hunks, last = append(hunks, parseHunks(text)...), f
		}
	}
	if req.Hunk < 0 || req.Hunk > len(hunks) {
		return nil, false, wire.Errorf(wire.NotFound, "there is no hunk %d; name one changed text file, whose hunks count from 1", req.Hunk)
	}
	if last.Status != wire.FileModified && len(hunks) == 1 || strings.HasPrefix(last.Mode, "12") || strings.HasPrefix(last.OldMode, "12") {
		return nil, true, nil
	}
	f := &file{path: last.Path, name: last.Name}
	if i := slices.IndexFunc(s.files, func(f *file) bool { return f.path == last.Path }); i >= 0 {
		f = s.files[i]
	}
	u, err := t.newPlanner(req.Force).undoHunk(f, hunks[req.Hunk-1])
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
