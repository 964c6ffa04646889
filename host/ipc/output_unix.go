//go:build unix

package ipc

import (
	"os"

	"golang.org/x/sys/unix"
)

// takeOutput moves standard output to another descriptor, where a write to a
// broken pipe is an error and not the end of the process.
func takeOutput() *os.File {
	fd, err := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil
	}
	if null, err := unix.Open(os.DevNull, unix.O_WRONLY|unix.O_CLOEXEC, 0); err == nil {
		_, _, _ = unix.Dup2(null, 1), unix.Dup2(null, 2), unix.Close(null)
	}
	return os.NewFile(uintptr(fd), "starter")
}
