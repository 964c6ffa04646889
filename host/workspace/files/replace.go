package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/secret"
)

var errChanged = errors.New("changed while it was being written; read it again")

// committing keeps two tasks from both finding a file unchanged and both replacing it.
var committing sync.Mutex

// Apply logs a change, with secrets masked, and then makes it atomically. The file keeps
// its mode and owner, and a new one gets what the sender's umask allows. If the change
// fails after it was logged, its opposite is logged too.
func Apply(f *File, was Version, data []byte, mask secret.Mask, log func(*event.FileChanged) error) error {
	if f.ReadOnly(was.Info) {
		return fmt.Errorf("%s is read-only", f.Name)
	}
	version := func(data []byte, mode fs.FileMode) *event.FileVersion {
		exact := append([]byte{}, data...) // never nil, even for an empty file
		return &event.FileVersion{Payload: *event.NewPayload(mask.Bytes(exact)), Mode: event.FileModeOf(mode), Exact: exact}
	}
	mode := 0o666 &^ f.umask
	var before *event.FileVersion
	if was.Exists() {
		mode = was.Info.Mode()
		before = version(was.Data, mode)
	}
	after, logged := version(data, mode), false
	err := f.write(was.Info, data, mode, func(draft *os.File) error {
		if err := draft.Sync(); err != nil {
			return err
		}
		if err := log(&event.FileChanged{Path: f.Path, Before: before, After: after}); err != nil {
			return err
		}
		logged = true
		return f.checkDirect() // Logging takes time, in which a link may have appeared.
	})
	if err != nil && logged {
		err = errors.Join(err, log(&event.FileChanged{Path: f.Path, Before: after, After: before}))
	}
	return err
}

// write atomically puts data in the place of was, with the owner of was. It calls
// ready once nothing but the rename remains, and goes on only if that succeeds.
func (f *File) write(was fs.FileInfo, data []byte, mode fs.FileMode, ready func(draft *os.File) error) error {
	return f.create(func(root *os.Root, name string) error {
		draft, err := newDraft(root, filepath.Dir(name), mode.Perm())
		if err != nil {
			return err
		}
		defer draft.discard()
		if _, err := draft.file.Write(data); err != nil {
			return err
		}
		keepOwner(draft.file, was)
		_ = draft.file.Chmod(mode) // some file systems have no modes
		if err := ready(draft.file); err != nil {
			return err
		}
		if was == nil && !draft.named {
			return draft.linkAs(name)
		}
		return whileUnchanged(root, name, was, func() error { return draft.moveTo(name) })
	})
}

// checkDirect fails if a link has come to lie on the way to the file.
func (f *File) checkDirect() error {
	if folder := filepath.Dir(f.Path); RealPath(folder) != folder {
		return errChanged
	}
	return nil
}

// change is [File.within] for a change, which must reach the file through no link.
func (f *File) change(fn func(root *os.Root, name string) error) error {
	if err := f.checkDirect(); err != nil {
		return Error(f.Name, err)
	}
	return f.within(fn)
}

// create is [File.change] once the folders above the file exist.
func (f *File) create(fn func(root *os.Root, name string) error) error {
	return f.change(func(root *os.Root, name string) error {
		if err := MakeFolders(root, filepath.Dir(name), 0o777&^f.umask); err != nil {
			return err
		}
		return fn(root, name)
	})
}

// MakeFolders is [os.Root.MkdirAll], except that the host's own umask has no say in the mode.
func MakeFolders(root *os.Root, name string, perm fs.FileMode) error {
	if _, err := root.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
		return err
	}
	if err := MakeFolders(root, filepath.Dir(name), perm); err != nil {
		return err
	}
	if err := root.MkdirAll(name, perm); err != nil {
		return err
	}
	if info, err := root.Stat(name); err == nil && info.Mode().Perm() != perm {
		_ = root.Chmod(name, perm|info.Mode()&fs.ModeSetgid) // some file systems have no modes
	}
	return nil
}

// whileUnchanged calls change if name is still was, or is still free if was is nil.
// An editor or another task may have been quicker. A folder only has to be a folder still.
func whileUnchanged(root *os.Root, name string, was fs.FileInfo, change func() error) error {
	committing.Lock()
	defer committing.Unlock()
	now, err := root.Lstat(name)
	exists := err == nil
	if exists != (was != nil) || exists && !sameVersion(now, was) {
		return errChanged
	}
	return change()
}

func sameVersion(a, b fs.FileInfo) bool {
	return a.IsDir() && b.IsDir() || a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && os.SameFile(a, b)
}
