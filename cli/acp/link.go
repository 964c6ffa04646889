package acp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"taskhost/host/client"
	"taskhost/host/wire"
)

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
	return answer
}

// explain replaces the error of a call that the loss of the host cancelled.
func (h host) explain(err error) error {
	if !errors.Is(err, context.Canceled) {
		return err
	}
	if cause := context.Cause(h.up); errors.Is(cause, wire.AccountChanged) {
		return cause
	}
	return errOutage
}

// link is the adapter's one connection to its host. It is made by the first request.
type link struct {
	dialing sync.Mutex
	client  atomic.Pointer[client.Client]
}

// current returns the host as it stands, gone or not. Its Client is nil before the first connection.
func (l *link) current() host {
	c := l.client.Load()
	if c == nil {
		return host{}
	}
	status, _ := c.Link()
	return host{c, status.Up}
}

func (l *link) close() {
	l.dialing.Lock()
	defer l.dialing.Unlock()
	if c := l.client.Load(); c != nil {
		c.Close()
	}
}

// host returns a connection, starting a host if there is none. Only a request
// from the editor calls it, so recovery never starts one by itself.
func (s *server) host() (host, error) {
	s.link.dialing.Lock()
	defer s.link.dialing.Unlock()
	var err error
	if c := s.link.client.Load(); c == nil {
		c, err = client.Connect(s.life, s.Client)
		if err == nil {
			s.link.client.Store(c)
			s.spawn(func() { s.watchAccount(c) })
		}
	} else if status, _ := c.Link(); errors.Is(status.Err, wire.AccountChanged) {
		return s.link.current(), status.Err
	} else if status.State != client.Connected {
		err = c.Reopen(s.life)
	}
	if err != nil {
		err = fmt.Errorf("cannot reach the taskhost host: %w", err)
	}
	return s.link.current(), err
}

// watchAccount ends the connection to the editor when the person changes account.
func (s *server) watchAccount(c *client.Client) {
	for s.life.Err() == nil {
		status, changed := c.Link()
		if errors.Is(status.Err, wire.AccountChanged) {
			s.leave(status.Err)
			return
		}
		select {
		case <-changed:
		case <-s.life.Done():
		}
	}
}

// leave ends the connection, once the editor has been told why.
func (s *server) leave(reason error) {
	stuck := time.AfterFunc(abandonAfter, func() { s.end(reason) })
	defer stuck.Stop()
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
