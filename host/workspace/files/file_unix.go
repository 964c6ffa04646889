//go:build unix

package files

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// keepOwner does what it is allowed to: only root can give a file away.
func keepOwner(file *os.File, was fs.FileInfo) {
	if was == nil {
		return
	}
	if stat, ok := was.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}

// deniesWriting catches a file that only another user or group may write.
func deniesWriting(path string) bool { return errors.Is(unix.Access(path, unix.W_OK), unix.EACCES) }

// ChangedAt returns when a file last changed. It uses the inode's time, which mv and cp -p cannot set back.
func ChangedAt(path string) (time.Time, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return time.Unix(stat.Ctim.Unix()), err
}
