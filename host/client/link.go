package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"taskhost/host/remote"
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
			break // Only the link has broken. The far host is probably still working.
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
// that was stopped. A client that has subscribed never does, because no
// host could then be stopped while a window is open.
func (c *Client) startsSuccessor() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.opts.Start && c.lastSub == 0
}

// maxHosts bounds how many hosts in a row may go away during the handshake.
const maxHosts = 20

// establish makes a connection, unless there is one. If it may start a host,
// it goes on to the successor of a host that is stopping or out of date.
func (c *Client) establish(ctx context.Context, start bool, epoch string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.life.Err() != nil {
		return ErrClosed
	}
	if link, _ := c.Link(); link.State == Connected {
		return nil
	}
	mayReplace := start && c.machine == nil // Only a build on the host's own machine can take its place.
	for hosts := 1; ; hosts++ {
		n, err := c.dial(ctx, start)
		if err != nil {
			return err
		}
		welcome, err := c.hello(ctx, n, epoch)
		if mayReplace && retire(ctx, n, welcome, err) {
			mayReplace, err = false, wire.ShuttingDown
		}
		if err == nil {
			err = c.adopt(ctx, n, welcome)
		}
		if err == nil {
			return nil
		}
		n.leave()
		switch gone := errors.Is(err, wire.ShuttingDown) || errors.Is(err, rpc.ErrClosed); {
		case !gone && c.machine != nil:
			return fmt.Errorf("on %s: %w", c.machine.Name, err)
		case !gone:
			return err
		case !start:
			return ErrNoHost
		case hosts == maxHosts:
			return fmt.Errorf("the host keeps exiting (%w); see %s", err, c.profile.LogFile())
		}
	}
}

// adopt resumes the subscriptions on a new connection, and then lets calls use it.
// It returns [rpc.ErrClosed] if the host has left meanwhile.
func (c *Client) adopt(ctx context.Context, n *conn, welcome wire.Welcome) error {
	c.mu.Lock()
	subs := slices.Collect(maps.Values(c.subs))
	c.mu.Unlock()
	for _, sub := range subs {
		if err := sub.open(ctx, n); errors.Is(err, rpc.ErrClosed) || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-n.ended:
		return rpc.ErrClosed
	case <-c.life.Done():
		return ErrClosed
	default:
		c.setLink(n, Link{State: Connected, Host: welcome})
		return nil
	}
}

// reconnect runs when a connection has ended. It makes a new one, or else declares the link lost.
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

	delay, longest := firstRetry, longestRetry
	if c.machine != nil {
		delay, longest = firstFarRetry, longestFarRetry
	}
	ctx, cancel := context.WithTimeout(c.life, ReconnectFor)
	defer cancel()
	start := false
	if c.machine != nil && err == nil {
		// Only the link has broken, so there is no time limit. The far host exits if it is idle, and may have to be started.
		ctx, start = c.life, c.opts.Start
	}
	for ; ctx.Err() == nil && !isFinal(err); delay = min(2*delay, longest) {
		err = c.establish(ctx, start, epoch)
		if err == nil || isFinal(err) {
			break
		}
		if _, refused := errors.AsType[remote.RefusedError](err); refused {
			delay = refusedRetry
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		case <-changed: // Somebody has reopened or closed the client.
			return
		}
	}
	if isFinal(err) {
		lost = err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == changed {
		c.setLink(nil, Link{State: Lost, Err: lost})
	}
}

// isFinal reports whether a host has refused the client in a way that trying again cannot mend.
func isFinal(err error) bool {
	return errors.Is(err, wire.AccountChanged) || errors.Is(err, wire.Incompatible) || errors.Is(err, wire.Unpaired)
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
