package host

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"taskhost/host/engine"
	"taskhost/host/wire"
)

// pausedAgent notes when it is closed.
type pausedAgent struct {
	engine.Prepared
	closed time.Time
}

func (*pausedAgent) Describe() wire.Preparation { return wire.Preparation{} }
func (a *pausedAgent) Close()                   { a.closed = time.Now() }

func TestPreparationsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all preparationTable
		var reapers sync.WaitGroup
		open := func(agent *pausedAgent) (wire.Preparation, error) {
			return all.open(t.Context(), reapers.Go, func(context.Context) (engine.Prepared, error) { return agent, nil })
		}
		began, agents := time.Now(), make([]pausedAgent, wire.MaxPreparations)
		var handles []wire.Preparation
		for i := range agents {
			p, err := open(&agents[i])
			if err != nil || p.Expires.Sub(began) != 5*time.Minute {
				t.Fatal(p, err)
			}
			handles = append(handles, p)
		}
		if _, err := open(new(pausedAgent)); !errors.Is(err, wire.TooLarge) {
			t.Errorf("one too many: %v", err)
		}
		if err := all.use(handles[0].Handle, func(p *preparation) error { p.handOver(); return nil }); err != nil {
			t.Fatal(err)
		}
		// A login that nobody finishes ends with its preparation.
		if err := all.use(handles[1].Handle, func(p *preparation) error { <-p.ctx.Done(); return p.ctx.Err() }); !errors.Is(err, wire.NotFound) {
			t.Errorf("in use at its expiry: %v", err)
		}
		reapers.Wait()
		for i, p := range handles {
			if chosen := i == 0; chosen && !agents[i].closed.IsZero() || !chosen && !agents[i].closed.Equal(p.Expires) {
				t.Errorf("agent %d was closed at %v", i, agents[i].closed)
			}
			if err := all.use(p.Handle, nil); !errors.Is(err, wire.NotFound) {
				t.Errorf("handle %d: %v", i, err)
			}
		}
	})
}
