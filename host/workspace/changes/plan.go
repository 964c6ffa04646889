package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
)

// undo is one path's part of a revert.
type undo struct {
	*file
	spot   files.Spot
	now    fingerprint // what the path held when the revert was planned
	target version
	// replacement, unless nil, is the target's content, which is in no log.
	replacement []byte

	unreadable bool // the content of now is not known
	readOnly   bool
}

// planner checks every path of a revert before any is touched. It keeps no
// content, so a plan's size follows the number of files.
type planner struct {
	*Task
	force bool
	roots []string
	// replaced holds the paths that will be folders and are something else now.
	replaced map[string]bool
	// closed holds the folders that cannot be entered until their permissions are put back.
	closed  map[string]bool
	parents map[string]error // what is wrong with each folder that has been checked
}

func (t *Task) newPlanner(force bool) *planner {
	return &planner{
		Task: t, force: force, roots: t.roots(),
		replaced: map[string]bool{}, closed: map[string]bool{}, parents: map[string]error{},
	}
}

func (t *Task) roots() []string {
	return files.RealPaths(t.state.RecordedFolders()...)
}

const maxProblems = 50

func (p *planner) plan(s *selection) ([]*undo, error) {
	var plan []*undo
	var problems []string
	refuse := func(f *file, err error) {
		problems = append(problems, "  "+printable(f.name)+describeProblem(err))
	}
	for _, f := range s.files {
		u, err := p.planFile(s, f)
		if err != nil {
			refuse(f, err)
		} else if u != nil {
			plan = append(plan, u)
		}
	}
	plan = keepOccupiedFolders(plan, refuse)
	if len(problems) > maxProblems {
		problems = append(problems[:maxProblems], fmt.Sprintf("  and %d more", len(problems)-maxProblems))
	}
	if len(problems) > 0 {
		if former := p.state.Former; former != nil && former.Landed != nil && former.Saved.Files != "" {
			problems = append(problems, "`taskhost land --undo` takes the landed work out, and keeps other changes to the same files.")
		}
		return nil, wire.Errorf(wire.Conflict, "nothing was reverted:\n%s", strings.Join(problems, "\n"))
	}
	return plan, nil
}

// predicate is an error whose text makes a sentence when it follows a file's name.
type predicate string

func (p predicate) Error() string { return string(p) }

const (
	errChanged   predicate = "has changed since; leave it out, or force the revert"
	errInBetween predicate = "was also changed by something else in between; revert one run at a time, or force the revert"
	errReadOnly  predicate = "is read-only"
	errImported  predicate = "needs a permission that an imported task does not bring"
	errOccupied  predicate = "is now a folder that holds other files; move those away"
	errNoUndo    predicate = "cannot be copied, so replacing it could not be undone; name it and force the revert"
)

func describeProblem(err error) string {
	if _, ok := errors.AsType[predicate](err); ok {
		return " " + err.Error()
	}
	return ": " + err.Error()
}

// planFile returns nil for a path that needs nothing, or that is left out.
func (p *planner) planFile(s *selection, f *file) (*undo, error) {
	target, last := f.first().start, f.last()
	if f.unchanged() {
		return nil, nil
	}
	insisted := f.named && p.force
	if why := target.unkept(); why != "" {
		s.leave(f, "no copy was kept: "+why)
		return nil, nil
	}
	u, data, err := p.look(f)
	if err != nil {
		return nil, err
	}
	u.target = target
	if !f.modeChanged && u.now.exists() || !target.modeKnown && target.exists() {
		u.target.mode = u.modeToKeep()
	}
	if u.unreadable && last.end.unkept() == "" && u.now.mode == last.end.mode && u.now.mode&0o400 == 0 {
		u.now, u.unreadable = last.end.fingerprint, false // the task itself took the permission away
	}
	p.noteFolder(u)
	switch {
	case !u.unreadable && f.same(u.now, target.fingerprint):
		return nil, nil
	case last.end.unkept() != "" && u.now.exists() && !insisted:
		s.leave(f, "no copy can be kept of what it holds now: "+last.end.unkept()+"; name it and force the revert to discard that")
		return nil, nil
	case u.unreadable && !insisted:
		return nil, errNoUndo
	case u.readOnly && (!last.end.modeKnown || u.now.mode != last.end.mode):
		return nil, errReadOnly
	case p.force:
	case !last.knows(u.now) && (u.now.exists() || last.end.unkept() == ""):
		return nil, errChanged
	case len(f.stretches) > 1 && !f.isFolder():
		return nil, errInBetween
	}
	if target.exists() && target.exact == "" {
		_, err = p.exact(target, data)
	}
	return u, err
}

