// Package wake tells goroutines that something they wait on has changed.
package wake

import "sync"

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
