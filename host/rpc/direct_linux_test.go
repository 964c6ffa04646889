//go:build !race

package rpc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
)

func TestDirectWaitsLikeTheFileThatItWraps(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	in, out := Direct(r), Direct(w)
	if _, wrapped := in.(*direct); !wrapped {
		t.Fatal("a pipe was left as it is")
	}
	sent := bytes.Repeat([]byte("0123456789"), 100_000) // far more than a pipe holds
	written := make(chan error)
	go func() {
		_, err := out.Write(sent)
		written <- errors.Join(err, w.Close())
	}()
	got, err := io.ReadAll(in)
	if err := errors.Join(err, <-written, r.Close()); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("read %d of %d bytes, %v", len(got), len(sent), err)
	}
	if _, err := in.Read(make([]byte, 1)); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("a closed file gave %v", err)
	}
}

// A call that blocked without the scheduler knowing would stop the garbage collector, and so everything.
func TestDirectLeavesABlockingFileAlone(t *testing.T) {
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		t.Fatal(err)
	}
	for _, fd := range ends {
		file := os.NewFile(uintptr(fd), "pipe")
		defer file.Close()
		if Direct(file) != io.ReadWriter(file) {
			t.Error("a blocking pipe was wrapped")
		}
	}
}
