package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"taskhost/host/ipc"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// ErrSilent is wrapped by the error for a host that accepts connections and answers nothing.
var ErrSilent = errors.New("the host does not answer")

const (
	silenceCheck = 500 * time.Millisecond
	// silenceChecks is how many checks a host that is not suspended has to
	// answer in. Checks are counted, not timed, so that a pause of this process does not count against the host.
	silenceChecks = 60
)

// callPromptly makes a request that a working host answers at once, and gives up on a host that does not.
func callPromptly[P, R any](ctx context.Context, n *conn, m wire.Method[P, R], params P) (R, error) {
	watched, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	watch := time.AfterFunc(silenceCheck, func() { giveUp(n.awaitSilence(watched)) })
	defer watch.Stop()
	// A large request to a suspended host blocks in its write, which only closing the stream ends.
	defer context.AfterFunc(watched, n.close)()

	result, err := call(watched, n, m, params)
	if cause := context.Cause(watched); cause != nil {
		return result, cause
	}
	return result, err
}

// awaitSilence returns why no answer is to be expected, or nil if ctx ends first.
func (n *conn) awaitSilence(ctx context.Context) error {
	for range silenceChecks {
		if ipc.Suspended(n.pid) {
			return fmt.Errorf("%w: its process is suspended; resume it with `kill -CONT %d`", ErrSilent, n.pid)
		}
		if wake.Sleep(ctx, silenceCheck) != nil {
			return nil //nolint:nilerr // The host has answered, or the caller has left.
		}
	}
	waited := silenceChecks * silenceCheck
	if n.pid == 0 {
		return fmt.Errorf("%w after %s", ErrSilent, waited)
	}
	return fmt.Errorf("%w after %s; end its process (pid %d), and the next command will start another", ErrSilent, waited, n.pid)
}
