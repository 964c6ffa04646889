package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

// run is a run that this process is performing.
type run struct {
	start   *event.RunStarted
	message projections.Message
	sender  *sender
	problem error // why it fails without reaching an engine

	ctx    context.Context
	cancel context.CancelCauseFunc
	stream *eventlog.Stream
	finish sync.Once
	done   chan struct{} // closed once its ending is recorded, or owed
}

// cancelledBy is the cause of a run that a client cancelled.
type cancelledBy event.Actor

func (cancelledBy) Error() string { return "cancelled" }

// plan decides how a message will run, given the state that it starts from.
func (t *task) plan(state *projections.State, m projections.Message) *run {
	r := &run{message: m, sender: t.senders[m.ID], done: make(chan struct{})}
	r.start = &event.RunStarted{Run: m.ID, Options: state.Options.With(m.Options)}
	caller, err := r.sender.callerNow()
	if err == nil {
		r.start.Options, err = t.host.resolve(caller, r.start.Options, m.Type)
	}
	r.problem = cmp.Or(err, checkTaskFolder(state))
	if err == nil && isExternal(r.start.Options.Engine) {
		r.start.Profile = t.host.opts.External.Profile(caller, r.start.Options.Engine, m.Transport)
	}
	return r
}

// launch performs a run whose start is committed. It is called with t.mu held.
func (t *task) launch(r *run) {
	h := t.host
	r.ctx, r.cancel = context.WithCancelCause(r.sender.era.ctx)
	r.stream = t.log.Stream(r.cancel)
	t.running.Store(r)
	t.retain()
	h.count(&h.lifetime.runs, 1)
	h.logger.Debug("run started", "task", t.log.ID(), "run", r.start.Run, "engine", r.start.Options.Engine)
	h.goroutines.Go(func() { t.end(r, t.perform(r)) })
}

// abandonAfter is how long after a cancel a run ends even though its worker has not returned.
const abandonAfter = engine.CancelGrace + 2*time.Second

func (t *task) perform(r *run) (err error) {
	caller, err := r.sender.caller()
	if err := cmp.Or(r.problem, err, r.ctx.Err()); err != nil {
		return err
	}
	s := t.sit(r.sender.era, r.start.Options.Engine)
	s.stream.Store(r.stream)
	returned := make(chan struct{})
	unwatch := context.AfterFunc(r.ctx, func() {
		select {
		case <-returned:
		case <-time.After(abandonAfter):
			t.host.logger.Error("abandoned a worker", "task", t.log.ID(), "engine", s.engine)
			s.abandon()
			t.end(r, nil)
		}
	})
	defer func() {
		unwatch()
		close(returned)
		if fault := recover(); fault != nil {
			t.host.logger.Error("an engine panicked", "engine", s.engine, "stack", string(debug.Stack()))
			err = fmt.Errorf("the %s engine failed: %v", s.engine, fault)
			s.abandon()
		}
		s.leave()
	}()
	return s.worker.Run(r.ctx, &engine.Turn{Caller: caller, Message: r.message, Options: r.start.Options})
}

// end records how a run ended and starts the next.
func (t *task) end(r *run, err error) {
	r.finish.Do(func() {
		h := t.host
		_, _ = r.stream.Append() // waits for what the engine emitted; a failure cancels the run
		t.mu.Lock()
		ended := r.ending(err)
		r.cancel(nil)
		ended.Hold = ended.Hold || t.gone
		t.owed = ended
		t.running.Store(nil)
		_ = t.settle() // if it fails, the ending stays owed
		t.mu.Unlock()

		h.logger.Debug("run ended", "task", t.log.ID(), "run", ended.Run, "outcome", ended.Outcome, "reason", ended.Reason)
		h.notify(r.sender, t.state(), notification{Event: "ended", Outcome: ended.Outcome, Error: ended.Error})
		close(r.done)
		h.count(&h.lifetime.runs, -1)
		t.release()
	})
}

// ending turns what a worker returned into the run's last event.
func (r *run) ending(err error) *event.RunEnded {
	ended := &event.RunEnded{Run: r.start.Run, Outcome: event.Completed}
	if stop, ok := errors.AsType[*engine.Stop](err); ok {
		ended.Reason, err = stop.Reason, stop.Err
	} else if errors.Is(err, wire.AuthRequired) {
		ended.Reason = event.ReasonAuthRequired
	}
	cause, stopped := context.Cause(r.ctx), r.sender.era.err()
	switch by, cancelled := errors.AsType[cancelledBy](cause); {
	case r.stream.Err() != nil:
		ended.Outcome, ended.Reason, err = event.Failed, event.ReasonStorage, r.stream.Err()
	case cancelled:
		ended.Outcome, ended.Reason, ended.By, err = event.Cancelled, "", event.Actor(by), nil
	case stopped != nil:
		ended.Outcome, ended.Reason, ended.By, err = event.Cancelled, event.ReasonHostStopped, byHost, stopped
	case err != nil:
		ended.Outcome = event.Failed
	}
	if err != nil {
		ended.Error = strings.ToValidUTF8(err.Error(), "\uFFFD")
	}
	ended.Hold = ended.Outcome == event.Failed || stopped != nil
	return ended
}
