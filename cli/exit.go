package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/host/client"
)

// exitCode is the error of a command that has already printed why it failed.
type exitCode int

const (
	exitFailed    exitCode = 1
	exitUsage     exitCode = 2
	exitTimedOut  exitCode = 124 // as from timeout(1)
	exitCancelled exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit reports how a command ended and returns the process's exit code.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	sig, stopped := errors.AsType[signalled](context.Cause(ctx))
	if _, unknown := errors.AsType[*client.UnknownError](err); unknown || !stopped || !errors.Is(err, context.Canceled) && !errors.Is(err, sig) {
		a.notef("taskhost: %s", strings.TrimSpace(term.Safe(err.Error())))
	}
	if _, ok := errors.AsType[usageError](err); ok {
		a.notef("See '%s --help'.", cmd.CommandPath())
		return int(exitUsage)
	}
	if stopped {
		return 128 + int(sig)
	}
	return int(exitFailed)
}

// signalled is the cause of a context that a signal ended.
type signalled syscall.Signal

func (s signalled) Error() string { return syscall.Signal(s).String() }

func (s signalled) Is(target error) bool {
	return target == follow.ErrInterrupt && syscall.Signal(s) == syscall.SIGINT
}

// untilSignal returns a context that ends at the first signal. A second signal
// has its usual effect, so a command that hangs on its way out can be ended.
//
// Setting up the handler starts two threads, so it is done in the background.
// Signals are caught from the moment that caught is closed.
func untilSignal(parent context.Context) (ctx context.Context, caught <-chan struct{}, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	ready, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		if !signal.Ignored(syscall.SIGHUP) { // as under nohup
			signal.Notify(signals, syscall.SIGHUP)
		}
		close(ready)
		select {
		case s := <-signals:
			signal.Stop(signals)
			number, _ := s.(syscall.Signal)
			cancel(signalled(number))
		case <-ctx.Done():
			signal.Stop(signals)
		}
	}()
	return ctx, ready, func() { cancel(nil); <-done }
}
