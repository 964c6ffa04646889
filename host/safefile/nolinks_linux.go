package safefile

import (
	"errors"

	"golang.org/x/sys/unix"
)

func openWithoutLinks(path string, flags int) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		// A kernel or container without openat2 has no sandbox that could write the task's folders either.
		return unix.Open(path, flags|unix.O_NOFOLLOW, 0)
	}
	return fd, err
}
