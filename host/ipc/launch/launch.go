// Package launch starts the process of an on-demand host.
//
// On Unix it imports little more than os, and nothing that leads to unicode, as
// strings and fmt do. Go therefore initializes it before nearly every other
// package, and a host that [Ahead] starts boots while its client does.
package launch

import (
	"os"
	"runtime"
	"sync/atomic"
)

// Process is a host that has been started.
type Process struct {
	// Output is its standard output and error. The caller closes it.
	Output *os.File
	// Ended gives its exit status, which may come long after the caller is done with it.
	Ended <-chan string
}

// Start runs `program serve --on-demand`, where program is an absolute path.
// The host outlives its starter and holds nothing of it: no folder, terminal or
// open file, and of the environment only what locates the profile, and
// TASKHOST_LOG. Its profile is home, or the usual folders if that is empty.
func Start(program, home string, getenv func(string) string) (*Process, error) {
	output, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	wait, err := detach([]string{program, "serve", "--on-demand"}, environment(home, getenv), theirs)
	if err != nil {
		output.Close()
		return nil, err
	}
	ended := make(chan string, 1)
	go func() { ended <- wait() }()
	return &Process{output, ended}, nil
}

var ahead atomic.Pointer[Process]

// Ahead starts this program as the host of this process's profile, if that
// plainly has none. What goes wrong is left for an ordinary start to report.
func Ahead() {
	data, _ := Folders(runtime.GOOS, os.Getenv)
	if runtime.GOOS == "windows" || !rooted(data) {
		return
	}
	if _, err := os.Lstat(data + "/" + SocketName); !os.IsNotExist(err) {
		return
	}
	if self, err := os.Executable(); err == nil {
		started, _ := Start(self, os.Getenv(HomeVariable), os.Getenv)
		ahead.Store(started)
	}
}

// TakeAhead returns the host that [Ahead] started, once, and otherwise nil.
func TakeAhead() *Process { return ahead.Swap(nil) }
