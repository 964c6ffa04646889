package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// ReconnectFor is how long a client tries to get its connection back. It never
// gives up on the link to another machine, unless the host there was stopped.
const ReconnectFor = 15 * time.Second

// OutageAfter is how long a broken connection may take to mend before the host
// counts as gone. A host that is alive takes a client back in milliseconds.
const OutageAfter = time.Second

const firstRetry, longestRetry = 10 * time.Millisecond, 250 * time.Millisecond

// ErrLost is wrapped by the error of everything done while the link is [Lost]
// for want of a host.
var ErrLost = errors.New("lost the connection to the host")

// LinkState is where a client stands with its host.
type LinkState string

// The states of a link.
const (
	Connected    LinkState = "connected"
	Reconnecting LinkState = "reconnecting"
	Lost         LinkState = "lost"
)

// Link describes a client's connection.
type Link struct {
	State LinkState
	Err   error        // why it is not connected
	Host  wire.Welcome // the host that it has, or last had
	// Up ends when the host counts as gone, with Err as its cause. It outlasts a
	// reconnection that is shorter than [OutageAfter], and is new after a longer one.
	Up context.Context
}

// Link returns the state of the connection, and a channel that is closed when that changes.
func (c *Client) Link() (Link, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link, c.changed
}

// Reopen connects a client that is not connected, starting a host if there is
// none, and under whichever account is active now. Subscriptions resume.
func (c *Client) Reopen(ctx context.Context) error { return c.establish(ctx, true, "") }

// setLink records a change of the link. It is called with c.mu held.
func (c *Client) setLink(n *conn, link Link) {
	link.Up = c.link.Up
	if n == nil {
		link.Host = c.link.Host
	}
	close(c.changed)
	c.changed = make(chan struct{})
	switch changed := c.changed; link.State {
	case Connected:
		if link.Up.Err() != nil {
			link.Up, c.down = context.WithCancelCause(context.Background())
		}
	case Reconnecting:
		if c.machine != nil && !errors.Is(link.Err, wire.ShuttingDown) {
			break // It is the link that has gone. The far host most likely works on.
		}
		time.AfterFunc(OutageAfter, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.changed == changed {
				c.down(link.Err)
			}
		})
	case Lost:
		c.down(link.Err)
	}
	c.conn, c.link = n, link
}

// await returns the connection, waiting out a reconnection.
func (c *Client) await(ctx context.Context) (*conn, error) {
	for {
		c.mu.Lock()
		n, link, changed := c.conn, c.link, c.changed
		c.mu.Unlock()
		if n == nil && errors.Is(link.Err, wire.ShuttingDown) && c.startsSuccessor() {
			if err := c.establish(ctx, true, link.Host.Epoch); err != nil {
				return nil, err
			}
			continue
		}
		if link.State == Lost {
			return nil, link.Err
		}
		if n != nil {
			return n, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// startsSuccessor reports whether a request may start a host in place of one
// that was stopped. A client that follows something never does, or no host
// could be stopped while a window is open.
func (c *Client) startsSuccessor() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.opts.Start && c.lastSub == 0
}

// establish makes a connection, unless there is one, and resumes the subscriptions on it.
func (c *Client) establish(ctx context.Context, start bool, epoch string) error {
	for hosts := 1; ; hosts++ {
		err := c.establishOnce(ctx, start, epoch)
		switch {
		case !errors.Is(err, rpc.ErrClosed) || ctx.Err() != nil || hosts == maxHosts:
			return err
		case !start:
			return ErrNoHost
		}
	}
}

// establishOnce returns [rpc.ErrClosed] if the host left after it had welcomed the client.
func (c *Client) establishOnce(ctx context.Context, start bool, epoch string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c.mu.Lock()
	connected, subs := c.conn != nil, slices.Collect(maps.Values(c.subs))
	c.mu.Unlock()
	if c.life.Err() != nil {
		return ErrClosed
	} else if connected {
		return nil
	}

	n, welcome, err := c.greet(ctx, start, epoch)
	if err != nil {
		return err
	}
	for _, sub := range subs {
		if err := sub.open(ctx, n); errors.Is(err, rpc.ErrClosed) || ctx.Err() != nil {
			n.close()
			return errors.Join(err, ctx.Err())
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-n.ended:
		return rpc.ErrClosed
	case <-c.life.Done():
		n.close()
		return ErrClosed
	default:
		c.setLink(n, Link{State: Connected, Host: welcome})
		return nil
	}
}

// reconnect runs when a connection has ended.
func (c *Client) reconnect(old *conn) {
	lost := ErrLost
	var err error
	if reason := old.reason.Load(); reason != nil {
		lost, err = fmt.Errorf("%w: %w", ErrLost, reason), reason
	}
	c.mu.Lock()
	if c.conn != old {
		c.mu.Unlock()
		return
	}
	c.setLink(nil, Link{State: Reconnecting, Err: lost})
	epoch, changed := c.link.Host.Epoch, c.changed
	c.mu.Unlock()

	first, longest := firstRetry, longestRetry
	if c.machine != nil {
		first, longest = firstFarRetry, longestFarRetry
	}
	if c.machine != nil && err == nil {
		if err = c.reconnectFar(epoch, changed); err == nil {
			return
		}
	}
	ctx, cancel := context.WithTimeout(c.life, ReconnectFor)
	defer cancel()
	for delay := first; ctx.Err() == nil; delay = min(2*delay, longest) {
		if errors.Is(err, wire.AccountChanged) || errors.Is(err, wire.Incompatible) || errors.Is(err, wire.Unpaired) {
			lost = err
			break
		}
		err = c.establish(ctx, false, epoch)
		if err == nil {
			return
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		case <-changed: // reopened or closed
			return
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == changed {
		c.setLink(nil, Link{State: Lost, Err: lost})
	}
}

// awaitLoss waits until the client has noticed that n is broken.
func (c *Client) awaitLoss(ctx context.Context, n *conn) {
	// A write can fail before the host's last words, which say why it left, have been read.
	stuck := time.AfterFunc(goodbyeWait, n.close)
	defer stuck.Stop()
	for ctx.Err() == nil {
		c.mu.Lock()
		current, changed := c.conn, c.changed
		c.mu.Unlock()
		if current != n {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
