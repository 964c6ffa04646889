//go:build unix

package ipc

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// startDetached starts a program in a session of its own. It avoids os/exec,
// whose first use on Linux forks once more to test for pidfd support.
func startDetached(argv, env []string, output *os.File) (wait func() string, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	const closed = ^uintptr(0)
	files := slices.Repeat([]uintptr{closed}, lastInheritable()+1)
	files[0], files[1], files[2] = null.Fd(), output.Fd(), output.Fd()
	pid, err := syscall.ForkExec(argv[0], argv, &syscall.ProcAttr{
		Dir: "/", Env: env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	return func() string {
		var status syscall.WaitStatus
		for {
			if _, err := syscall.Wait4(pid, &status, 0, nil); !errors.Is(err, syscall.EINTR) {
				break
			}
		}
		if status.Signaled() {
			return status.Signal().String()
		}
		return "exit status " + strconv.Itoa(status.ExitStatus())
	}, err
}

// lastInheritable returns the highest descriptor that a child would inherit. Go
// opens none, but a shell or an editor may have left some to this process.
func lastInheritable() int {
	last := 2
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return last
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if fd, _ := strconv.Atoi(name); fd > last {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				last = fd
			}
		}
	}
	return last
}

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
