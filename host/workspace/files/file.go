package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"taskhost/host/safefile"
)

// MaxSize is the largest file that can be written, edited or loaded whole.
const MaxSize = 32 << 20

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
	name, err := filepath.Rel(f.Root, f.Path)
	if err != nil {
		return err
	}
	root, err := safefile.OpenRoot(f.Root)
	if err != nil {
		return Error(f.Root, err)
	}
	defer func() { _ = root.Close() }()
	return Error(f.Name, fn(root, name))
}

// Open opens a regular file or a folder. A pipe or device is refused without waiting on it.
func (f *File) Open() (file *os.File, info fs.FileInfo, err error) {
	err = f.within(func(root *os.Root, name string) error {
		file, info, err = safefile.OpenIn(root, name)
		return err
	})
	return file, info, err
}

// Load reads the whole file. A missing one is the zero Version.
func (f *File) Load() (Version, error) {
	file, info, err := f.Open()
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
	if info.Size() <= MaxSize {
		data.Grow(int(info.Size()) + bytes.MinRead)
		_, err = data.ReadFrom(io.LimitReader(file, MaxSize+1))
	}
	if max(info.Size(), int64(data.Len())) > MaxSize {
		return Version{}, f.TooLarge()
	}
	return Version{data.Bytes(), info}, Error(f.Name, err)
}

// TooLarge returns the error for content over [MaxSize].
func (f *File) TooLarge() error {
	return fmt.Errorf("%s is over the limit of %d MiB for one file", f.Name, MaxSize>>20)
}

// ReadOnly reports whether the file, as info describes it, may not be changed. A rename would replace it all the same.
func (f *File) ReadOnly(info fs.FileInfo) bool {
	return info != nil && (info.Mode()&0o222 == 0 || deniesWriting(f.Path))
}
