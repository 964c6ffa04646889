package term

import (
	"context"
	"io"
	"os"

	xterm "golang.org/x/term"
)

// ReadSecret reads a line from the terminal in without showing it. Ctrl-C and
// Ctrl-D give [io.EOF]. The terminal is restored even if ctx ends first.
func ReadSecret(ctx context.Context, in, out *os.File, prompt string) (string, error) {
	state, err := xterm.MakeRaw(int(in.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = xterm.Restore(int(in.Fd()), state) }()
	return Interruptible(ctx, func() (string, error) {
		return xterm.NewTerminal(struct {
			io.Reader
			io.Writer
		}{in, out}, "").ReadPassword(prompt)
	})
}

// Interruptible runs a read of standard input, and returns early if ctx ends. Such a
// read cannot be cancelled, so its goroutine then stays until the process exits.
func Interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}

// HoldsInput reports whether f is a pipe or a file with something left to read. It reads none of it.
func HoldsInput(f *os.File) bool {
	info, err := f.Stat()
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() {
		at, err := f.Seek(0, io.SeekCurrent)
		return err == nil && at < info.Size()
	}
	return info.Mode()&os.ModeNamedPipe != 0 && pipeHoldsData(f)
}
