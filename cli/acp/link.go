package acp

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"taskhost/host/client"
	"taskhost/host/wire"
)

// outageAfter is how long a broken connection may take to mend before the host
// counts as gone. A host that lives takes a client back in milliseconds.
const outageAfter = time.Second

// errOutage is wrapped by the error of everything that the loss of the host cut short.
var errOutage = errors.New("the taskhost host has gone; everything shown is saved, and the next prompt starts it again")

// host is a connected client, and a context that ends if the host goes away.
type host struct {
	*client.Client
	up context.Context
}

func call[P, R any](h host, method wire.Method[P, R], params P) (R, error) {
	result, err := client.Call(h.up, h.Client, method, params)
	return result, h.explain(err)
}

// ahead starts a call, and returns a function that waits for its answer.
func ahead[P, R any](h host, method wire.Method[P, R], params P) func() (R, error) {
	answer := sync.OnceValues(func() (R, error) { return call(h, method, params) })
	go func() { _, _ = answer() }()
	runtime.Gosched() // so that the request leaves before the caller gets busy
	return answer
}

func (h host) explain(err error) error {
	if errors.Is(err, context.Canceled) {
		return context.Cause(h.up)
	}
	return err
}

// link is the adapter's one connection to its host.
type link struct {
	dialing sync.Mutex

	mu   sync.Mutex
	host host
	down context.CancelCauseFunc
	back chan struct{} // closed when host is replaced
}

// current returns the host as it stands, gone or not, and a channel that is closed when there is a new one.
func (l *link) current() (host, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.host, l.back
}

// follow brings the link in line with a client that has connected, or has been
// without a connection for too long.
func (l *link) follow(life context.Context, c *client.Client) host {
	l.mu.Lock()
	defer l.mu.Unlock()
	status, _ := c.Link()
	switch connected := status.State == client.Connected; {
	case l.host.Client == nil || connected && l.host.up.Err() != nil:
		if l.back != nil {
			close(l.back)
		}
		l.host.Client, l.back = c, make(chan struct{})
		l.host.up, l.down = context.WithCancelCause(life)
	case !connected && errors.Is(status.Err, wire.AccountChanged):
		l.down(status.Err)
	case !connected:
		l.down(errOutage)
	}
	return l.host
}

func (l *link) close() {
	l.dialing.Lock()
	defer l.dialing.Unlock()
	if h, _ := l.current(); h.Client != nil {
		h.Close()
	}
}

// host returns a connection, starting a host if there is none. Only a request
// from the editor calls it, so recovery never starts one by itself.
func (s *server) host() (host, error) {
	s.link.dialing.Lock()
	defer s.link.dialing.Unlock()
	h, _ := s.link.current()
	var err error
	if h.Client == nil {
		h.Client, err = client.Connect(s.life, s.Client)
		if err == nil {
			s.spawn(func() { s.watch(h.Client) })
		}
	} else if status, _ := h.Link(); errors.Is(status.Err, wire.AccountChanged) {
		return h, status.Err
	} else if status.State != client.Connected {
		err = h.Reopen(s.life)
	}
	if err != nil {
		return h, fmt.Errorf("cannot reach the taskhost host: %w", err)
	}
	return s.link.follow(s.life, h.Client), nil
}

// watch notices when the host goes and when it is back.
func (s *server) watch(c *client.Client) {
	for s.life.Err() == nil {
		status, changed := c.Link()
		if errors.Is(status.Err, wire.AccountChanged) {
			s.leave(c, status.Err)
			return
		}
		var overdue <-chan time.Time
		if status.State == client.Reconnecting {
			overdue = time.After(outageAfter)
		} else {
			s.link.follow(s.life, c)
		}
		select {
		case <-overdue:
			s.link.follow(s.life, c)
		case <-changed:
		case <-s.life.Done():
		}
	}
}

// leave ends the connection, once the editor has been told why.
func (s *server) leave(c *client.Client, reason error) {
	stuck := time.AfterFunc(abandonAfter, func() { s.end(reason) })
	defer stuck.Stop()
	s.link.follow(s.life, c)
	for _, session := range s.attached() {
		session.show(func() { session.abandon(reason, true) })
	}
	s.end(reason)
}

// noticed hears what the host cannot log. A run that a full disk stopped has no
// ending in the log until there is room, so its prompt is answered now.
func (s *server) noticed(notice wire.Notice) {
	if notice.Code != wire.Storage {
		return
	}
	for _, session := range s.attached() {
		s.spawn(func() {
			session.show(func() { session.abandon(wire.Errorf(notice.Code, "%s", notice.Message), false) })
		})
	}
}
