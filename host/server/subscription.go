package server

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host"
	"taskhost/host/fault"
	"taskhost/host/rpc"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

func (c *connection) follow(r wire.FollowRequest) (wire.None, error) {
	feed, err := host.Reader{Client: c.client.Load()}.Follow(r)
	if err != nil {
		return wire.None{}, err
	}
	return wire.None{}, c.subscribe(r.Subscription, feed)
}

func (c *connection) watch(r wire.SubscriptionRequest) (wire.None, error) {
	return wire.None{}, c.subscribe(r.Subscription, host.Reader{Client: c.client.Load()}.Watch())
}

// subscription sends a feed's updates no faster than its client acknowledges them. One goroutine drives it.
type subscription struct {
	id     int64
	conn   *connection
	feed   host.Feed
	ctx    context.Context
	cancel context.CancelFunc
	ready  func() // lets the request that started it be answered

	unread       atomic.Int64 // bytes
	acknowledged wake.Bell
	batch        *rpc.Batch
	buffer       json.Encoded[wire.Update]
}

// subscribe takes over a feed. It returns once the subscription has caught up or filled its window.
func (c *connection) subscribe(id int64, feed host.Feed) error {
	ready := make(chan struct{})
	ctx, cancel := context.WithCancel(c.ctx)
	s := &subscription{
		id:           id,
		conn:         c,
		feed:         feed,
		ctx:          ctx,
		cancel:       cancel,
		ready:        sync.OnceFunc(func() { close(ready) }),
		acknowledged: wake.NewBell(),
		batch:        c.rpc.Batch(),
	}
	err := c.subscriptions.add(s)
	if err == nil && !c.spawn(s.run) {
		err = host.ErrStopping
	}
	if err != nil {
		s.close()
		return err
	}
	<-ready
	return nil
}

// errUnsubscribed ends a subscription whose client needs no explanation.
var errUnsubscribed = errors.New("unsubscribed")

func (s *subscription) run() {
	defer s.close()
	err := fault.Catch(s.pump)
	if !errors.Is(err, errUnsubscribed) && !errors.Is(err, rpc.ErrClosed) {
		_ = s.send(wire.Update{End: new(noticeOf(err))}) // the read loop sees a broken stream
	}
}

func (s *subscription) close() {
	s.feed.Close()
	s.conn.subscriptions.remove(s)
	s.cancel()
	s.ready()
}

// pump sends updates until something fails or the subscription is ended.
func (s *subscription) pump() error {
	for {
		if err := s.awaitRoom(); err != nil {
			return err
		}
		update, later, err := s.feed.Next()
		if err != nil {
			return err
		}
		if later != nil {
			err = s.await(later)
		} else {
			err = s.send(update)
		}
		if err != nil {
			return err
		}
	}
}

func (s *subscription) acknowledge(bytes int64) {
	s.unread.Add(-bytes)
	s.acknowledged.Ring()
}

// awaitRoom waits until the client has room for another update.
func (s *subscription) awaitRoom() error {
	for s.unread.Load() >= wire.Window {
		s.ready()
		if err := s.await(s.acknowledged); err != nil {
			return err
		}
	}
	if s.ctx.Err() != nil {
		return errUnsubscribed
	}
	return nil
}

// await waits for news. During a hang-up it takes only news that has already come.
func (s *subscription) await(news <-chan struct{}) error {
	select {
	case <-news:
		return nil
	case <-s.ctx.Done():
	case <-s.conn.draining:
		select {
		case <-news:
			return nil
		default:
		}
	}
	return errUnsubscribed
}

func (s *subscription) send(u wire.Update) (err error) {
	u.Subscription = s.id
	if len(u.Events) > 0 && !u.Live {
		head := append(s.buffer[:0], `{"subscription":`...)
		head = strconv.AppendInt(head, s.id, 10)
		s.buffer, err = appendEvents(append(head, ','), u.Events)
	} else {
		s.buffer, err = json.Marshal(u)
	}
	if err != nil {
		return err
	}
	s.unread.Add(int64(len(s.buffer)))
	s.batch.Notify(wire.Updated.Name, &s.buffer)
	if cap(s.buffer) > wire.Window/8 {
		s.buffer = nil // An idle subscription should not keep a snapshot's worth of memory.
	}
	if err := s.batch.Flush(); err != nil {
		return err
	}
	if u.Live {
		s.ready()
	}
	return nil
}

// appendEvents adds the member "events" to an open JSON object, and closes the
// object. Every delta passes through here, so it avoids reflection.
func appendEvents(dst []byte, events []event.Event) (_ []byte, err error) {
	dst = append(dst, `"events":[`...)
	for i, e := range events {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, err = e.Append(dst)
		if err != nil {
			return nil, err
		}
	}
	return append(dst, "]}"...), nil
}

// subscriptionTable holds one connection's subscriptions. The zero value is empty.
type subscriptionTable struct {
	mu   sync.Mutex
	byID map[int64]*subscription
}

func (all *subscriptionTable) add(s *subscription) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case all.byID[s.id] != nil:
		return wire.Errorf(wire.Conflict, "subscription %d is in use", s.id)
	case len(all.byID) >= wire.MaxSubscriptions:
		return wire.Errorf(wire.TooLarge, "a connection has at most %d subscriptions", wire.MaxSubscriptions)
	case all.byID == nil:
		all.byID = map[int64]*subscription{}
	}
	all.byID[s.id] = s
	return nil
}

func (all *subscriptionTable) find(id int64) *subscription {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

func (all *subscriptionTable) remove(s *subscription) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byID[s.id] == s {
		delete(all.byID, s.id)
	}
}
