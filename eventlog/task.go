package eventlog

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/wake"
	"taskhost/projections"
)

// Task is a task held in memory. Everyone who has it open shares one, and it
// is safe for concurrent use.
type Task struct {
	log     *Log
	account string
	load    sync.Once
	loadErr error
	users   int // guarded by log.mu
	stored  stored
	state   atomic.Pointer[projections.State]
	emitted atomic.Bool // there may be events queued that nobody waits for

	refolding sync.Mutex // one refold at a time

	mu        sync.Mutex
	ref       ref // n is 0 until the first commit, and is then fixed
	recent    recent
	committed wake.Signal
	gone      bool
}

// stored is the writer's record of a task.
type stored struct {
	pending   bool     // the summaries table marks it as needing recovery
	deleted   bool     // no more events are accepted
	lastDelta event.ID // the last event's receipt, if that is a delta minted by this process
	unsaved   int      // the weight of the events since the stored state
	stateSize int
	unindexed int     // the rows settled since upkeep was last woken
	change    *change // what the commit that is being put together does to it
}

// Create returns a new task, which exists once its first events commit. Release it after use.
func (l *Log) Create(account string) *Task {
	t := l.hold(event.NewID())
	t.load.Do(func() {
		t.account = account
		t.state.Store(new(projections.State))
	})
	return t
}

// Task opens a task. Release it after use.
func (l *Log) Task(id event.ID) (*Task, error) {
	t := l.hold(id)
	t.load.Do(func() { t.loadErr = t.read() })
	if t.loadErr != nil {
		t.Release()
		return nil, t.loadErr
	}
	if t.isNew() {
		// The caller may have found the task in SQLite, while its first commit has yet to reach memory.
		l.flush()
	}
	return t, nil
}

func (t *Task) isNew() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ref.n == 0
}

// Account returns the account that a task, live or deleted, belongs to.
func (l *Log) Account(id event.ID) (string, error) {
	_, account, err := l.find(id)
	if errors.Is(err, ErrDeleted) {
		err = nil
	}
	return account, err
}

func (l *Log) hold(id event.ID) *Task {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.loaded[id]
	if t == nil {
		t = &Task{log: l, ref: ref{id: id}}
		l.loaded[id] = t
	}
	t.users++
	return t
}

func (t *Task) read() error {
	l := t.log
	task, account, err := l.find(t.ref.id)
	if err != nil {
		return err
	}
	t.ref.n, t.account = task.n, account
	var version int
	if _, err := l.db.one(`SELECT version FROM summaries WHERE task = ?`, []any{task.n}, &version); err != nil {
		return err
	}
	if version != projections.Version {
		return t.recordDamage(l.refold(t))
	}
	state, err := l.state(task)
	t.state.Store(state)
	return t.recordDamage(err)
}

// recordDamage passes on an error. If that reports damage, the task is listed as damaged from then on.
func (t *Task) recordDamage(err error) error {
	if d, ok := errors.AsType[*damage](err); ok {
		failure := t.log.write(false, func(w *writer) error {
			return w.exec(`UPDATE tasks SET damage = ? WHERE n = ? AND status = 0 AND damage IS NULL`,
				fmt.Sprintf("revision %d cannot be read", d.revision), t.ref.n)
		})
		t.log.opts.Logger.Error("damaged task", "task", t.ref.id, "recording", failure)
	}
	return err
}

// Release lets go of the task. Its last user waits for the events that it emitted.
func (t *Task) Release() {
	l := t.log
	l.mu.Lock()
	defer l.mu.Unlock()
	// The check and the release are under one lock. Otherwise two users that leave at once would each expect the other to flush.
	for t.users == 1 && t.emitted.Swap(false) {
		l.mu.Unlock()
		l.flush()
		l.mu.Lock()
	}
	t.users--
	if t.users == 0 && l.loaded[t.ref.id] == t {
		delete(l.loaded, t.ref.id)
	}
}

// ID returns the task's id.
func (t *Task) ID() event.ID { return t.ref.id }

// Account returns the account that the task belongs to.
func (t *Task) Account() string { return t.account }

// State returns the task as last committed. The result must not be changed.
func (t *Task) State() *projections.State { return t.state.Load() }

