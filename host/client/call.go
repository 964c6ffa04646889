package client

import (
	"context"
	"errors"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// ErrInterrupted is wrapped by the error of a command whose connection broke
// before its answer. The command may or may not have taken effect.
var ErrInterrupted = errors.New("the connection broke before the host answered")

// ErrNotAdmitted is wrapped by the error of a request that is known not to
// have arrived. Sending it again, with the same receipt, is safe.
var ErrNotAdmitted = errors.New("the connection broke and the host did not admit it")

// UnknownError is the error of a request whose fate could not be looked up.
// Look up Receipt later, or send the same request again with it.
type UnknownError struct {
	Receipt event.ID
	Err     error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("cannot tell whether the host admitted it (%v); look it up with `taskhost receipt %s`", e.Err, e.Receipt)
}

func (e *UnknownError) Unwrap() error { return e.Err }

// readTries bounds how often a read is repeated, in case it is what breaks the connection.
const readTries = 8

// Call makes a request. A refusal by the host is a [*wire.Error].
func Call[P, R any](ctx context.Context, c *Client, m wire.Method[P, R], params P) (R, error) {
	c.requireTransport(&params)
	for try := 1; ; try++ {
		n, err := c.await(ctx)
		if err != nil {
			var none R
			return none, err
		}
		result, err := call(ctx, n, m, params)
		if errors.Is(err, wire.ShuttingDown) && try < readTries && c.startsSuccessor() {
			// The stopping host refused the request, so its successor may be asked.
			n.reason.CompareAndSwap(nil, wire.Errorf(wire.ShuttingDown, "the host was stopped"))
			n.close()
			c.awaitLoss(ctx, n)
			continue
		}
		if !errors.Is(err, rpc.ErrClosed) {
			return result, err
		}
		c.awaitLoss(ctx, n)
		if m.Scope != wire.Observe || try == readTries {
			return result, fmt.Errorf("%s: %w", m.Name, ErrInterrupted)
		}
	}
}

// Admit makes a request that happens once, minting its receipt if it has
// none. If the answer is lost it looks the receipt up, and returns the
// admission, [ErrNotAdmitted] or an [*UnknownError].
func Admit[P any, O interface {
	*P
	wire.Once
}](ctx context.Context, c *Client, m wire.Method[P, wire.Admission], params P) (wire.Admission, error) {
	receipt := O(&params).ReceiptField()
	minted := receipt.IsZero()
	if minted {
		*receipt = event.NewID()
	}
	if _, err := c.await(ctx); err != nil {
		return wire.Admission{}, err
	}
	admission, err := Call(ctx, c, m, params)
	for errors.Is(err, wire.Overtaken) {
		admission, err = Call(ctx, c, m, params)
	}
	if err != nil && errors.Is(err, ctx.Err()) {
		return admission, &UnknownError{*receipt, err}
	}
	if !errors.Is(err, ErrInterrupted) {
		return admission, err
	}
	found, err := Call(ctx, c, wire.Lookup, wire.LookupRequest{Receipt: *receipt})
	switch {
	case err != nil:
		return admission, &UnknownError{*receipt, err}
	case found.Deleted:
		return admission, wire.Errorf(wire.Deleted, "receipt %s was admitted to a task that has been deleted", *receipt)
	case found.Admission == nil && c.machine != nil:
		return Admit[P, O](ctx, c, m, params) // A link that drops is no reason to make a person type again.
	case found.Admission == nil:
		return admission, fmt.Errorf("receipt %s: %w", *receipt, ErrNotAdmitted)
	case minted:
		return *found.Admission, nil
	}
	// The caller's receipt may be in use for other content. Asking again runs
	// nothing, and gives the answer that was lost: the admission or a conflict.
	return Admit[P, O](ctx, c, m, params)
}
