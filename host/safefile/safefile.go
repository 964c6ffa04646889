// Package safefile opens files for the host without ever dropping SQLite's locks.
//
// A POSIX lock belongs to a process and a file, and closing any descriptor of
// that file releases it. Another program would then believe that it has the
// database to itself, and discard what the host commits afterwards. Comparing paths
// is not enough, because a hard link, a symlink and /proc/self/fd all lead to the
// same file. So files are compared by identity, twice:
//
//   - before opening, so that a database's file is normally not opened at all;
//   - after opening, in case the name was pointed at the database in between.
//     Such a descriptor is never read, and stays open for as long as the database does.
//
// The linter forbids the host's other packages to open files by any other means.
package safefile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// ErrDatabase is the cause of every refusal to open a protected file.
var ErrDatabase = errors.New("it is part of taskhost's open database, which only SQLite may open")

// ErrNotRegular is the cause of a refusal to open a pipe, a socket or a device.
var ErrNotRegular = errors.New("not a regular file")

// readOnly does not wait for a writer if the file turns out to be a pipe.
const readOnly = os.O_RDONLY | syscall.O_NONBLOCK

var (
	// protected holds the files of every open database. The slice is replaced, never changed.
	protected atomic.Pointer[[]fs.FileInfo]

	mu sync.Mutex // guards kept and the replacing of protected
	// kept holds the descriptors of protected files that were opened by a race.
	kept []io.Closer
)

func protectedFiles() []fs.FileInfo {
	if files := protected.Load(); files != nil {
		return *files
	}
	return nil
}

// Protect puts a database, its WAL and its shared memory out of reach. Call it
// once SQLite has the database open, because the last two exist only from then
// on. Call release after the database is closed.
func Protect(database string) (release func(), err error) {
	database, err = filepath.EvalSymlinks(database) // SQLite keeps the side files beside the real one
	if err != nil {
		return nil, err
	}
	var files []fs.FileInfo
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(database + suffix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		os.SameFile(info, info) // Windows reads a file's identity at the first comparison
		files = append(files, info)
	}

	mu.Lock()
	defer mu.Unlock()
	all := slices.Concat(protectedFiles(), files)
	protected.Store(&all)
	return func() { unprotect(files) }, nil
}

func unprotect(files []fs.FileInfo) {
	mu.Lock()
	defer mu.Unlock()
	rest := slices.DeleteFunc(slices.Clone(protectedFiles()), func(info fs.FileInfo) bool {
		return slices.Contains(files, info)
	})
	protected.Store(&rest)
	if len(rest) == 0 {
		for _, file := range kept {
			_ = file.Close()
		}
		kept = nil
	}
}

// keepOpen holds on to a descriptor that must not be closed.
func keepOpen(file io.Closer) {
	mu.Lock()
	defer mu.Unlock()
	kept = append(kept, file)
}

// IsDatabase reports whether info, from a stat of any name, describes a protected file.
func IsDatabase(info fs.FileInfo) bool {
	return slices.ContainsFunc(protectedFiles(), func(file fs.FileInfo) bool { return os.SameFile(file, info) })
}

// Open opens a regular file or a folder for reading, following links.
func Open(path string) (*os.File, fs.FileInfo, error) {
	return open(path, os.Stat, os.OpenFile)
}

// OpenIn is [Open] for a name that must not lead out of root.
func OpenIn(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	return open(name, root.Stat, root.OpenFile)
}

func open(
	name string,
	stat func(string) (fs.FileInfo, error),
	openFile func(string, int, fs.FileMode) (*os.File, error),
) (*os.File, fs.FileInfo, error) {
	// If the stat fails, the open fails too and says why.
	if info, err := stat(name); err == nil && refusal(info) != nil {
		return nil, nil, openError(name, refusal(info))
	}
	file, err := openFile(name, readOnly, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		keepOpen(file) // it could be the database
		return nil, nil, err
	}
	err = refusal(info)
	switch {
	case err == nil:
		return file, info, nil
	case errors.Is(err, ErrDatabase):
		keepOpen(file)
	default:
		_ = file.Close()
	}
	return nil, nil, openError(name, err)
}

func refusal(info fs.FileInfo) error {
	switch {
	case IsDatabase(info):
		return ErrDatabase
	case !info.Mode().IsRegular() && !info.IsDir():
		return ErrNotRegular
	}
	return nil
}

func openError(name string, cause error) error {
	return &fs.PathError{Op: "open", Path: name, Err: cause}
}

// OpenRoot is [os.OpenRoot], which would open and close a file that is not a folder before refusing it.
func OpenRoot(folder string) (*os.Root, error) {
	if folder == "" {
		return nil, openError(folder, fs.ErrNotExist)
	}
	return os.OpenRoot(folder + string(filepath.Separator) + ".")
}

// ReadFile returns the content of a regular file. A link to the null device reads as empty.
func ReadFile(path string) ([]byte, error) {
	file, info, err := Open(path)
	if errors.Is(err, ErrNotRegular) && isNullDevice(path) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var content bytes.Buffer
	content.Grow(int(info.Size()) + bytes.MinRead)
	_, err = content.ReadFrom(file)
	return content.Bytes(), err
}

func isNullDevice(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	return err == nil && target == os.DevNull
}

// Unchanged reports whether two looks at a path show the same size and time. Nil stands for no file.
func Unchanged(was, now fs.FileInfo) bool {
	if was == nil || now == nil {
		return was == nil && now == nil
	}
	return was.Size() == now.Size() && was.ModTime().Equal(now.ModTime())
}