// Append commits entries together, after everything queued before them.
func (t *Task) Append(entries ...Entry) ([]event.Event, error) {
	return t.Stream(nil).Append(entries...)
}

func (t *Task) publish(n int64, state *projections.State, events []event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ref.n == 0 {
		t.ref.n = n
	}
	t.state.Store(state)
	t.recent.add(events)
	t.committed.Announce()
}

// Tail returns a page of the events after a revision, which must not be
// changed. If there are none yet, it returns a channel that is closed when there may be.
func (t *Task) Tail(after int64, merge bool) ([]event.Event, <-chan struct{}, error) {
	t.mu.Lock()
	head, task := t.State().Cursor.Revision, t.ref
	switch {
	case t.gone:
		t.mu.Unlock()
		return nil, nil, deleted(task.id)
	case after >= head:
		defer t.mu.Unlock()
		return nil, t.committed.Next(), nil
	}
	events := t.recent.after(after)
	t.mu.Unlock()

	if events != nil {
		if merge {
			events = event.Merge(events)
		}
		return events, nil, nil
	}
	events, err := t.log.page(task, span{after, head, merge})
	if len(events) == 0 && err == nil {
		err = damaged(task.id, after+1, errors.New("the event is missing"))
	}
	if err != nil && t.isGone() {
		return nil, nil, deleted(task.id)
	}
	return events, nil, t.recordDamage(err)
}

func (t *Task) setGone() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.gone, t.recent = true, recent{}
	t.committed.Announce()
}

func (t *Task) isGone() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.gone
}

// Read calls fn with each event after a revision, up to the newest at the time of the call, deltas merged.
func (t *Task) Read(after int64, fn func(event.Event) error) error {
	for head := t.State().Cursor.Revision; after < head; {
		events, _, err := t.Tail(after, true)
		if err != nil {
			return err
		}
		for _, e := range events {
			if err := fn(e); err != nil {
				return err
			}
			after = e.Revision
		}
	}
	return nil
}

// Event returns the event at a revision.
func (t *Task) Event(revision int64) (event.Event, error) {
	if head := t.State().Cursor.Revision; revision < 1 || revision > head {
		return event.Event{}, fmt.Errorf("revision %d of task %s %w; the last is %d", revision, t.ID(), ErrNotFound, head)
	}
	events, err := t.log.page(t.ref, span{revision - 1, revision, false})
	if len(events) == 0 {
		return event.Event{}, errors.Join(err, damaged(t.ID(), revision, errors.New("the event cannot be read")))
	}
	return events[0], nil
}

// Holds reports whether a cursor is valid: whether the log has that revision with that receipt.
func (t *Task) Holds(c event.Cursor) (bool, error) {
	head := t.State().Cursor
	if c.Revision == 0 || c.Revision >= head.Revision {
		return c.Revision == 0 || c == head, nil
	}
	e, err := t.Event(c.Revision)
	return e.Receipt == c.Receipt, err
}

// Snapshot returns the task's state with up to limit of its newest settled rows.
func (t *Task) Snapshot(limit int) (projections.Snapshot, error) {
	return t.log.snapshot(t.ref, t.State(), limit)
}

// Rows returns up to limit settled rows: the newest ones whose ids are below
// before or, if that is 0, the oldest ones above after.
//
// They stay encoded, as they are stored. That takes a quarter off the time to load a long task in an editor.
func (t *Task) Rows(after, before int64, limit int) (json.Encoded[projections.Page], error) {
	if before > 0 {
		return t.log.storedRows(t.ref, rowRange{before: before, limit: limit, bytes: maxPageBytes, newest: true})
	}
	return t.log.storedRows(t.ref, rowRange{after: after, before: maxRevision, limit: limit, bytes: maxPageBytes})
}

// Row returns the settled row with an id.
func (t *Task) Row(id int64) (projections.Row, error) {
	page, err := t.log.rows(t.ref, rowRange{after: id - 1, before: id + 1, limit: 1, bytes: maxPageBytes})
	if err != nil || len(page.Rows) == 0 {
		return projections.Row{}, cmp.Or(err, fmt.Errorf("a finished row at revision %d of task %s was %w", id, t.ID(), ErrNotFound))
	}
	return page.Rows[0], nil
}
