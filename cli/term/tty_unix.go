//go:build unix

package term

import (
	"context"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

const terminalDevice = "/dev/tty"

func enableSequences(*os.File) bool { return true }

// foreground reports whether this process is the foreground job of the terminal f.
func foreground(f *os.File) bool {
	group, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCGPGRP)
	return err != nil || int32(group) == int32(unix.Getpgrp()) // the ioctl fills in a C int
}

// pipeHoldsData reports whether a read of the pipe f would return something at once.
func pipeHoldsData(f *os.File) bool {
	n, err := unix.IoctlGetInt(int(f.Fd()), inputWaiting)
	return err == nil && n != 0
}

func discardInput(f *os.File) {
	if state, err := unix.IoctlGetTermios(int(f.Fd()), getTermios); err == nil {
		_ = unix.IoctlSetTermios(int(f.Fd()), setTermiosFlushing, state)
	}
}

func watchSize(ctx context.Context, resized func()) {
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, unix.SIGWINCH)
	defer signal.Stop(changes)
	for {
		select {
		case <-changes:
			resized()
		case <-ctx.Done():
			return
		}
	}
}

func suspend() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	_ = unix.Kill(0, unix.SIGTSTP)
	select {
	case <-continued:
	case <-time.After(time.Second): // with no shell to continue it, the process is not stopped
	}
}
