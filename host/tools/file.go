package tools

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"taskhost/host/safefile"
)

// MaxFile is the largest file that can be written, edited or loaded whole.
const MaxFile = 32 << 20

// Version is a file's content at one moment.
type Version struct {
	Data []byte
	Info fs.FileInfo // nil if there was no file
}

// Exists reports whether there was a file.
func (v Version) Exists() bool { return v.Info != nil }

// within calls fn with the file's name in its root. No link can lead out of
// the root, not even one made since the file was located.
func (f *File) within(fn func(root *os.Root, name string) error) error {
	name, err := filepath.Rel(f.root, f.Path)
	if err != nil {
		return err
	}
	root, err := safefile.OpenRoot(f.root)
	if err != nil {
		return plain(f.root, err)
	}
	defer func() { _ = root.Close() }()
	return plain(f.Name, fn(root, name))
}

// open opens a regular file or a folder. A pipe or device is refused without waiting on it.
func (f *File) open() (file *os.File, info fs.FileInfo, err error) {
	err = f.within(func(root *os.Root, name string) error {
		file, info, err = safefile.OpenIn(root, name)
		return err
	})
	return file, info, err
}

// Load reads the whole file. A missing one is the zero Version.
func (f *File) Load() (Version, error) {
	file, info, err := f.open()
	if errors.Is(err, fs.ErrNotExist) {
		return Version{}, nil
	} else if err != nil {
		return Version{}, err
	}
	defer func() { _ = file.Close() }()
	if info.IsDir() {
		return Version{}, fmt.Errorf("%s is a folder", f.Name)
	}
	var data bytes.Buffer
	if info.Size() <= MaxFile {
		data.Grow(int(info.Size()) + bytes.MinRead)
		_, err = data.ReadFrom(io.LimitReader(file, MaxFile+1))
	}
	if max(info.Size(), int64(data.Len())) > MaxFile {
		return Version{}, f.tooLarge()
	}
	return Version{data.Bytes(), info}, plain(f.Name, err)
}

func (f *File) tooLarge() error {
	return fmt.Errorf("%s is over the limit of %d MiB for one file", f.Name, MaxFile>>20)
}

// ReadOnly reports whether a version may not be changed. A rename would replace it all the same.
func (f *File) ReadOnly(v Version) bool {
	return v.Exists() && (v.Info.Mode()&0o222 == 0 || deniesWriting(f.Path))
}

var errChanged = errors.New("changed while it was being written; read it again")

// committing keeps two tasks from both finding a file unchanged and both replacing it.
var committing sync.Mutex

// Replace atomically puts data in the place of was, keeping its mode and
// owner. A new file gets mode, or the usual one if that is zero. Replace calls
// record once nothing but the rename remains, and goes on only if that succeeds.
func (f *File) Replace(was Version, data []byte, mode fs.FileMode, record func() error) error {
	if was.Exists() {
		mode = was.Info.Mode()
		if f.ReadOnly(was) {
			return fmt.Errorf("%s is read-only", f.Name)
		}
	}
	return f.within(func(root *os.Root, name string) error {
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		draft := filepath.Join(filepath.Dir(name), ".taskhost-"+rand.Text()[:10])
		file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(mode.Perm(), 0o666)) //nolint:forbidigo // O_EXCL makes a new file
		if err != nil {
			return err
		}
		if _, err = file.Write(data); err == nil && mode != 0 {
			keepOwner(file, was.Info)
			_ = file.Chmod(mode) // some file systems have no modes
		}
		if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
			err = f.commit(root, name, was, record, func() error { return root.Rename(draft, name) })
		}
		if err != nil {
			_ = root.Remove(draft)
		}
		return err
	})
}

// Remove deletes the file if it is still was. It calls record as [File.Replace] does.
func (f *File) Remove(was Version, record func() error) error {
	return f.within(func(root *os.Root, name string) error {
		return f.commit(root, name, was, record, func() error { return root.Remove(name) })
	})
}

// commit looks once more at the last moment, since an editor or another task may have been quicker.
func (f *File) commit(root *os.Root, name string, was Version, record, change func() error) error {
	if err := record(); err != nil {
		return err
	}
	committing.Lock()
	defer committing.Unlock()
	if RealPath(f.Path) != f.Path {
		return errChanged
	}
	now, err := root.Lstat(name)
	if was.Exists() != (err == nil) ||
		err == nil && (now.Size() != was.Info.Size() || !now.ModTime().Equal(was.Info.ModTime()) || !os.SameFile(now, was.Info)) {
		return errChanged
	}
	return change()
}
