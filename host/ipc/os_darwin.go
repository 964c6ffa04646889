package ipc

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func credentials(fd int) (uid, pid int, err error) {
	cred, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	// A peer that has hung up still has a user, but no process.
	pid, _ = unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return int(cred.Uid), pid, nil
}

// watchFolder calls check at least once, and then whenever the folder's names
// change, until ctx ends or the watch fails. Writes to files do not wake it.
func watchFolder(ctx context.Context, folder string, check func()) {
	defer check()
	queue, err := unix.Kqueue()
	if err != nil {
		return
	}
	defer unix.Close(queue)
	watched, err := unix.Open(folder, unix.O_EVTONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(watched)
	stopped, stop, err := os.Pipe()
	if err != nil {
		return
	}
	defer stopped.Close()
	defer stop.Close()
	defer context.AfterFunc(ctx, func() { stop.Close() })()
	_, err = unix.Kevent(queue, []unix.Kevent_t{
		{Ident: uint64(watched), Filter: unix.EVFILT_VNODE, Flags: unix.EV_ADD | unix.EV_CLEAR, Fflags: unix.NOTE_WRITE},
		{Ident: uint64(stopped.Fd()), Filter: unix.EVFILT_READ, Flags: unix.EV_ADD},
	}, nil, nil)
	for ctx.Err() == nil && (err == nil || errors.Is(err, unix.EINTR)) {
		check()
		_, err = unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), nil)
	}
}

// Suspended reports whether a process has been stopped by a signal.
func Suspended(pid int) bool {
	const stopped = 4 // SSTOP in sys/proc.h
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == stopped
}
