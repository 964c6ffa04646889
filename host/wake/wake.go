// Package wake has the ways in which goroutines wait for a change. It imports nothing of ours, so any package may use it.
package wake

import (
	"context"
	"sync"
	"time"
)

// Signal wakes any number of goroutines at a change. The zero value is ready, and safe for concurrent use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{} // nil if nobody has asked since the last change
}

// Next returns a channel that is closed at the next change. Get it before
// reading what may change, so that no change is missed.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Announce reports a change.
func (s *Signal) Announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Bell wakes one goroutine, which receives from it. Rings that have not been heard yet count as one.
type Bell chan struct{}

// NewBell returns a bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never waits.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Sleep waits for a time. If ctx ends first, it returns the cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Closed reports whether a channel has been closed. Nothing may ever be sent on it.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// AfterGrace calls force if release has not been called by a grace period after ctx's end.
// It is for work that may ignore ctx. Call release once; it waits for force, and reports whether that was called.
func AfterGrace(ctx context.Context, grace time.Duration, force func()) (release func() (forced bool)) {
	released, forced := make(chan struct{}), make(chan bool, 1)
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-released:
			forced <- false
		case <-time.After(grace):
			force()
			forced <- true
		}
	})
	return func() bool {
		close(released)
		return !stop() && <-forced
	}
}
