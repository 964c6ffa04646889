package client

import (
	"context"
	"errors"

	"taskhost/host/ipc"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// Status describes the running host, whatever its version, or returns
// [ErrNoHost]. It never starts a host or keeps one alive.
func Status(ctx context.Context, opts Options) (wire.HostStatus, error) {
	return control(ctx, opts, func(*Client, *conn, wire.HostStatus) error { return nil })
}

// Stop stops the running host, whatever its version, and waits until it has
// gone. It returns the host's last status, or [ErrNoHost].
func Stop(ctx context.Context, opts Options) (wire.HostStatus, error) {
	return control(ctx, opts, func(c *Client, n *conn, status wire.HostStatus) error {
		_, _ = c.hello(ctx, n, "") // Even a refused hello grants the scope.
		if _, err := call(ctx, n, wire.Stop, wire.StopRequest{}); err != nil && !errors.Is(err, rpc.ErrClosed) {
			return err
		}
		select {
		case <-n.ended:
		case <-ctx.Done():
			return ctx.Err()
		}
		if opts.Dial != nil || c.machine != nil {
			return nil
		}
		return ipc.AwaitExit(ctx, c.profile, status.PID)
	})
}

func control(ctx context.Context, opts Options, then func(*Client, *conn, wire.HostStatus) error) (wire.HostStatus, error) {
	opts.Scopes = []wire.Scope{wire.Administer}
	c, err := newClient(opts)
	if err != nil {
		return wire.HostStatus{}, err
	}
	defer c.Close()
	n, err := c.dial(ctx, false)
	if err != nil {
		return wire.HostStatus{}, err
	}
	defer n.leave()
	status, err := callPromptly(ctx, n, wire.Status, wire.None{})
	if errors.Is(err, rpc.ErrClosed) {
		return status, ErrNoHost
	} else if err != nil {
		return status, err
	}
	return status, then(c, n, status)
}
