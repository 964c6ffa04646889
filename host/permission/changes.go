package permission

import "sync"

// Changes tells those who wait for an answer that a grant or a task's options
// have changed, so that they decide again. A host has one for all its tasks.
// The zero value is ready, and safe for concurrent use.
type Changes struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next returns a channel that is closed at the next change. Get it before
// gathering the [Situation], so that no change is missed.
func (c *Changes) Next() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

// Announce reports a change.
func (c *Changes) Announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}
