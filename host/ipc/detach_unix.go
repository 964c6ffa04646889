//go:build unix

package ipc

import (
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"syscall"
)

func rooted(name string) bool { return path.IsAbs(name) }

// detach starts a program in a session of its own. It avoids os/exec, whose
// first use on Linux forks once more to test for pidfd support.
func detach(argv, env []string, output *os.File) (wait func() string, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	// Go's own descriptors close by themselves, but a shell or an editor may have left others to this process.
	const closed = ^uintptr(0)
	files := slices.Repeat([]uintptr{closed}, lastDescriptor()+1)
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

func lastDescriptor() int {
	last := 2
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return last
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		last = max(last, fd)
	}
	return last
}
