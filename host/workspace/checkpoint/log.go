package checkpoint

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
	"taskhost/host/workspace/content"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// The bounds on the diffs that one call carries for display.
const (
	maxCallDiffs = 20
	maxDiffSide  = 16 << 10
)

// claimed is a change with one task's claim to it.
type claimed struct {
	*change
	claim
}

// distribute logs changes in the tasks that may have made them.
func (t *tree) distribute(all []*change, move *gitMove) error {
	var changes []*change
	for _, c := range all {
		if c.silent {
			t.unsynced = t.unsynced || c.before == nil
		} else if !t.wasExpected(c) {
			changes = append(changes, c)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	slices.SortStableFunc(changes, func(a, b *change) int { return strings.Compare(a.path(), b.path()) })
	if move != nil {
		changes = t.logMove(changes, move)
	}
	shares := map[*Recorder][]claimed{}
	for _, c := range changes {
		claims := t.attribute(c)
		t.unsynced = t.unsynced || len(claims) == 0
		for _, claim := range claims {
			shares[claim.recorder] = append(shares[claim.recorder], claimed{c, claim})
		}
	}
	for r, share := range shares {
		if err := r.log(t, share); err != nil {
			return err
		}
	}
	return nil
}

// logMove reports what git did, if a task was working, and returns the changes that it does not explain.
func (t *tree) logMove(changes []*change, move *gitMove) []*change {
	claims := t.attribute(&change{place: place{t.top, "git"}, at: changes[0].at})
	if len(claims) == 0 {
		return changes
	}
	t.unsynced = true
	changes = t.withoutMoved(changes, move)
	if move.Files == 0 && move.Operation != "stash" {
		return changes
	}
	for _, claim := range claims {
		if claim.doubt.Likely() {
			moved := move.GitMoved
			moved.Call = claim.callID()
			claim.recorder.note(&moved)
		}
	}
	return changes
}

func (c claim) callID() string {
	if c.call == nil {
		return ""
	}
	return c.call.id
}

// logError is a task's log refusing events, as it does on a full disk.
type logError struct{ error }

func (e logError) Unwrap() error { return e.error }

// note logs a remark about what is not covered. A run must not go on without it.
func (r *Recorder) note(data event.Data) {
	if err := r.run.Task.Append(data); err != nil {
		r.fail(err)
	}
}

// log commits a recorder's share of some changes.
func (r *Recorder) log(t *tree, share []claimed) error {
	mask, known := r.maskFor(t, share)
	batch := content.Batch{Commit: func(data []event.Data) error {
		if err := r.run.Task.Append(data...); err != nil {
			return logError{err}
		}
		return nil
	}}
	var lost event.ChangedFiles
	for _, c := range share {
		path := t.base + c.nativePath()
		logged := &event.FileChanged{Call: c.callID(), Doubt: c.doubt, Private: secret.IsDotenv(c.name)}
		logged.SetPath(path)
		logged.Private = logged.Private || c.before != nil && c.before.ignored || c.after != nil && c.after.ignored
		pack := func(data []byte, mode event.FileMode) (*event.FileVersion, error) {
			switch {
			case logged.Private || !known:
				return t.store.vault.Hide(data, mode)
			case c.after == nil && c.before.object != "":
				return t.store.vault.PackWhole(data, mode, mask) // It was as git has it, and has gone.
			}
			return t.store.vault.Pack(data, mode, mask)
		}
		before, was, err := t.version(c.before, pack)
		if err != nil {
			return err
		}
		after, now, err := t.version(c.after, pack)
		if err != nil {
			return err
		}
		logged.Before, logged.After = before, after
		if before != nil && before.Unkept != "" && !logged.Private && !c.before.isFolder() && c.doubt.Likely() {
			lost.Add(r.nameOf(logged.Path))
		}
		if c.call != nil && !c.isFolder() {
			r.summarise(c.call, logged, was, now, mask)
		}
		if err := batch.Add(logged); err != nil {
			return err
		}
	}
	if lost.Count > 0 {
		text := "No copy was kept of " + projections.ListNames(lost) + ", so the change cannot be reverted. See taskhost diff for why."
		if err := batch.Add(&event.Notice{Warning: true, Text: text}); err != nil {
			return err
		}
	}
	return batch.Flush()
}

// maskFor returns the run's mask, with the secrets of any .env file that has just changed.
// After a crash there is no caller, so the secrets are not known.
func (r *Recorder) maskFor(t *tree, share []claimed) (mask secret.Mask, known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dotenvs == nil {
		return mask, false
	}
	for _, c := range share {
		if secret.IsDotenv(c.name) {
			r.dotenvs.Watch(t.base + c.nativePath())
		}
	}
	r.mask = r.dotenvs.AddTo(r.mask)
	return r.mask, true
}

// version returns an entry as the log holds it, and its content. The entry may be nil.
func (t *tree) version(e *entry, pack func([]byte, event.FileMode) (*event.FileVersion, error)) (version *event.FileVersion, data []byte, err error) {
	if e == nil {
		return nil, nil, nil
	}
	if e.isFolder() && !e.isLeftOut() {
		return &event.FileVersion{Payload: *event.NewPayload(nil), Mode: e.mode}, nil, nil
	}
	reason := "it is an ignored folder"
	if !e.isFolder() {
		var why unkept
		data, why = t.content(e)
		reason = unkeptReasons[why]
	}
	if reason != "" {
		name := event.Payload{Hash: event.Hash(fmt.Append(nil, e.size, e.modified, e.inode)), Size: e.size}
		return &event.FileVersion{Payload: name, Mode: e.mode, Unkept: reason}, nil, nil
	}
	version, err = pack(data, e.mode)
	return version, data, err
}

// nameOf returns a path from the task's folder, if it lies there.
func (r *Recorder) nameOf(path string) string {
	rest, _ := files.Below(r.home, path)
	return filepath.ToSlash(cmp.Or(rest, path))
}

// summarise adds a change to what its call's end will say: the name for the model, and a diff for people.
func (r *Recorder) summarise(c *call, logged *event.FileChanged, was, now []byte, mask secret.Mask) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.open && !c.isLate() || c.named[logged.Path] {
		return
	}
	if c.named == nil {
		c.named = map[string]bool{}
	}
	c.named[logged.Path] = true
	c.changed.Add(r.nameOf(logged.Path))
	isText := func(v *event.FileVersion, data []byte) bool {
		return v == nil || v.Mode.Type() == event.RegularFile && v.Unkept == "" && !v.Hidden && !content.IsBinary(data) && utf8.Valid(data)
	}
	if len(c.diffs) == maxCallDiffs || !logged.Doubt.Likely() || !isText(logged.Before, was) || !isText(logged.After, now) {
		return
	}
	before, after := mask.Text(string(was)), mask.Text(string(now))
	if max(len(before), len(after)) > maxDiffSide {
		before, after = projections.Excerpt(before, after, projections.DiffContext)
	}
	if before == after && logged.Before != nil && logged.After != nil || max(len(before), len(after)) > maxDiffSide {
		return
	}
	diff := event.Diff{Path: logged.Path, New: after}
	if logged.Before != nil {
		diff.Old = &before
	}
	c.diffs = append(c.diffs, diff)
}
