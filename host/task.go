package host

import (
	"fmt"
	"sync"
	"sync/atomic"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/projections"
)

// task is a task that is in use: by a request, a subscriber, a run or a worker.
type task struct {
	host    *Host
	log     *eventlog.Task
	running atomic.Pointer[run] // changed under mu
	steered chan struct{}
	recover sync.Once

	// These are guarded by the host's lock.
	users  int
	seat   *seat
	shells []*seat // the workers of shell turns, which last as long as their jobs
	lent   lending

	mu      sync.Mutex
	gone    bool                                     // it is being deleted
	owed    *event.RunEnded                          // an ending that is not in the log yet
	senders map[event.ID]*sender                     // of the queued messages that are not held
	asked   map[event.ID]chan event.QuestionAnswered // the questions that an engine waits on
	offered event.ID                                 // the steer that an engine is considering
}

// open returns a task, which the caller releases. The first to open one that
// a crash left with open work ends that work.
func (h *Host) open(id event.ID) (*task, error) {
	stored, err := h.log.Task(id)
	if err != nil {
		return nil, err
	}
	t := h.adopt(stored)
	t.recover.Do(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if state := t.state(); state.Run != nil || len(state.Closing(event.ToolUnknown)) > 0 {
			h.logger.Info("recovering", "task", id)
			t.owed = &event.RunEnded{
				Run: state.Run.ID(), Outcome: event.Interrupted, Hold: true, Error: "the host stopped unexpectedly",
			}
			_ = t.settle() // if it fails, the ending stays owed
		}
	})
	return t, nil
}

// adopt takes over one use of a stored task.
func (h *Host) adopt(stored *eventlog.Task) *task {
	h.mu.Lock()
	t := h.tasks[stored.ID()]
	shared := t != nil && t.log == stored
	if !shared {
		t = &task{
			host: h, log: stored, steered: make(chan struct{}, 1),
			senders: map[event.ID]*sender{}, asked: map[event.ID]chan event.QuestionAnswered{},
		}
		h.tasks[stored.ID()] = t
	}
	t.users++
	h.mu.Unlock()
	if shared {
		stored.Release()
	}
	return t
}

// open returns a task of the connection's account. Any other does not exist.
func (c *connection) open(id event.ID) (*task, error) {
	t, err := c.host.open(id)
	if err == nil && t.log.Account() == c.era.account {
		return t, nil
	}
	if err == nil {
		t.release()
	} else if c.owns(id) == nil {
		return nil, err
	}
	return nil, notFound(id)
}

// owns fails unless a task, even a damaged or deleted one, is of the connection's account.
func (c *connection) owns(id event.ID) error {
	if account, err := c.host.log.Account(id); err != nil || account == c.era.account {
		return err
	}
	return notFound(id)
}

func notFound(id event.ID) error { return fmt.Errorf("task %s %w", id, eventlog.ErrNotFound) }

// with calls fn with a task of the connection's account.
func with[R any](c *connection, id event.ID, fn func(*task) (R, error)) (R, error) {
	t, err := c.open(id)
	if err != nil {
		var none R
		return none, err
	}
	defer t.release()
	return fn(t)
}

// deciding is [with], under the task's lock and with no ending owed.
func deciding[R any](c *connection, id event.ID, fn func(*task) (R, error)) (R, error) {
	return with(c, id, func(t *task) (R, error) {
		t.outlast(c.era)
		t.mu.Lock()
		defer t.mu.Unlock()
		err := t.settle()
		if t.gone {
			err = fmt.Errorf("task %s %w", id, eventlog.ErrDeleted)
		}
		if err != nil {
			var none R
			return none, err
		}
		return fn(t)
	})
}

// outlast waits out the runs of an era before e. Their ending holds the queue,
// which must not yet have a message of e in it.
func (t *task) outlast(e *era) {
	for r := t.running.Load(); r != nil && r.sender.era != e && e.err() == nil; r = t.running.Load() {
		select {
		case <-r.done:
		case <-e.ctx.Done():
		}
	}
}

// retain adds a use, which needs its own release.
func (t *task) retain() {
	t.host.mu.Lock()
	defer t.host.mu.Unlock()
	t.users++
}

func (t *task) release() {
	h := t.host
	h.mu.Lock()
	t.users--
	last := t.users == 0
	if last && h.tasks[t.log.ID()] == t {
		delete(h.tasks, t.log.ID())
	}
	h.mu.Unlock()
	if last {
		t.log.Release()
	}
}

func (t *task) state() *projections.State { return t.log.State() }

// decide commits entries and, with them, the start of the next run if they
// leave the task idle with a message to run. It is called with t.mu held.
func (t *task) decide(entries ...eventlog.Entry) ([]event.Event, error) {
	after := *t.state()
	for _, entry := range entries {
		after.Apply(event.Event{Receipt: entry.Receipt, Data: entry.Data}, nil)
	}
	var next *run
	if m := after.Next(); m != nil && after.Run == nil && t.senders[m.ID] != nil {
		next = t.plan(&after, *m)
		entries = append(entries, eventlog.Entry{Data: next.start})
	}
	events, err := t.log.Append(entries...)
	if err == nil && next != nil {
		t.launch(next)
	}
	// Senders hold environments, which are kept no longer than they are needed.
	if state := t.state(); len(t.senders) > len(state.Queue) || state.Run == nil {
		kept := map[event.ID]*sender{}
		for _, m := range state.Queue {
			if s := t.senders[m.ID]; s != nil && !m.Held {
				kept[m.ID] = s
			}
		}
		t.senders = kept
	}
	return events, err
}

// settle records the ending that is owed, if there is one, after closing what
// the run left open. It is called with t.mu held.
func (t *task) settle() error {
	if t.owed == nil {
		return nil
	}
	started := event.ToolUnknown
	if t.owed.Outcome == event.Cancelled {
		started = event.ToolCancelled
	}
	ending := t.state().Closing(started)
	if !t.owed.Run.IsZero() {
		ending = append(ending, t.owed)
	}
	if _, err := t.decide(eventlog.Entries(ending...)...); err != nil {
		held := *t.owed
		held.Hold = true
		t.owed = &held
		t.host.storageFailed(t, err)
		return err
	}
	t.owed = nil
	return nil
}
