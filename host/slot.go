package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/workspace/checkpoint"
	"taskhost/projections"
)

// workerSlot joins a worker to its task. It is the [engine.Task] that the worker is given.
type workerSlot struct {
	engine.Log // the task's
	task       *task
	epoch      *accountEpoch
	engine     string
	worker     engine.Worker
	stream     atomic.Pointer[eventlog.Stream]
	recorder   atomic.Pointer[checkpoint.Recorder] // of the latest run
	abandoned  atomic.Bool
	closing    sync.Once
}

// newWorkerSlot opens a worker, which retains its task until it is closed.
func newWorkerSlot(t *task, epoch *accountEpoch, engine string) *workerSlot {
	s := &workerSlot{Log: t, task: t, epoch: epoch, engine: engine}
	s.stream.Store(t.log.Stream(nil))
	s.worker = t.host.engine(engine).Open(s)
	t.retain()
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

func (s *workerSlot) release() { s.task.host.workers.release(s) }

// close ends the worker and waits for it.
func (s *workerSlot) close() {
	s.closing.Do(func() {
		defer s.task.release()
		defer s.abandoned.Store(true)
		s.task.host.workers.remove(s)
		s.worker.Close()
	})
}

// abandon cuts a worker off from the log, so that the task can go on without it.
func (s *workerSlot) abandon() {
	s.abandoned.Store(true)
	s.task.host.workers.remove(s)
}

var errAbandoned = errors.New("the worker no longer has its task")

func (s *workerSlot) ID() event.ID { return s.task.log.ID() }

func (s *workerSlot) State() *projections.State { return s.task.state() }

func (s *workerSlot) Mode() event.Mode { return s.task.mode() }

func (s *workerSlot) Emit(data event.Data) error {
	if err := s.screen(data); err != nil {
		return err
	}
	return s.stream.Load().Emit(data)
}

func (s *workerSlot) Queue(data ...event.Data) error {
	if err := s.screen(data...); err != nil {
		return err
	}
	return s.stream.Load().Queue(data...)
}

func (s *workerSlot) Commit(data ...event.Data) ([]event.Event, error) {
	if err := s.screen(data...); err != nil {
		return nil, err
	}
	return s.stream.Load().Append(eventlog.Entries(data...)...)
}

// screen shows events to the checkpoints, and refuses those of an abandoned worker.
func (s *workerSlot) screen(data ...event.Data) error {
	if s.abandoned.Load() {
		return errAbandoned
	}
	for _, d := range data {
		if err := s.observe(d); err != nil {
			return err
		}
	}
	return nil
}

func (s *workerSlot) Hold() func() {
	h := s.task.host
	h.workers.retain(s)
	endJob := h.lifetime.begin(work{jobs: 1})
	stopRecording := func() {}
	if recorder := s.recorder.Load(); recorder != nil {
		stopRecording = recorder.Job()
	}
	return sync.OnceFunc(func() {
		stopRecording()
		s.release()
		endJob()
	})
}

// run performs one turn. A panic fails it.
func (s *workerSlot) run(ctx context.Context, turn *engine.Turn) error {
	err := fault.Catch(func() error { return s.worker.Run(ctx, turn) })
	if _, panicked := errors.AsType[*fault.Panic](err); panicked {
		s.abandon() // Its state can no longer be trusted.
		return fmt.Errorf("the %s engine failed: %w", s.engine, err)
	}
	return err
}
