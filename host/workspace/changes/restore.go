package changes

import (
	"fmt"
	"io/fs"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/content"
)

// maxSynced is the size of a revert up to which each file is synced. A larger one
// would take minutes that way, and the log has all its files even after a power cut.
const maxSynced = 200

// restorer carries out a plan. It logs a batch of changes, and then makes them.
type restorer struct {
	*Task
	writer  Writer
	id      event.ID
	sync    bool
	batch   content.Batch
	pending []func() error // the changes whose events are in the batch
}

func (r *restorer) carryOut(plan []*undo) error {
	r.batch.Commit = r.commit
	goes := func(u *undo) bool { return u.now.exists() && !u.target.is(u.now.mode.Type()) }
	for _, u := range plan {
		if u.now.is(event.Folder) && u.now.mode&0o700 != 0o700 {
			_ = u.spot.Chmod(u.now.mode.Permissions() | 0o700) // if it is not ours, what needs it fails and says so
		}
	}
	for _, u := range slices.Backward(plan) {
		if goes(u) {
			if err := r.change(u, u.now, version{}); err != nil {
				return err
			}
		}
	}
	if err := r.batch.Flush(); err != nil {
		return err
	}
	for _, u := range plan {
		from := u.now
		if goes(u) {
			from = fingerprint{}
		}
		if u.target.exists() {
			if err := r.change(u, from, u.target); err != nil {
				return err
			}
		}
	}
	if err := r.batch.Flush(); err != nil {
		return err
	}
	// A folder gets its permissions last, since they may not let it be filled.
	for _, u := range slices.Backward(plan) {
		if u.target.is(event.Folder) {
			_ = u.spot.Chmod(r.permissionsOf(u)) // some file systems have no modes
		}
	}
	return nil
}

func (r *restorer) commit(events []event.Data) error {
	pending := r.pending
	r.pending = nil
	if err := r.writer.Append(events...); err != nil {
		return err
	}
	for _, change := range pending {
		if err := change(); err != nil {
			return err
		}
	}
	return nil
}

// permissionsOf withholds setuid and setgid from what an archive describes.
func (r *restorer) permissionsOf(u *undo) fs.FileMode {
	if u.imported {
		return u.target.mode.Permissions().Perm()
	}
	return u.target.mode.Permissions()
}

// change queues one step of an undo, from what the path must still hold.
func (r *restorer) change(u *undo, from fingerprint, to version) error {
	now, err := r.readAgain(u, from)
	if err != nil {
		return fmt.Errorf("%s%s", printable(u.name), describeProblem(err))
	}
	data := u.replacement
	if data == nil && to.exists() {
		data, err = r.exact(to, now.data)
		if err != nil {
			return fmt.Errorf("%s: %w", printable(u.name), err)
		}
	}
	logged := &event.FileChanged{Revert: r.id, Private: u.private}
	logged.SetPath(u.path)
	if len(u.stretches) > 0 && !u.first().start.change.Doubt.Likely() {
		logged.Doubt = u.first().start.change.Doubt // the task's diff leaves both out, or neither
	}
	logged.Before, err = r.packSide(u, from.mode, now)
	if err == nil {
		logged.After, err = r.packTarget(u, to, data)
	}
	if err != nil {
		return err
	}
	r.pending = append(r.pending, func() error {
		r.writer.Expect(u.path, to.mode, data)
		switch {
		case !to.exists():
			return u.spot.Remove(now.info)
		case to.is(event.Folder):
			return u.spot.MakeFolder()
		case to.is(event.Link):
			return u.spot.Link(now.info, string(data))
		case from.sameContent(to.fingerprint):
			return u.spot.Chmod(r.permissionsOf(u))
		}
		return u.spot.Write(now.info, data, r.permissionsOf(u), r.sync)
	})
	return r.batch.Add(logged)
}

func (r *restorer) readAgain(u *undo, want fingerprint) (held, error) {
	if !want.exists() {
		return held{}, nil // making it fails if something has appeared
	}
	if want.is(event.RegularFile) && want.mode&0o400 == 0 {
		_ = u.spot.Chmod(want.mode.Permissions() | 0o400) // if it fails, so does the read
	}
	now, err := r.read(u.spot)
	if err == nil && !now.sameContent(want) {
		err = predicate("changed during the revert")
	}
	return now, err
}

// packTarget refers to the payloads that the log has of a version, if they hold its exact content.
func (r *restorer) packTarget(u *undo, to version, data []byte) (*event.FileVersion, error) {
	if to.logged == nil || to.exact != to.logged.Hash || u.private || u.imported {
		return r.packSide(u, to.mode, held{data: data})
	}
	again := *to.logged
	again.Mode = to.mode
	return &again, nil
}

// packSide returns one side of a revert's change. The log may know of a secret in the file that the caller
// no longer does. Then the content is masked as the log has it, or hidden if the log has no such version.
func (r *restorer) packSide(u *undo, mode event.FileMode, h held) (*event.FileVersion, error) {
	hide := u.private
	for _, st := range u.stretches {
		for _, v := range []version{st.start, st.previous, st.end} {
			if mode == 0 || h.unreadable || u.private || v.logged == nil || len(v.logged.Sealed) == 0 {
				continue
			}
			hide = true
			if shown, err := content.Shown(v.change.log, v.logged); err == nil && v.exact == event.Hash(h.data) {
				return r.vault.Repack(&event.FileVersion{Payload: event.Payload{Data: shown}, Mode: mode, Exact: h.data})
			}
		}
	}
	return r.pack(h, mode, hide)
}
