package external

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/external/trace"
	"taskhost/host/fault"
	"taskhost/host/wire"
)

// worker keeps one task's session between its turns.
type worker struct {
	engine *Engine
	task   engine.Task
	life   context.Context // ends when closing begins
	end    context.CancelFunc

	// busy is the lock of the fields below. It is a channel, so that waiting for it can be cancelled.
	// A turn gives it up while its prompt is open.
	busy     chan struct{}
	session  *session
	trace    *trace.Recorder
	inTurn   bool
	watchers sync.WaitGroup
}

var errClosed = wire.Errorf(wire.AgentFailed, "the task no longer uses this agent")

// lock fails once the worker is closed, since nobody would stop an agent started then.
func (w *worker) lock(ctx context.Context) error {
	select {
	case w.busy <- struct{}{}:
		if w.life.Err() != nil {
			w.unlock()
			return errClosed
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *worker) unlock() { <-w.busy }

// withLock calls fn with the lock held. Closing the worker cancels fn's context, so that a slow agent cannot hold that up.
func (w *worker) withLock(ctx context.Context, fn func(context.Context) error) error {
	if err := w.lock(ctx); err != nil {
		return err
	}
	defer w.unlock()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(w.life, func() { cancel(errClosed) })()
	return fn(ctx)
}

// Run implements [engine.Worker].
func (w *worker) Run(ctx context.Context, turn *engine.Turn) error {
	if err := w.lock(ctx); err != nil {
		return err
	}
	defer w.unlock()
	w.trace.Begin(func(lines []byte) {
		// A failure to store ends the run by itself.
		_ = w.task.Emit(&event.TraceRecorded{Run: turn.Message.ID, Frames: event.NewPayload(lines)})
	})
	defer w.trace.End()

	err := w.turn(ctx, turn)
	needsLogin := errors.Is(err, wire.AuthRequired)
	// An agent reads its login when it starts, so one that needs a login must be restarted.
	// One that can write from the sandbox ends with its turn, since nothing watches the folders between turns.
	if s := w.session; s != nil && (needsLogin || s.confinement == confined || s.unwatched || !s.alive() || s.lostServers()) {
		w.closeSession()
	}
	if needsLogin {
		return &engine.Stop{Reason: event.ReasonAuthRequired, Err: err}
	}
	return err
}

func (w *worker) turn(ctx context.Context, turn *engine.Turn) error {
	// A sandbox is made once for an agent, and must protect every command file that the checkpoint finds.
	if turn.Options.IsUnattended() {
		if err := awaitCheckpoint(ctx, turn); err != nil {
			return err
		}
	}
	if err := w.ensureSession(ctx, turn.Caller, turn.Options.Engine, turn.Message.Transport); err != nil {
		return err
	}
	s := w.session
	s.tools.Use(turn.Caller)
	if err := s.prepareOptions(ctx, turn); err != nil {
		return err
	}
	if err := s.admitUnconfined(); err != nil {
		return err
	}
	if err := awaitCheckpoint(ctx, turn); err != nil {
		return err
	}
	w.inTurn = true
	w.unlock()
	defer func() {
		w.busy <- struct{}{}
		w.inTurn = false
	}()
	return s.prompt(ctx, turn.Message)
}

func awaitCheckpoint(ctx context.Context, turn *engine.Turn) error {
	if turn.Checkpointed == nil {
		return nil
	}
	return turn.Checkpointed(ctx)
}

// Configure implements [engine.Configurable].
func (w *worker) Configure(ctx context.Context, caller config.Caller, change event.Options) error {
	values := optionValues(change)
	if len(values) == 0 {
		return nil
	}
	return w.withLock(ctx, func(ctx context.Context) error {
		state := w.task.State()
		name := state.OptionsWith(change).Engine
		if s := w.session; !w.inTurn && (s == nil || !s.alive() || s.name != name) {
			required := ""
			if state.Agent != nil {
				required = strings.TrimPrefix(state.Agent.Profile, profilePrefix)
			}
			if err := w.ensureSession(ctx, caller, name, required); err != nil {
				return err
			}
		}
		for _, value := range values {
			if err := w.session.set(ctx, value); err != nil {
				return err
			}
		}
		return nil
	})
}

// Wake implements [engine.Configurable].
func (w *worker) Wake(ctx context.Context, caller config.Caller, transport string) error {
	return w.withLock(ctx, func(ctx context.Context) error {
		if w.session != nil {
			return nil
		}
		return w.ensureSession(ctx, caller, w.task.State().Options.Engine, transport)
	})
}

// Close implements [engine.Worker].
func (w *worker) Close() {
	w.end()
	w.busy <- struct{}{}
	w.closeSession()
	w.unlock()
	w.watchers.Wait()
}

// ensureSession keeps the worker's session if it is alive and matches what this
// caller would start. Otherwise it replaces it.
func (w *worker) ensureSession(ctx context.Context, caller config.Caller, name, transport string) error {
	state := w.task.State()
	t, err := w.engine.target(caller, name, transport, state.Folder)
	if err != nil {
		return err
	}
	t = t.inMode(w.task.Mode())
	t.confinement = confinementFor(w.task.Mode(), state.Options.IsUnattended(), t.transport)
	wanted := w.sessionSetup(caller)
	if s := w.session; s != nil && s.alive() && s.sameProcess(t) && wanted.equal(s.sessionSetup) && slices.Equal(s.rewound, state.Rewound) {
		return nil
	}
	w.closeSession()
	t.Task = w.task.ID()
	box := w.openTools(caller)
	t.Start = t.starter(box, wanted)
	c, err := w.engine.connect(ctx, caller, t, w.trace)
	if err != nil {
		box.Close()
		return t.explainStart(err)
	}
	s := w.bind(c, caller, wanted, box)
	if err := s.open(ctx); err != nil {
		s.close()
		return t.explainStart(err)
	}
	w.keep(s)
	return nil
}

// keep makes s the worker's session, until it dies or a client takes back an
// MCP server that it uses. Then the next turn connects again.
func (w *worker) keep(s *session) {
	w.session = s
	w.watchers.Go(fault.Contain(func() {
		for _, changed := w.task.MCP(); s.alive() && !s.lostServers(); _, changed = w.task.MCP() {
			select {
			case <-changed:
			case <-s.ended:
			}
		}
		w.busy <- struct{}{}
		defer w.unlock()
		s.unwatched = true
		if w.session == s && !w.inTurn {
			w.closeSession()
		}
	}, nil))
}

func (w *worker) closeSession() {
	if w.session != nil {
		w.session.close()
		w.session = nil
	}
}

func warning(format string, args ...any) *event.Notice {
	return &event.Notice{Warning: true, Text: fmt.Sprintf(format, args...)}
}