// modeToKeep returns the target's mode when the log does not decide it.
func (u *undo) modeToKeep() event.FileMode {
	switch {
	case u.now.is(u.target.mode.Type()):
		return u.now.mode
	case u.target.modeKnown:
		return u.target.mode
	}
	return event.RegularFile | 0o644
}

// noteFolder remembers if the paths below u cannot be looked at yet.
func (p *planner) noteFolder(u *undo) {
	if u.target.is(event.Folder) && !u.now.is(event.Folder) {
		p.replaced[u.path] = true
	}
	if u.now.is(event.Folder) && u.now.mode&0o500 != 0o500 {
		p.closed[u.path] = true
	}
}

func liesIn(folders map[string]bool, path string) bool {
	return len(folders) > 0 && filter(folders).holds(filepath.Dir(path))
}

// look finds a file's place, and what it holds.
func (p *planner) look(f *file) (u *undo, data []byte, err error) {
	if !filepath.IsAbs(f.path) || filepath.Clean(f.path) != f.path {
		return nil, nil, predicate("is no plain path")
	}
	u = &undo{file: f, spot: files.SpotAt(f.path, p.roots, p.caller.Env)}
	if f.imported {
		if err := p.checkImported(f); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case liesIn(p.replaced, f.path):
		return u, nil, nil
	case liesIn(p.closed, f.path) && len(f.stretches) > 0:
		u.now = f.last().end.fingerprint // it is checked when it is replaced
		return u, nil, nil
	}
	if err := p.checkParent(filepath.Dir(f.path)); err != nil {
		return nil, nil, err
	}
	held, err := p.read(u.spot)
	u.now, u.unreadable = held.fingerprint, held.unreadable
	u.readOnly = u.now.is(event.RegularFile) && u.spot.ReadOnly(held.info)
	return u, held.data, err
}

func (p *planner) checkImported(f *file) error {
	// Locate would follow the file itself if it is a link.
	parent, err := files.Locate(p.state, p.caller, filepath.Dir(f.path))
	if err != nil {
		return err
	}
	if parent.Outside || parent.RunsCommands || files.HasCommandName(filepath.Base(f.path)) {
		return errImported
	}
	return nil
}

// checkParent fails if a link has come to lie in a folder's path.
func (p *planner) checkParent(folder string) error {
	err, checked := p.parents[folder]
	if !checked {
		if target := files.RealPath(folder); target != folder {
			err = predicate("now leads elsewhere, into " + printable(target))
		}
		p.parents[folder] = err
	}
	return err
}

// held is what a path holds now.
type held struct {
	fingerprint
	info       fs.FileInfo
	data       []byte
	unreadable bool
}

// pack returns what a path holds as the log stores it. With hide, the log shows none of the content.
func (t *Task) pack(h held, mode event.FileMode, hide bool) (*event.FileVersion, error) {
	switch {
	case mode == 0:
		return nil, nil
	case h.unreadable:
		name := event.Payload{Hash: event.Hash([]byte(h.exact)), Size: h.info.Size()}
		return &event.FileVersion{Payload: name, Mode: mode, Unkept: "it was too large, or could not be read"}, nil
	case hide:
		return t.vault.Hide(h.data, mode)
	}
	return t.vault.Pack(h.data, mode, t.mask())
}

func (t *Task) read(spot files.Spot) (held, error) {
	info, data, err := spot.Read()
	h := held{info: info, data: data, unreadable: err != nil}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return held{}, nil
	case info == nil:
		return held{}, err
	case event.FileModeOf(info.Mode()) == 0:
		return held{}, predicate("is now a pipe, a socket or a device")
	case h.unreadable:
		h.exact = fmt.Sprint("unread ", info.Size(), info.ModTime().UnixNano())
	default:
		h.exact = event.Hash(data)
	}
	h.mode, h.modeKnown, h.masked = event.FileModeOf(info.Mode()), true, h.exact
	if masked := t.mask().Bytes(data); !bytes.Equal(masked, data) {
		h.masked = event.Hash(masked)
	}
	return h, nil
}

// keepOccupiedFolders drops from a plan the removal of each folder that holds something that stays.
func keepOccupiedFolders(plan []*undo, refuse func(*file, error)) []*undo {
	going, staying := map[string]bool{}, map[*undo]bool{}
	for _, u := range slices.Backward(plan) {
		if u.now.is(event.Folder) && !u.target.is(event.Folder) {
			entries, _ := os.ReadDir(u.path)
			staying[u] = slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !going[filepath.Join(u.path, e.Name())] })
			if staying[u] && u.target.exists() {
				refuse(u.file, errOccupied)
			}
		}
		going[u.path] = !u.target.exists() && !staying[u]
	}
	return slices.DeleteFunc(plan, func(u *undo) bool { return staying[u] })
}
