package host

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/wire"
	"taskhost/host/workspace/checkpoint"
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
	done   chan struct{} // closed once its end is recorded, or could not be

	refused refusals

	stopCounting func() // lets the host go idle
}

// cancelledBy is the cause of a run that a client cancelled.
type cancelledBy event.Actor

func (cancelledBy) Error() string { return "cancelled" }

// plan decides how a message will run, given the state that it starts from.
func (t *task) plan(state *projections.State, m projections.Message) *run {
	r := &run{message: m, sender: t.senders[m.ID], done: make(chan struct{})}
	r.start = &event.RunStarted{Run: m.ID, Options: state.OptionsWith(m.Options), Checkpoints: true}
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
	r.ctx, r.cancel = context.WithCancelCause(r.sender.epoch.ctx)
	r.stream = t.log.Stream(r.cancel)
	r.limitTime()
	t.running.Store(r)
	t.retain()
	r.stopCounting = h.lifetime.begin(work{runs: 1})
	h.logger.Debug("run started", "task", t.log.ID(), "run", r.start.Run, "engine", r.start.Options.Engine)
	h.spawn(func() {
		err := fault.Catch(func() error { return t.perform(r) })
		t.end(r, err)
	})
}

// abandonAfter is how long after a cancel a run ends even though its worker has not returned.
const abandonAfter = engine.CancelGrace + 2*time.Second

func (t *task) perform(r *run) error {
	caller, err := r.sender.caller()
	if err := cmp.Or(r.problem, err, r.ctx.Err()); err != nil {
		return err
	}
	s, err := t.enterFolder(r, caller)
	defer s.release()
	if err != nil {
		return err
	}
	defer t.measureWork(r, caller)
	recorder := t.startRecording(r, caller)
	defer recorder.End()
	s.recorder.Store(recorder)
	defer t.abandonIfStuck(r, s)()
	return t.runUntilChecked(r, s, engine.Turn{Caller: caller, Message: r.message, Options: r.start.Options, Checkpointed: recorder.AwaitReady})
}

// abandonIfStuck ends a cancelled run whose worker does not return in time.
// Call the result when the worker has returned.
func (t *task) abandonIfStuck(r *run, s *workerSlot) (returned func()) {
	done := make(chan struct{})
	unwatch := context.AfterFunc(r.ctx, fault.Contain(func() {
		select {
		case <-done:
		case <-time.After(abandonAfter):
			t.host.logger.Error("abandoned a worker", "task", t.log.ID(), "engine", s.engine)
			s.abandon()
			s.recorder.Load().End()
			t.end(r, nil)
		}
	}, nil))
	return func() {
		unwatch()
		close(done)
	}
}

// end records how a run ended and starts the next.
func (t *task) end(r *run, err error) {
	r.finish.Do(func() {
		defer t.release()
		defer r.stopCounting()
		defer close(r.done)
		// This waits for what the engine emitted. A failure cancels the run.
		_, _ = r.stream.Append(eventlog.Entries(r.refused.report()...)...)
		ended := t.recordEnd(r, err)
		t.host.logger.Debug("run ended", "task", t.log.ID(), "run", ended.Run, "outcome", ended.Outcome, "reason", ended.Reason)
		t.host.notify(r.sender, t.state(), notification{Event: "ended", Outcome: ended.Outcome, Error: ended.Error})
	})
}

func (t *task) recordEnd(r *run, err error) *event.RunEnded {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended := r.ending(err)
	r.cancel(nil)
	ended.Hold = ended.Hold || t.deleting
	t.unloggedEnd = ended
	t.running.Store(nil)
	_ = t.settle() // If this fails, the storage alarm tries again.
	return ended
}

// ending turns what a worker returned into the run's last event.
func (r *run) ending(err error) *event.RunEnded {
	ended := &event.RunEnded{Run: r.start.Run, Outcome: event.Completed}
	if stop, ok := errors.AsType[*engine.Stop](err); ok {
		ended.Reason, err = stop.Reason, stop.Err
	} else if errors.Is(err, wire.AuthRequired) {
		ended.Reason = event.ReasonAuthRequired
	}
	cause, stopped := context.Cause(r.ctx), r.sender.epoch.err()
	_, late := errors.AsType[timedOut](cause)
	switch by, cancelled := errors.AsType[cancelledBy](cause); {
	case r.stream.Err() != nil:
		ended.Outcome, ended.Reason, err = event.Failed, event.ReasonStorage, r.stream.Err()
	case errors.Is(cause, checkpoint.ErrNotStored):
		ended.Outcome, ended.Reason, err = event.Failed, event.ReasonStorage, cause
	case cancelled:
		ended.Outcome, ended.Reason, ended.By, err = event.Cancelled, "", event.Actor(by), nil
	case late:
		ended.Outcome, ended.Reason, err = event.Failed, event.ReasonTimeout, cause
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
