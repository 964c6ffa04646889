package tools

import (
	"context"
	"fmt"
	"sync"
	"time"

	"taskhost/host/fault"
	"taskhost/host/wake"
)

// waitClock adds up the time in which commands have waited for a person to allow a host.
type waitClock struct {
	mu      sync.Mutex
	waiters int
	since   time.Time // when the first of the current waiters began
	past    time.Duration
}

func (c *waitClock) begin() (end func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiters == 0 {
		c.since = time.Now()
	}
	c.waiters++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waiters--
		if c.waiters == 0 {
			c.past += time.Since(c.since)
		}
	}
}

func (c *waitClock) total() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiters > 0 {
		return c.past + time.Since(c.since)
	}
	return c.past
}

// withTimeout ends ctx once a command has run for the timeout. Time spent waiting for a person does not count.
func (c *waitClock) withTimeout(ctx context.Context, timeout time.Duration) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	started, waitedBefore := time.Now(), c.total()
	var watching sync.WaitGroup
	watching.Go(fault.Contain(func() {
		for left := timeout; left > 0; left = timeout - time.Since(started) + c.total() - waitedBefore {
			if wake.Sleep(ctx, max(left, 100*time.Millisecond)) != nil {
				return
			}
		}
		cancel(fmt.Errorf("stopped at its timeout of %s; give a longer one, or run it in the background", timeout))
	}, cancel))
	return ctx, func() {
		cancel(nil)
		watching.Wait()
	}
}
