package ipc

import (
	"bytes"
	"context"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func credentials(fd int) (uid, pid int, err error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(cred.Uid), int(cred.Pid), nil
}

// watchFolder calls check at least once, and then whenever a name leaves the
// folder, until ctx ends or the watch fails. Writes to files do not wake it.
func watchFolder(ctx context.Context, folder string, check func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		check()
		return
	}
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	_, err = unix.InotifyAddWatch(fd, folder, unix.IN_DELETE|unix.IN_MOVE)
	defer context.AfterFunc(ctx, func() { events.Close() })()
	buffer := make([]byte, 1024)
	for check(); err == nil; check() {
		_, err = events.Read(buffer)
	}
}

// Suspended reports whether a process has been stopped by a signal.
func Suspended(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return false
	}
	// The state follows the program's name, which is in parentheses and may contain them.
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(afterName, []byte(" T"))
}
