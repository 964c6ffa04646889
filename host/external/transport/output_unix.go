//go:build unix

package transport

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// output is the pipe that an agent writes to.
type output struct {
	mu   sync.Mutex // held to replace or close the file
	file *os.File
}

func (o *output) Read(p []byte) (int, error) { return o.file.Read(p) }

func (o *output) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.file.Close()
}

// pause keeps only a bare descriptor while it sleeps. The runtime polls every
// open file, read or not, so each write of the agent's would wake a thread here.
func (o *output) pause(d time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	bare := -1
	if raw, err := o.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { bare, _ = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}
	if bare < 0 {
		return // the file is closed, or there is no descriptor to spare
	}
	_ = o.file.Close()
	time.Sleep(d)
	o.file = os.NewFile(uintptr(bare), o.file.Name())
}
