//go:build unix

package checkpoint

import (
	"errors"

	"golang.org/x/sys/unix"

	"taskhost/eventlog/event"
)

func lstat(path string) (stat, error) {
	var raw unix.Stat_t
	err := unix.Lstat(path, &raw)
	for errors.Is(err, unix.EINTR) {
		err = unix.Lstat(path, &raw)
	}
	if err != nil {
		return stat{}, err
	}
	mode := event.FileMode(raw.Mode)
	switch mode.Type() {
	case event.RegularFile, event.Folder:
	case event.Link:
		mode = event.Link
	default:
		mode = 0
	}
	return stat{
		mode: mode, size: raw.Size, modified: raw.Mtim.Nano(), changed: raw.Ctim.Nano(), inode: raw.Ino,
		linked: raw.Nlink > 1 && mode.Type() == event.RegularFile,
	}, nil
}
