//go:build unix

package proc

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// leaseFD is the descriptor on which a helper process holds the lease, if there is one.
const leaseFD = ChannelFD + 1

// lease is a locked file that every helper inherits. The lock lasts until the last of them has gone.
var lease atomic.Pointer[os.File]

// Succeed waits until the trees of the last process that called it with this path have gone.
// They outlive a crash by up to [Grace], and can change files meanwhile. It gives up on those that cannot be killed.
func Succeed(path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return // The disk is full or read-only. If the file is missing, no tree holds it.
	}
	lock := func(how int) error { return syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB) }
	deadline := time.Now().Add(killTimeout)
	for errors.Is(lock(syscall.LOCK_EX), syscall.EWOULDBLOCK) && time.Now().Before(deadline) {
		time.Sleep(time.Millisecond)
	}
	_ = lock(syscall.LOCK_SH) // Some file systems have no locks.
	lease.Store(file)
}

// OpenHost returns a helper process's channel to the host. It keeps the lease from the helper's children.
func OpenHost() (*Channel, error) {
	syscall.CloseOnExec(leaseFD)
	return OpenChannel(ChannelFD)
}
