package host

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// subscription sends updates no faster than its client acknowledges them. One goroutine drives it.
type subscription struct {
	id     int64
	task   event.ID // zero for a watch
	conn   *connection
	ctx    context.Context
	cancel context.CancelFunc
	ready  func() // lets the request that started it be answered

	unread       atomic.Int64
	acknowledged chan struct{}
	batch        *rpc.Batch
	encoded      encoded
}

// subscribe runs feed as a subscription. It returns once that is ready, and whether it was started.
func (c *connection) subscribe(id int64, task event.ID, feed func(*subscription) error) error {
	ready := make(chan struct{})
	s := &subscription{
		id: id, task: task, conn: c, ready: sync.OnceFunc(func() { close(ready) }),
		acknowledged: make(chan struct{}, 1), batch: c.rpc.Batch(),
	}
	c.mu.Lock()
	var err error
	switch {
	case c.closing:
		err = errStopping
	case c.subscriptions[id] != nil:
		err = wire.Errorf(wire.Conflict, "subscription %d is in use", id)
	case len(c.subscriptions) >= wire.MaxSubscriptions:
		err = wire.Errorf(wire.TooLarge, "a connection has at most %d subscriptions", wire.MaxSubscriptions)
	default:
		s.ctx, s.cancel = context.WithCancel(c.ctx)
		c.subscriptions[id] = s
		c.work.Go(func() { s.run(feed) })
	}
	c.mu.Unlock()
	if err == nil {
		<-ready
	}
	return err
}

// errUnsubscribed ends a subscription whose client needs no explanation.
var errUnsubscribed = errors.New("unsubscribed")

func (s *subscription) run(feed func(*subscription) error) {
	defer s.ready()
	defer s.cancel()
	if err := feed(s); !errors.Is(err, errUnsubscribed) && !errors.Is(err, rpc.ErrClosed) {
		_ = s.send(wire.Update{End: &wire.Notice{Code: codeOf(err), Message: err.Error()}}) // the read loop sees a broken stream
	}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	delete(s.conn.subscriptions, s.id)
}

func (s *subscription) acknowledge(bytes int64) {
	s.unread.Add(-bytes)
	signal(s.acknowledged)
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

// await waits for news. When the host is hanging up, only news that has come already counts.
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

// encoded is JSON that is sent as it is.
type encoded []byte

func (e *encoded) AppendJSON(dst []byte) []byte { return append(dst, *e...) }

func (s *subscription) send(u wire.Update) (err error) {
	u.Subscription = s.id
	if len(u.Events) > 0 && !u.Live {
		head := strconv.AppendInt(append(s.encoded[:0], `{"subscription":`...), u.Subscription, 10)
		s.encoded, err = appendEvents(append(head, ','), u.Events)
	} else {
		s.encoded, err = json.Marshal(u)
	}
	if err != nil {
		return err
	} else if len(s.encoded) > rpc.MaxLine-1024 {
		return wire.Errorf(wire.TooLarge, "an update is %d MiB, which is more than one message can carry", len(s.encoded)>>20)
	}
	s.unread.Add(int64(len(s.encoded)))
	s.batch.Notify(wire.Updated.Name, &s.encoded)
	if cap(s.encoded) > wire.Window/8 {
		s.encoded = nil
	}
	if err := s.batch.Flush(); err != nil {
		return err
	}
	if u.Live {
		s.ready()
	}
	return nil
}

// appendEvents ends an object with its events, several times faster than an encoder would.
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

// sees reports whether the connection follows a task or watches the list.
func (c *connection) sees(task event.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.subscriptions {
		if s.task == task || s.task.IsZero() {
			return true
		}
	}
	return false
}
