package eventlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"taskhost/eventlog/event"
)

// files notices when the database's files are no longer the ones that SQLite
// opened. SQLite would go on committing to files that nobody can open again.
// Its fields are guarded by the write lock.
//
// A file that was deleted or replaced by a rename has another identity. One that
// was overwritten in place has the wrong mark. The mark is a random number in the
// database's header, which is changed after every checkpoint.
type files struct {
	// main reads the database's file directly. Closing it would drop SQLite's
	// locks, so it is closed only after every connection is.
	main   *os.File
	path   string // with links resolved, since SQLite keeps the side files there
	opened map[string]fs.FileInfo

	checkpointed uint32 // the mark last seen in the file
	latest       uint32 // the mark last committed, which may be only in the WAL

	walSize int64 // as makeRoom left it

	overwritten bool
	err         error  // why the files are lost; it stays set
	onLost      func() // may be nil
}

// openFiles opens the database's file, and creates it if need be. SQLite gives
// its side files the mode of this one.
func openFiles(path string) (*files, error) {
	main, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return nil, errors.Join(err, main.Close())
	}
	return &files{main: main, path: path, opened: map[string]fs.FileInfo{}}, nil
}

// remember records the files as they are, once the writer has them open.
func (f *files) remember(w *writer) error {
	if _, err := w.one(`PRAGMA user_version`, nil, &f.latest); err != nil {
		return err
	}
	f.checkpointed, _ = f.header()
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(f.path + suffix)
		if err != nil {
			return err
		}
		os.SameFile(info, info) // Windows reads a file's identity at the first comparison.
		f.opened[suffix] = info
	}
	return nil
}

// header returns the file's mark, and whether the file is a database in WAL
// mode. The offsets are those of https://sqlite.org/fileformat.html.
func (f *files) header() (mark uint32, wal bool) {
	const writeVersion, userVersion = 18, 60
	var header [100]byte
	_, _ = f.main.ReadAt(header[:], 0) // A file that is too short has no mode.
	return binary.BigEndian.Uint32(header[userVersion:]), header[writeVersion] == 2
}

// inPlace reports whether a name still leads to the file that was opened. A
// failure to look, such as a folder without permission, is not taken for a loss.
func (f *files) inPlace(suffix string) bool {
	info, err := os.Stat(f.path + suffix)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	opened := f.opened[suffix]
	// On Windows a file differs even from itself if its identity cannot be read.
	return os.SameFile(info, opened) || !os.SameFile(info, info) || !os.SameFile(opened, opened)
}

// check returns an error that matches [ErrReplaced] if the files are lost.
func (f *files) check() error {
	if f.err != nil || len(f.opened) == 0 {
		return f.err
	}
	mark, wal := f.header()
	f.overwritten = !wal || mark != f.checkpointed && mark != f.latest
	if f.overwritten || !f.inPlace("") || !f.inPlace("-wal") || !f.inPlace("-shm") {
		f.err = fmt.Errorf("%s %w", f.path, ErrReplaced)
		if f.onLost != nil {
			f.onLost()
		}
		return f.err
	}
	f.checkpointed = mark
	return nil
}

// renewMark gives the database a new mark, once a checkpoint has copied the last one into the file.
func (f *files) renewMark(w *writer) error {
	if f.checkpointed != f.latest {
		return nil
	}
	f.latest = rand.Uint32N(math.MaxInt32)
	return w.script(fmt.Sprint(`PRAGMA user_version = `, f.latest))
}

// CheckFiles calls [Options.OnLost] if the database's files were deleted or
// replaced. It does not wait for a transaction, since that makes the same check.
func (l *Log) CheckFiles() {
	if l.writing.tryLock() {
		defer l.writing.unlock()
		_ = l.w.files.check()
	}
}

func (l *Log) filesLost() bool {
	l.writing.lock()
	defer l.writing.unlock()
	return l.w.files.check() != nil
}

// closeLost closes a log whose files are lost, without harm to the files that
// have taken their place.
func (l *Log) closeLost() error {
	f := l.w.files
	walUnneeded := f.overwritten || !f.inPlace("")
	if !f.overwritten {
		// The old file may have been moved and not deleted. It gets every commit.
		busy, err := l.checkpoint()
		walUnneeded = walUnneeded || !busy && err == nil
	}
	// The last connection to close copies the WAL into the file, unless it is
	// read-only. This read makes sure that a read-only one is open, to be closed last.
	_, _, _ = l.find(event.ID{})
	errs := []error{l.w.close(), l.pool.Close(), l.Reader.Close(), f.main.Close()}
	// Remove our WAL, or the next owner would apply it to whichever database it finds.
	for _, suffix := range []string{"-wal", "-shm"} {
		if walUnneeded && f.inPlace(suffix) {
			errs = append(errs, os.Remove(f.path+suffix))
		}
	}
	return errors.Join(errs...)
}
