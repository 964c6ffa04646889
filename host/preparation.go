package host

import (
	"context"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/wire"
)

// preparationTable holds one client's prepared agents. The zero value is ready.
type preparationTable struct {
	mu       sync.Mutex
	byHandle map[event.ID]*preparation
}

// preparation is a prepared agent for as long as ctx lasts.
// The agent is then closed, unless a task has taken it.
type preparation struct {
	ctx context.Context
	end context.CancelFunc

	mu    sync.Mutex // held while the agent is in use
	agent engine.Prepared
}

var errPreparationEnded = wire.Errorf(wire.NotFound, "the prepared agent was closed, was chosen or has expired; prepare it again")

// open starts an agent, which lasts no longer than ctx. The goroutine that closes it runs through spawn.
func (all *preparationTable) open(ctx context.Context, spawn func(func()), start func(context.Context) (engine.Prepared, error)) (wire.Preparation, error) {
	handle, p := event.NewID(), new(preparation)
	p.mu.Lock()
	defer p.mu.Unlock()
	all.mu.Lock()
	if len(all.byHandle) >= wire.MaxPreparations {
		all.mu.Unlock()
		return wire.Preparation{}, wire.Errorf(wire.TooLarge, "this client has %d prepared agents; close one first", wire.MaxPreparations)
	}
	if all.byHandle == nil {
		all.byHandle = map[event.ID]*preparation{}
	}
	p.ctx, p.end = context.WithTimeoutCause(ctx, wire.PreparationLifetime, errPreparationEnded)
	all.byHandle[handle] = p
	all.mu.Unlock()
	spawn(func() { all.reap(handle, p) })

	agent, err := start(p.ctx)
	if err != nil {
		p.end()
		return wire.Preparation{}, err
	}
	p.agent = agent
	about := agent.Describe()
	expires, _ := p.ctx.Deadline()
	about.Handle, about.Expires = handle, expires.UTC()
	return about, nil
}

// reap waits for a preparation to end, and returns once its agent has gone.
func (all *preparationTable) reap(handle event.ID, p *preparation) {
	<-p.ctx.Done()
	all.mu.Lock()
	delete(all.byHandle, handle)
	all.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.agent != nil {
		p.agent.Close()
		p.agent = nil
	}
}

func (all *preparationTable) find(handle event.ID) *preparation {
	all.mu.Lock()
	defer all.mu.Unlock()
	if p := all.byHandle[handle]; p != nil && p.ctx.Err() == nil {
		return p
	}
	return nil
}

// use calls fn with a living preparation, which nothing else uses meanwhile.
func (all *preparationTable) use(handle event.ID, fn func(*preparation) error) error {
	p := all.find(handle)
	if p == nil {
		return errPreparationEnded
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return errPreparationEnded
	}
	err := fn(p)
	if err != nil && p.ctx.Err() != nil {
		return errPreparationEnded
	}
	return err
}

// handOver ends a preparation without closing its agent, which a task has taken. It is called during a use.
func (p *preparation) handOver() {
	p.agent = nil
	p.end()
}

// close interrupts whatever uses a preparation, and returns once its agent has gone.
func (all *preparationTable) close(handle event.ID) error {
	p := all.find(handle)
	if p == nil {
		return errPreparationEnded
	}
	p.end()
	all.reap(handle, p)
	return nil
}
