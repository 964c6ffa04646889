package client

import (
	"context"
	"errors"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// Subscription is a stream of updates that continues across reconnections,
// with no gap and no duplicate. One goroutine reads it.
type Subscription struct {
	client  *Client
	id      int64
	arrived wake.Bell

	// What the reader has been told so far. These belong to its goroutine.
	caughtUp       *conn
	reportedLink   chan struct{}
	reportedOutage <-chan struct{}

	mu       sync.Mutex
	follow   *wire.FollowRequest // nil for a watch; From is after the last update received
	conn     *conn
	queue    []delivery
	consumed int // bytes that were read from conn and not yet acknowledged
	err      error
}

type delivery struct {
	update wire.Update
	conn   *conn
	bytes  int
}

// Follow subscribes to a task's events.
func (c *Client) Follow(ctx context.Context, req wire.FollowRequest) (*Subscription, error) {
	return c.subscribe(ctx, &req)
}

// Watch subscribes to changes in the list of tasks. The first update, and the
// first after each reconnection, is a reset: list the tasks then.
func (c *Client) Watch(ctx context.Context) (*Subscription, error) { return c.subscribe(ctx, nil) }

func (c *Client) subscribe(ctx context.Context, follow *wire.FollowRequest) (*Subscription, error) {
	s := &Subscription{client: c, follow: follow, arrived: wake.NewBell()}
	for {
		n, err := c.await(ctx)
		if err != nil {
			return nil, err
		}
		c.mu.Lock()
		current := c.conn == n
		if current {
			c.lastSub++
			s.id = c.lastSub
			c.subs[s.id] = s
		}
		c.mu.Unlock()
		if !current {
			continue
		}
		// Once registered, a subscription whose connection breaks is resumed with the others.
		if err := s.open(ctx, n); err != nil && !errors.Is(err, rpc.ErrClosed) {
			s.Close()
			return nil, err
		}
		return s, nil
	}
}

// open starts or resumes the subscription on a connection. A refusal ends it.
func (s *Subscription) open(ctx context.Context, n *conn) error {
	s.mu.Lock()
	select {
	case <-n.ended:
		s.mu.Unlock()
		return rpc.ErrClosed
	default:
	}
	s.conn, s.consumed = n, 0
	follow, ended := s.follow, s.err != nil
	s.mu.Unlock()

	var err error
	switch {
	case ended:
	case follow == nil:
		_, err = call(ctx, n, wire.Watch, wire.SubscriptionRequest{Subscription: s.id})
	default:
		req := *follow
		req.Subscription = s.id
		_, err = call(ctx, n, wire.Follow, req)
	}
	if errors.Is(err, wire.ShuttingDown) {
		n.close()
		return rpc.ErrClosed
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		s.received(n, wire.Update{End: &wire.Notice{Code: refusal.Code, Message: refusal.Message}}, 0)
	}
	return err
}

func (s *Subscription) received(n *conn, u wire.Update, bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != n || s.err != nil {
		return
	}
	if u.End != nil {
		s.err = &wire.Error{Code: u.End.Code, Message: u.End.Message}
	} else {
		s.queue = append(s.queue, delivery{u, n, bytes})
		s.moveCursor(u)
	}
	s.arrived.Ring()
}

func (s *Subscription) moveCursor(u wire.Update) {
	var cursor event.Cursor
	switch {
	case s.follow == nil:
		return
	case len(u.Events) > 0:
		cursor = u.Events[len(u.Events)-1].Cursor()
	case u.Snapshot != nil:
		cursor = u.Snapshot.State.Cursor
	case !u.Reset:
		return
	}
	follow := *s.follow
	follow.From = &cursor
	s.follow = &follow
}

// Next waits for the next update. When the host has ended the subscription it
// returns a [*wire.Error]. While the link is [Lost] it returns the link's
// error, and works again after [Client.Reopen].
func (s *Subscription) Next(ctx context.Context) (wire.Update, error) {
	for {
		link, changed := s.client.Link() // Read this first, so that whatever arrived before a loss is in the queue.
		if d, ok, err := s.pop(); ok || err != nil {
			return d.update, err
		}
		if link.State == Lost {
			return wire.Update{}, link.Err
		}
		select {
		case <-s.arrived:
		case <-changed:
		case <-ctx.Done():
			return wire.Update{}, ctx.Err()
		}
	}
}

// Ready reports whether an update is waiting to be read.
func (s *Subscription) Ready() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue) > 0
}

func (s *Subscription) pop() (delivery, bool, error) {
	s.mu.Lock()
	if len(s.queue) == 0 {
		defer s.mu.Unlock()
		return delivery{}, false, s.err
	}
	d := s.queue[0]
	s.queue[0] = delivery{}
	s.queue = s.queue[1:]
	acknowledge := 0
	if d.conn == s.conn {
		s.consumed += d.bytes
		if s.consumed >= wire.Window/4 {
			acknowledge, s.consumed = s.consumed, 0
		}
	}
	s.mu.Unlock()
	if acknowledge > 0 {
		// If this fails the connection has broken, and the next one starts with an empty window.
		_ = d.conn.rpc.Notify(wire.Acknowledge.Name, wire.Acknowledgement{Subscription: s.id, Bytes: int64(acknowledge)})
	}
	return d, true, nil
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.client.mu.Lock()
	delete(s.client.subs, s.id)
	s.client.mu.Unlock()
	s.mu.Lock()
	n := s.conn
	s.conn, s.queue, s.err = nil, nil, ErrClosed
	s.arrived.Ring()
	s.mu.Unlock()
	if n != nil {
		// A broken connection has no subscriptions left to end.
		_ = n.rpc.Notify(wire.Unsubscribe.Name, wire.SubscriptionRequest{Subscription: s.id})
	}
}
