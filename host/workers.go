package host

import (
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
)

// A worker that nobody uses is closed after workerIdle. If more than maxIdleWorkers are idle, the oldest is closed at once.
const (
	workerIdle     = 5 * time.Minute
	maxIdleWorkers = 32
)

// workerPool keeps each task's workers. A task has one worker for its engine,
// which is kept between runs. Each shell turn has a worker of its own, which
// lasts as long as the jobs that it started.
type workerPool struct {
	host *Host

	mu    sync.Mutex
	slots []*workerSlot // those that can still be acquired
	uses  map[*workerSlot]int
	idle  []idleWorker // oldest first
}

type idleWorker struct {
	slot  *workerSlot
	timer *time.Timer
}

// acquire returns the task's worker for an engine, which the caller releases.
// The worker of any other engine is closed first.
//
// It returns nil while another engine is running. A run always gets a worker,
// because it is the one that is running.
func (p *workerPool) acquire(t *task, epoch *accountEpoch, engine string) *workerSlot {
	slot, replaced := p.take(t, epoch, engine)
	if replaced != nil {
		replaced.close()
	}
	return slot
}

func (p *workerPool) take(t *task, epoch *accountEpoch, engine string) (slot, replaced *workerSlot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := t.running.Load(); r != nil && r.start.Options.Engine != engine {
		return nil, nil
	}
	for _, kept := range p.slots {
		if kept.task != t || engine == event.EngineShell || kept.engine == event.EngineShell {
			continue
		}
		if kept.engine == engine && kept.epoch == epoch {
			p.retainLocked(kept)
			return kept, nil
		}
		replaced = kept
	}
	slot = newWorkerSlot(t, epoch, engine)
	if replaced != nil {
		p.removeLocked(replaced)
	}
	p.slots = append(p.slots, slot)
	p.uses[slot] = 1
	return slot, replaced
}

// retain adds a use of a worker, which needs its own release.
func (p *workerPool) retain(s *workerSlot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retainLocked(s)
}

func (p *workerPool) retainLocked(s *workerSlot) {
	p.uses[s]++
	p.stopIdleTimer(s)
}

// release ends one use of a worker. After the last, the worker is kept idle if a later run can use it.
func (p *workerPool) release(s *workerSlot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.uses[s]--
	if p.uses[s] > 0 {
		return
	}
	delete(p.uses, s)
	reusable := s.engine != event.EngineShell && s.epoch.err() == nil && slices.Contains(p.slots, s)
	if !reusable {
		p.retire(s)
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(workerIdle, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if slices.Contains(p.idle, idleWorker{s, timer}) {
			p.retire(s)
		}
	})
	p.idle = append(p.idle, idleWorker{s, timer})
	if len(p.idle) > maxIdleWorkers {
		p.retire(p.idle[0].slot)
	}
}

// retire closes a worker in the background. It is called with p.mu held.
func (p *workerPool) retire(s *workerSlot) {
	p.removeLocked(s)
	p.host.spawn(s.close)
}

// remove keeps a worker from being acquired again.
func (p *workerPool) remove(s *workerSlot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.removeLocked(s)
}

func (p *workerPool) removeLocked(s *workerSlot) {
	p.stopIdleTimer(s)
	p.slots = slices.DeleteFunc(p.slots, func(other *workerSlot) bool { return other == s })
}

// stopIdleTimer is called with p.mu held.
func (p *workerPool) stopIdleTimer(s *workerSlot) {
	i := slices.IndexFunc(p.idle, func(idle idleWorker) bool { return idle.slot == s })
	if i >= 0 {
		p.idle[i].timer.Stop()
		p.idle = slices.Delete(p.idle, i, i+1)
	}
}

// where lists the workers that match.
func (p *workerPool) where(match func(*workerSlot) bool) []*workerSlot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.slots), func(s *workerSlot) bool { return !match(s) })
}

// closeWorkers ends a task's agent and its background jobs.
func (h *Host) closeWorkers(id event.ID) {
	for _, s := range h.workers.where(func(s *workerSlot) bool { return s.ID() == id }) {
		s.close()
	}
}
