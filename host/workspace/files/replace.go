package files

import (
	"cmp"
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

// Apply logs a change, with secrets masked, and then makes it. If the change
// fails after it was logged, its opposite is logged too.
func Apply(f *File, was Version, data []byte, mask secret.Mask, log func(*event.FileChanged) error) error {
	version := func(data []byte, mode fs.FileMode) *event.FileVersion {
		exact := append([]byte{}, data...) // never nil, even for an empty file
		return &event.FileVersion{Payload: *event.NewPayload(mask.Bytes(exact)), Mode: event.FileModeOf(mode), Exact: exact}
	}
	describe := func() *event.FileChanged {
		change := &event.FileChanged{Path: f.Path, After: version(data, f.modeAfter(was, 0))}
		if was.Exists() {
			change.Before = version(was.Data, was.Info.Mode())
		}
		return change
	}
	logged := false
	err := f.Replace(was, data, 0, func() error {
		err := log(describe())
		logged = err == nil
		return err
	})
	if err != nil && logged {
		undo := describe()
		undo.Before, undo.After = undo.After, undo.Before
		err = errors.Join(err, log(undo))
	}
	return err
}

// Replace atomically puts data in the place of was, keeping its mode and
// owner. A new file gets mode, or if that is zero, what the sender's umask allows.
// Replace calls record once nothing but the rename remains, and goes on only if that succeeds.
func (f *File) Replace(was Version, data []byte, mode fs.FileMode, record func() error) error {
	if f.ReadOnly(was) {
		return fmt.Errorf("%s is read-only", f.Name)
	}
	mode = f.modeAfter(was, mode)
	return f.within(func(root *os.Root, name string) error {
		if err := makeFolders(root, filepath.Dir(name), 0o777&^f.umask); err != nil {
			return err
		}
		draft, err := newDraft(root, filepath.Dir(name), mode)
		if err != nil {
			return err
		}
		defer draft.discard()
		if err := draft.fill(data, mode, was.Info); err != nil {
			return err
		}
		if err := draft.file.Sync(); err != nil {
			return err
		}
		return f.commit(root, name, was, record, func() error { return draft.moveTo(name) })
	})
}

func (f *File) modeAfter(was Version, asked fs.FileMode) fs.FileMode {
	if was.Exists() {
		return was.Info.Mode()
	}
	return cmp.Or(asked, 0o666&^f.umask)
}

// makeFolders is [os.Root.MkdirAll], except that the host's own umask has no say in the mode.
func makeFolders(root *os.Root, name string, perm fs.FileMode) error {
	if _, err := root.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
		return err
	}
	if err := makeFolders(root, filepath.Dir(name), perm); err != nil {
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

// commit looks at the file once more at the last moment, since an editor or another task may have been quicker.
func (f *File) commit(root *os.Root, name string, was Version, record, change func() error) error {
	if err := record(); err != nil {
		return err
	}
	if RealPath(f.Path) != f.Path {
		return errChanged
	}
	return whileUnchanged(root, name, was.Info, change)
}

func sameVersion(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && os.SameFile(a, b)
}
