package changes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/secret"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
)

// undo is one file's part of a revert.
type undo struct {
	*file
	place  *files.File
	now    *event.FileVersion // what the file held when the revert was planned
	target *change
}

// Revert answers a [wire.RevertRequest]. It calls commit with each event, which
// must be on disk when that returns. The caller keeps the task and its delegates from running meanwhile.
func Revert(log Log, caller config.Caller, req wire.RevertRequest, commit func(event.Data) error) (wire.RevertResult, error) {
	s, err := newSelection(log, req.Changes)
	if err != nil {
		return wire.RevertResult{}, err
	}
	if req.At != 0 && req.At != s.version {
		return wire.RevertResult{}, wire.Errorf(wire.Conflict, "the task has changed files since this revert was shown; nothing was reverted")
	}
	mask := secret.Known(caller, &s.task)
	plan, err := s.plan(caller, mask, req.Force)
	if err != nil {
		return wire.RevertResult{}, err
	}
	result := wire.RevertResult{Revision: s.version, Files: []wire.RevertedFile{}, Gaps: wire.Gaps{Unrecorded: s.steps}}
	names := make([]string, len(plan))
	for i, u := range plan {
		result.Files, names[i] = append(result.Files, wire.RevertedFile{Path: u.path, Name: u.name, Removed: u.target.Before == nil}), u.name
	}
	if req.DryRun || len(plan) == 0 {
		return result, nil
	}
	result.Revert = event.NewID()
	for i, u := range plan {
		err := u.apply(mask, func(change *event.FileChanged) error {
			change.Revert = result.Revert
			return commit(change)
		})
		if err != nil {
			return wire.RevertResult{}, wire.Errorf(wire.Conflict, "%v\n%d of %d files were reverted; run the revert again for the rest", err, i, len(plan))
		}
	}
	var reverted event.ChangedFiles
	for _, name := range names {
		reverted.Add(name)
	}
	return result, commit(&event.FilesReverted{Revert: result.Revert, Files: reverted})
}

// plan checks every file before any is touched. It holds no contents, so its size follows the number of files.
func (s *selection) plan(caller config.Caller, mask secret.Mask, force bool) ([]undo, error) {
	var plan []undo
	var problems []error
	for _, f := range s.files {
		u, err := s.planFile(f, caller, mask, force)
		if err != nil {
			problems = append(problems, fmt.Errorf("  %w", err))
		} else if u != nil {
			plan = append(plan, *u)
		}
	}
	if len(problems) > 0 {
		return nil, wire.Errorf(wire.Conflict, "nothing was reverted:\n%v", errors.Join(problems[:min(len(problems), 50)]...))
	}
	return plan, nil
}

// planFile returns nil for a file that needs nothing.
func (s *selection) planFile(f *file, caller config.Caller, mask secret.Mask, force bool) (*undo, error) {
	first, last := f.stretches[0], f.stretches[len(f.stretches)-1]
	if len(f.stretches) == 1 && same(first.first.Before, last.last.After) {
		return nil, nil
	}
	place, err := files.Locate(&s.task, caller, f.path)
	switch {
	case err != nil:
		return nil, err
	case place.Path != f.path:
		return nil, fmt.Errorf("%s now leads elsewhere, to %s", f.name, place.Path)
	case f.imported && (place.Outside || place.RunsCommands):
		return nil, fmt.Errorf("%s needs a permission that an imported task does not bring", f.name)
	}
	u := &undo{file: f, place: place, target: first.first}
	var was files.Version
	was, u.now, err = load(place, mask)
	if err != nil || same(u.now, u.target.Before) {
		return nil, err
	}
	data, err := u.target.content(u.target.Before)
	switch {
	case err != nil:
		return nil, err
	case secret.AddsLabel(was.Data, mask.Restore(data)):
		return nil, fmt.Errorf("%s held a provider key that is no longer set, and the log has no copy of it", f.name)
	case place.ReadOnly(was):
		return nil, fmt.Errorf("%s is read-only", f.name)
	case force:
	case !last.knows(u.now):
		return nil, fmt.Errorf("%s has changed since; leave it out, or force the revert", f.name)
	case len(f.stretches) > 1:
		return nil, fmt.Errorf("%s was also changed by something else in between; revert one run at a time, or force the revert", f.name)
	}
	return u, nil
}

// load returns a file, and a reference to its content as the log would hold it.
func load(f *files.File, mask secret.Mask) (files.Version, *event.FileVersion, error) {
	v, err := f.Load()
	if !v.Exists() {
		return v, nil, err
	}
	return v, &event.FileVersion{Payload: event.Payload{Hash: event.Hash(mask.Bytes(v.Data))}}, err
}

func (u undo) apply(mask secret.Mask, log func(*event.FileChanged) error) error {
	was, now, err := load(u.place, mask)
	if err != nil {
		return err
	} else if !same(now, u.now) {
		return fmt.Errorf("%s changed during the revert", u.name)
	} else if u.target.Before == nil {
		return files.Apply(u.place, was, nil, 0, mask, log)
	}
	data, err := u.target.content(u.target.Before)
	if err != nil {
		return err
	}
	data = mask.Restore(data)
	return files.Apply(u.place, was, &data, cmp.Or(u.target.Before.Mode.Permissions(), fs.FileMode(u.target.Mode).Perm()), mask, log)
}
