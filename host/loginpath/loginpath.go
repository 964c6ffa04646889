// Package loginpath finds the PATH of the person's login shell. An editor that
// was started from a dock or a menu lacks it, and so would the tools of its runs.
package loginpath

import (
	"context"
	"sync"
	"time"

	"taskhost/host/config"
	"taskhost/host/wake"
)

const (
	// delay keeps the login shell from competing with an editor's start-up.
	delay = 100 * time.Millisecond
	// maxCached bounds the answers that are remembered.
	maxCached = 64
)

// Cache asks the login shell once for each distinct environment. The zero value is ready.
type Cache struct {
	mu      sync.Mutex
	lookups map[[3]string]*Lookup
}

// Lookup is a question to the login shell, which may not have been answered yet.
type Lookup struct {
	hurry func()
	done  chan struct{}
	path  string // set before done is closed
}

// Start returns the lookup for env. A new one runs through spawn, until ctx ends at the latest.
func (c *Cache) Start(ctx context.Context, env config.Env, spawn func(func())) *Lookup {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [3]string{env.Get("SHELL"), env.Get("HOME"), env.Get("PATH")}
	if known := c.lookups[key]; known != nil {
		return known
	}
	if c.lookups == nil || len(c.lookups) >= maxCached {
		c.lookups = map[[3]string]*Lookup{}
	}
	waiting, hurry := context.WithTimeout(ctx, delay)
	l := &Lookup{hurry: hurry, done: make(chan struct{})}
	c.lookups[key] = l
	spawn(func() {
		defer close(l.done)
		<-waiting.Done()
		l.path = extend(ctx, env)
	})
	return l
}

// Wait returns once the shell has answered or failed.
func (l *Lookup) Wait() {
	l.hurry()
	<-l.done
}

// Apply returns env with the login shell's PATH, or unchanged if the shell has not answered yet.
func (l *Lookup) Apply(env config.Env) config.Env {
	if !wake.Closed(l.done) {
		return env
	}
	return env.With(map[string]string{"PATH": l.path})
}
