//go:build unix

package acp

import (
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestPollableWaitsWithoutAThreadAndLeavesThePipeAsItWas(t *testing.T) {
	var ends [2]int
	if err := unix.Pipe(ends[:]); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(ends[1])
	inherited := os.NewFile(uintptr(ends[0]), "stdin")
	defer inherited.Close()
	pollable, restore := Pollable(inherited)
	// Only a file that the runtime polls can have a deadline.
	if err := pollable.SetReadDeadline(time.Now()); err != nil {
		t.Fatal(err)
	}
	if _, err := pollable.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read: %v", err)
	}
	restore()
	if flags, err := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
		t.Errorf("the pipe's flags are %#x, %v", flags, err)
	}
}
