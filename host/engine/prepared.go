package engine

import (
	"context"

	"taskhost/host/wire"
)

// Prepared is a connection to an external agent that has no task yet. One
// goroutine at a time may use it. Its errors carry a [wire.Code].
type Prepared interface {
	// Describe returns what the agent said of itself. The handle is the host's to fill in.
	Describe() wire.Preparation
	Sessions(ctx context.Context, cursor string) (wire.SessionPage, error)
	Authenticate(ctx context.Context, method string) error
	// Choosable reports why a session may not be chosen. The empty id is a new session.
	Choosable(session string) error
	// HandTo sets the session up for a new worker of the same engine. If it
	// succeeds the connection is the worker's, and nothing more may be called.
	HandTo(ctx context.Context, worker Worker, session string) error
	// Close ends the agent and waits for it.
	Close()
}
