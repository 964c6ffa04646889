package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
)

// keepUnused is how long the caches and the temporary folder of a task outlast its last sandbox.
const keepUnused = 14 * 24 * time.Hour

// tempRoot holds every task's temporary folder. It is not in the profile,
// because a path there can be too long for a Unix socket. If another user has
// taken its name, the next free one is used.
var tempRoot = sync.OnceValue(func() string {
	base := "/tmp"
	if runtime.GOOS == "windows" {
		base = os.TempDir()
	}
	for root := filepath.Join(files.RealPath(base), "taskhost-tmp-"+strconv.Itoa(os.Getuid())); ; root += "+" {
		if info, err := os.Lstat(root); err != nil || info.IsDir() && isOurs(info) {
			return root
		}
	}
})

func tempDir(task event.ID) string { return filepath.Join(tempRoot(), task.String()) }

// stateRoot holds each task's caches.
func stateRoot(dataDir string) string { return filepath.Join(files.RealPath(dataDir), "sandbox") }

// makeTempDir makes a task's temporary folder, unless another user has taken the place.
func makeTempDir(task event.ID) error {
	root := tempRoot()
	if err := os.MkdirAll(root, 0o700); err != nil {
		return err
	}
	if info, err := os.Lstat(root); err != nil || !info.IsDir() || !isOurs(info) {
		return fmt.Errorf("%s is not a folder of this user's; remove it", root)
	}
	return os.MkdirAll(tempDir(task), 0o700)
}

// OpenTempDir opens the task's temporary folder, and makes it if need be.
func (s *Sandbox) OpenTempDir() (*os.Root, error) {
	if err := makeTempDir(s.task); err != nil {
		return nil, err
	}
	return safefile.OpenRoot(s.TempDir())
}

// Forget removes a task's temporary folder and caches. Its sandbox must be closed.
func Forget(dataDir string, task event.ID) error {
	if info, err := os.Lstat(tempRoot()); err == nil && info.IsDir() && isOurs(info) {
		if err := files.RemoveAll(tempDir(task)); err != nil {
			return err
		}
	}
	return files.RemoveAll(filepath.Join(stateRoot(dataDir), task.String()))
}

// forgetUnused forgets the tasks that have not had a sandbox for a long time.
func forgetUnused(dataDir string) {
	entries, _ := os.ReadDir(stateRoot(dataDir)) // what is missed now is found the next time
	for _, entry := range entries {
		var task event.ID
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > keepUnused && task.UnmarshalText([]byte(entry.Name())) == nil {
			_ = Forget(dataDir, task)
		}
	}
}
