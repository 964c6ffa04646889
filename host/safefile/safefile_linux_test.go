package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// lockedDatabase makes a database's three files, protects them and holds a
// POSIX lock on each. It returns them, and a function that checks the locks.
func lockedDatabase(t *testing.T) (files []*os.File, checkLocks func(after string)) {
	path := filepath.Join(t.TempDir(), "taskhost.db")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		file, err := os.Create(path + suffix)
		must(t, err)
		t.Cleanup(func() { file.Close() })
		must(t, unix.FcntlFlock(file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
		files = append(files, file)
	}
	release, err := Protect(path)
	must(t, err)
	t.Cleanup(release)
	return files, func(after string) {
		t.Helper()
		for _, file := range files {
			// An open file description's lock conflicts with a POSIX lock of the same process.
			lock := unix.Flock_t{Type: unix.F_WRLCK}
			must(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock))
			if lock.Type == unix.F_UNLCK {
				t.Fatalf("%s lost its lock after %s", file.Name(), after)
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoNameOpensTheDatabase(t *testing.T) {
	files, checkLocks := lockedDatabase(t)
	for _, file := range files {
		folder := t.TempDir()
		hard, soft := filepath.Join(folder, "hard"), filepath.Join(folder, "soft")
		must(t, os.Link(file.Name(), hard))
		must(t, os.Symlink("hard", soft))
		for _, name := range []string{file.Name(), hard, soft, fmt.Sprint("/proc/self/fd/", file.Fd())} {
			if _, err := ReadFile(name); !errors.Is(err, ErrDatabase) {
				t.Errorf("ReadFile(%s) gave %v", name, err)
			}
			if _, err := OpenNoFollow(name); err == nil {
				t.Errorf("OpenNoFollow(%s) opened it", name)
			}
			if _, err := OpenRoot(name); err == nil {
				t.Errorf("OpenRoot(%s) opened it", name)
			}
			checkLocks(name)
		}
		root, err := OpenRoot(folder)
		must(t, err)
		if _, _, err := OpenIn(root, "soft"); !errors.Is(err, ErrDatabase) {
			t.Errorf("OpenIn gave %v", err)
		}
		must(t, root.Close())
		checkLocks("OpenIn")
	}
	if len(kept) > 0 {
		t.Errorf("%d descriptors were opened without a race", len(kept))
	}
}

func TestANameThatChangesWhileItIsOpenedKeepsTheLocks(t *testing.T) {
	files, checkLocks := lockedDatabase(t)
	name := filepath.Join(t.TempDir(), "name")
	must(t, os.WriteFile(name, nil, 0o600))
	statThenSwap := func(name string) (fs.FileInfo, error) {
		info, err := os.Stat(name)
		must(t, os.Remove(name))
		must(t, os.Link(files[2].Name(), name))
		return info, err
	}
	if _, _, err := open(name, statThenSwap, os.OpenFile); !errors.Is(err, ErrDatabase) {
		t.Errorf("open gave %v", err)
	}
	if _, err := openChecked(name); !errors.Is(err, ErrDatabase) {
		t.Errorf("openChecked gave %v", err)
	}
	checkLocks("a race")
}

func TestOtherFilesOpen(t *testing.T) {
	lockedDatabase(t)
	folder := t.TempDir()
	name, pipe, null := filepath.Join(folder, "taskhost.db"), filepath.Join(folder, "pipe"), filepath.Join(folder, "null")
	must(t, os.WriteFile(name, []byte("text"), 0o600))
	must(t, unix.Mkfifo(pipe, 0o600))
	must(t, os.Symlink(os.DevNull, null))

	file, err := OpenNoFollow(name)
	must(t, err)
	defer file.Close()
	if text, err := io.ReadAll(file); string(text) != "text" || err != nil {
		t.Errorf("read %q, %v", text, err)
	}
	if _, err := ReadFile(pipe); !errors.Is(err, ErrNotRegular) {
		t.Errorf("a pipe gave %v", err)
	}
	if text, err := ReadFile(null); len(text) > 0 || err != nil {
		t.Errorf("the null device gave %q, %v", text, err)
	}
}

func TestOpenNoFollowRefusesALinkedFolder(t *testing.T) {
	keys, folder := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(keys, "key"), nil, 0o600))
	must(t, os.Symlink(keys, filepath.Join(folder, "swapped")))
	if _, err := OpenNoFollow(filepath.Join(folder, "swapped", "key")); !errors.Is(err, unix.ELOOP) {
		t.Errorf("got %v", err)
	}
}
