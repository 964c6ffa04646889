package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Entry is an event before it has a revision.
type Entry struct {
	// Receipt is set if a client minted it, and [Reader.Lookup] then finds it. Otherwise the log mints one.
	Receipt event.ID
	Data    event.Data
}

// request is one entry in the queue.
type request struct {
	Entry
	payloads []event.Payload // taken out of Data
	stream   *Stream
	result   *[]event.Event // where a caller that waits gets the committed event; nil if none does
}

// queueBound is the weight at which a producer has to commit the queue itself.
const queueBound = 1 << 20

// enqueue adds requests that commit together. If the queue was empty, the caller
// must see to it that they do. Otherwise someone else is doing so already.
func (l *Log) enqueue(requests ...request) (wasEmpty, full bool) {
	size := 0
	for _, r := range requests {
		size += weight(r.Data)
		for _, p := range r.payloads {
			size += len(p.Data)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, requests...)
	l.queued += size
	return len(l.queue) == len(requests), l.queued >= queueBound
}

// Events that nobody waits for get at most commitsPerSecond commits, after a burst
// of commitBurst. A flood, or many streams at once, then shares commits and waits
// up to 4 ms for each. One stream at a model's usual pace never waits.
const (
	commitsPerSecond = 250
	commitBurst      = 8
)

func (l *Log) commitEmitted(ctx context.Context) {
	for {
		select {
		case <-l.emitted:
		case <-l.overdue.C:
		case <-ctx.Done():
			return
		}
		if l.pace.Wait(ctx) != nil {
			return
		}
		l.flush()
	}
}

// flush returns once everything queued before it has committed or failed.
// Whoever gets the writer commits for all who wait.
func (l *Log) flush() {
	l.writing.lock()
	defer l.writing.unlock()
	l.commitQueue()
}

// tryFlush is [Log.flush] if the writer is free, and reports whether it was.
func (l *Log) tryFlush() bool {
	if !l.writing.tryLock() {
		return false
	}
	defer l.writing.unlock()
	l.commitQueue()
	return true
}

// commitQueue is called with l.writing held.
func (l *Log) commitQueue() {
	l.mu.Lock()
	batch := l.queue
	l.queue, l.queued = l.spare, 0
	l.overdue.Stop()
	l.mu.Unlock()
	if len(batch) > 0 {
		l.commit(batch)
	}
	clear(batch)
	l.spare = batch[:0]
}

func (l *Log) commit(batch []request) {
	now := fromMillis(time.Now().UnixMilli())
	var changes []*change
	durable := false
	for i, r := range batch {
		t := r.stream.task
		if t.stored.deleted {
			r.stream.fail(deleted(t.ref.id))
		}
		if r.stream.Err() != nil {
			continue
		}
		if t.stored.change == nil {
			t.stored.change = newChange(t)
			if len(changes) == 0 {
				t.stored.change.events = make([]event.Event, 0, len(batch)-i)
			}
			changes = append(changes, t.stored.change)
		}
		e := t.stored.change.add(r, now)
		if r.result != nil {
			*r.result = append(*r.result, e)
		}
		durable = durable || event.DeltaOf(e.Data) == nil && e.Data.Kind().Durable()
	}
	if len(changes) == 0 {
		return
	}
	for _, c := range changes {
		c.task.stored.change = nil
		c.fold()
	}
	if err := l.w.store(changes, durable); err != nil {
		l.opts.Logger.Error("commit failed", "error", err)
		for _, r := range batch {
			r.stream.fail(err)
		}
		return
	}
	for _, c := range changes {
		c.publish()
	}
}

func (w *writer) store(changes []*change, durable bool) error {
	if len(changes) == 1 && changes[0].oneRow() {
		return w.autocommit(func() error { return changes[0].store(w) })
	}
	return w.transact(durable, func() error {
		for _, c := range changes {
			if err := c.store(w); err != nil {
				return err
			}
		}
		return nil
	})
}

// change is what one commit does to one task.
type change struct {
	task     *Task
	n        int64
	stored   stored
	state    projections.State
	events   []event.Event
	receipts []event.Cursor
	payloads []event.Payload
	rows     []settledRow
	summary  projections.Summary

	onlyDeltas     bool
	summaryChanged bool
}

func newChange(t *Task) *change {
	return &change{task: t, n: t.ref.n, stored: t.stored, state: *t.State(), onlyDeltas: true}
}

func (c *change) add(entry request, now time.Time) event.Event {
	e := event.Event{
		Task: c.task.ref.id, Revision: c.state.Cursor.Revision + int64(len(c.events)) + 1,
		Receipt: entry.Receipt, Time: now, Data: entry.Data,
	}
	delta := event.DeltaOf(e.Data) != nil
	switch {
	case !e.Receipt.IsZero():
		c.receipts = append(c.receipts, e.Cursor())
	case delta && !c.stored.lastDelta.IsZero():
		e.Receipt = c.stored.lastDelta.Next()
	default:
		e.Receipt = event.NewID()
	}
	c.stored.lastDelta = e.Receipt
	if !delta {
		c.stored.lastDelta, c.onlyDeltas = event.ID{}, false
		c.payloads = append(c.payloads, entry.payloads...)
	}
	c.events = append(c.events, e)
	return e
}

func (c *change) fold() {
	c.rows = fold(&c.state, event.Merge(c.events))
	c.stored.unsaved += rowWeight * len(c.events)
	if !c.onlyDeltas {
		c.summary = c.state.Summary()
		c.summaryChanged = c.summary != c.task.State().Summary()
	}
}

// oneRow reports whether the change is stored by a single statement.
func (c *change) oneRow() bool {
	return c.onlyDeltas && c.stored.pending && len(c.rows) == 0 && stretchLength(c.events) == len(c.events)
}

// A task's state is stored again once the events since the last time weigh more
// than the state does. So storing it costs little for each event, and loading a task folds few events.
const (
	rowWeight      = 128
	minStateWeight = 64 << 10
)

func (c *change) store(w *writer) (err error) {
	if c.state.Cursor.Revision >= maxRevision {
		return errors.New("the task has reached the last revision")
	}
	if c.n == 0 {
		c.n, err = w.addTask(c.task.ref.id, c.task.account, statusLive)
		if err != nil {
			return err
		}
	}
	if err := c.storeHistory(w); err != nil {
		return err
	}
	for _, at := range c.receipts {
		if err := w.putReceipt(c.n, at); err != nil {
			return err
		}
	}
	if c.summaryChanged || !c.stored.pending {
		c.stored.pending = true
		if err := w.putSummary(c.n, c.state.Summary()); err != nil {
			return err
		}
	}
	if !c.onlyDeltas && c.stored.unsaved >= max(minStateWeight, c.stored.stateSize) {
		c.stored.unsaved = 0
		c.stored.stateSize, err = w.putState(c.n, &c.state)
	}
	return err
}

func (c *change) storeHistory(w *writer) error {
	for _, p := range c.payloads {
		if err := w.putPayload(c.n, p); err != nil {
			return fmt.Errorf("payload: %w", err)
		}
	}
	for stretch := range stretches(c.events) {
		if err := w.putStretch(c.n, stretch); err != nil {
			return err
		}
	}
	for _, row := range c.rows {
		if err := w.putRow(c.n, row); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) publish() {
	t, l := c.task, c.task.log
	state := c.state
	t.stored = c.stored
	t.publish(c.n, &state, c.events)
	if c.summaryChanged && l.opts.OnSummary != nil {
		l.opts.OnSummary(t.account, c.summary)
	}
	// A long run is indexed along the way, so that a search has little to catch up on.
	t.stored.unindexed += len(c.rows)
	if state.Run == nil || !c.onlyDeltas && slices.ContainsFunc(c.events, endsRun) || t.stored.unindexed >= indexRows {
		t.stored.unindexed = 0
		l.untidy.Ring()
	}
}

func endsRun(e event.Event) bool {
	_, ends := e.Data.(*event.RunEnded)
	return ends
}
