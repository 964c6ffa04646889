package host

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/projections"
)

// A worker that nobody is using is closed after workerIdle, or sooner if more than maxIdleWorkers are.
const (
	workerIdle     = 5 * time.Minute
	maxIdleWorkers = 32
)

// seat is a worker's place at a task, and the [engine.Task] that it is given.
type seat struct {
	task      *task
	era       *era
	engine    string
	worker    engine.Worker
	stream    atomic.Pointer[eventlog.Stream]
	abandoned atomic.Bool
	closing   sync.Once

	// These are guarded by the host's lock.
	busy  int
	timer *time.Timer
}

// sit returns the task's worker for an engine, closing any other. The caller
// leaves it afterwards. A shell turn has a worker of its own beside it. While
// another engine is running there is no seat, which only a run never finds.
func (t *task) sit(e *era, name string) *seat {
	h := t.host
	h.mu.Lock()
	if r := t.running.Load(); r != nil && r.start.Options.Engine != name {
		h.mu.Unlock()
		return nil
	}
	old := t.seat
	if old != nil && old.engine == name && old.era == e {
		old.occupy()
		h.mu.Unlock()
		return old
	}
	s := &seat{task: t, era: e, engine: name, busy: 1}
	s.stream.Store(t.log.Stream(nil))
	s.worker = h.engine(name).Open(s)
	t.users++
	if name != event.EngineShell {
		t.seat = s
	} else {
		t.shells = append(t.shells, s)
	}
	h.mu.Unlock()
	if old != nil && name != event.EngineShell {
		old.close()
	}
	return s
}

func (h *Host) engine(name string) engine.Engine {
	switch name {
	case event.EngineBuiltin:
		return h.opts.Builtin
	case event.EngineShell:
		return h.opts.Shell
	}
	return h.opts.External
}

func isExternal(name string) bool { return name != event.EngineBuiltin && name != event.EngineShell }

// occupy and wake are called with the host's lock held.
func (s *seat) occupy() {
	s.busy++
	s.wake()
}

func (s *seat) wake() {
	if h := s.task.host; s.timer != nil {
		s.timer.Stop()
		s.timer = nil
		h.idleSeats = slices.DeleteFunc(h.idleSeats, func(idle *seat) bool { return idle == s })
	}
}

// leave ends one use of the worker.
func (s *seat) leave() {
	h := s.task.host
	h.mu.Lock()
	defer h.mu.Unlock()
	s.busy--
	if s.busy > 0 {
		return
	}
	if s.task.seat != s || s.era.err() != nil {
		s.retire()
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(workerIdle, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if s.timer == timer {
			s.retire()
		}
	})
	s.timer = timer
	h.idleSeats = append(h.idleSeats, s)
	if len(h.idleSeats) > maxIdleWorkers {
		h.idleSeats[0].retire()
	}
}

// retire closes the worker in the background. It is called with the host's lock held, as is vacate.
func (s *seat) retire() {
	s.vacate()
	s.task.host.goroutines.Go(s.close)
}

func (s *seat) vacate() {
	s.wake()
	if s.task.seat == s {
		s.task.seat = nil
	}
	s.task.shells = slices.DeleteFunc(s.task.shells, func(shell *seat) bool { return shell == s })
}

// seats lists the task's workers. It is called with the host's lock held.
func (t *task) seats() []*seat {
	if t.seat == nil {
		return slices.Clone(t.shells)
	}
	return append([]*seat{t.seat}, t.shells...)
}

// close ends the worker and waits for it.
func (s *seat) close() {
	s.closing.Do(func() {
		h := s.task.host
		h.mu.Lock()
		s.vacate()
		h.mu.Unlock()
		s.worker.Close()
		s.abandoned.Store(true)
		s.task.release()
	})
}

// abandon cuts a worker off from the log, so that the task can go on without it.
func (s *seat) abandon() {
	s.abandoned.Store(true)
	s.task.host.mu.Lock()
	defer s.task.host.mu.Unlock()
	s.vacate()
}

var errAbandoned = errors.New("the worker no longer has its task")

func (s *seat) ID() event.ID { return s.task.log.ID() }

func (s *seat) State() *projections.State { return s.task.state() }

func (s *seat) Mode() event.Mode {
	switch state := s.State(); {
	case state.Options.Mode != "":
		return s.task.capped(state.Options.Mode)
	case state.Run != nil:
		return state.Run.Options.Mode
	}
	return event.ModeAsk
}

func (s *seat) Emit(data event.Data) error {
	if s.abandoned.Load() {
		return errAbandoned
	}
	return s.stream.Load().Emit(data)
}

func (s *seat) Commit(data ...event.Data) ([]event.Event, error) {
	if s.abandoned.Load() {
		return nil, errAbandoned
	}
	return s.stream.Load().Append(eventlog.Entries(data...)...)
}

func (s *seat) Read(after int64, fn func(event.Event) error) error { return s.task.Read(after, fn) }

func (s *seat) Payload(hash string) ([]byte, error) { return s.task.Payload(hash) }

func (s *seat) Hold() func() {
	h := s.task.host
	h.mu.Lock()
	s.occupy()
	h.mu.Unlock()
	h.count(&h.lifetime.jobs, 1)
	return sync.OnceFunc(func() {
		s.leave()
		h.count(&h.lifetime.jobs, -1)
	})
}
