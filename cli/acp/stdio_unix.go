//go:build unix

package acp

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Pollable returns a pipe or a socket as a file that waits without holding a
// thread, and a function that closes that and leaves f as it was. Any other
// file, which a shell may share, is returned as it is.
//
// It saves about 4% of the CPU time of paced streams; see docs/performance.md.
func Pollable(f *os.File) (_ *os.File, restore func()) {
	info, err := f.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return f, func() {}
	}
	original := f.Fd()
	flags, _ := unix.FcntlInt(original, unix.F_GETFL, 0)
	fd, err := unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return f, func() {}
	}
	_ = unix.SetNonblock(fd, true) // a blocking file works too
	pollable := os.NewFile(uintptr(fd), f.Name())
	return pollable, func() {
		_ = pollable.Close()
		_, _ = unix.FcntlInt(original, unix.F_SETFL, flags)
	}
}
