package eventlog

import (
	"context"
	"errors"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

const (
	// tidyDelay keeps upkeep out of the way of a turn that follows at once.
	tidyDelay = 500 * time.Millisecond
	// lastTidy bounds upkeep at closing. The next owner does the rest.
	lastTidy = time.Second
)

// keepTidy does upkeep after start-up and after tasks go idle, and otherwise sleeps.
func (l *Log) keepTidy(ctx context.Context) {
	for {
		select {
		case <-time.After(tidyDelay):
		case <-ctx.Done():
			return
		}
		l.tidyOrLog(ctx)
		select {
		case <-l.untidy:
		case <-ctx.Done():
			return
		}
	}
}

func (l *Log) tidyOrLog(ctx context.Context) {
	if err := l.Tidy(ctx); err != nil && ctx.Err() == nil {
		l.opts.Logger.Warn("upkeep failed", "error", err)
	}
}

// Tidy packs the deltas of finished runs, brings the search index up to date
// and completes deletions, in small transactions. The log does this by itself.
func (l *Log) Tidy(ctx context.Context) error {
	return errors.Join(l.eachPending(ctx, l.tidyTask), l.Scrub(ctx))
}

// progress is how far upkeep has got with a task, in revisions.
type progress struct{ packed, indexed int64 }

func (l *Log) eachPending(ctx context.Context, fn func(context.Context, *Task, progress) error) error {
	pending, err := l.Pending()
	errs := []error{err}
	for _, id := range pending {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		t, err := l.Task(id)
		if err == nil {
			l.upkeep.Lock()
			var done progress
			var live bool
			live, err = l.db.one(`SELECT packed, indexed FROM summaries WHERE task = ?`, []any{t.ref.n}, &done.packed, &done.indexed)
			if live {
				err = t.noted(fn(ctx, t, done))
			}
			l.upkeep.Unlock()
			t.Release()
		}
		if !errors.Is(err, ErrDeleted) && !errors.Is(err, ErrDamaged) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (l *Log) tidyTask(ctx context.Context, t *Task, done progress) error {
	state := t.State()
	finished := state.Cursor.Revision
	if state.Run != nil {
		finished = state.Run.Start.Revision
	}
	if err := l.pack(ctx, t.ref, done.packed, finished); err != nil {
		return err
	}
	if err := l.index(ctx, t.ref, state, done.indexed); err != nil || state.Activity() != projections.Idle {
		return err
	}
	return l.write(false, func(w *writer) (err error) {
		if t.State() != state || t.stored.deleted {
			return nil
		}
		t.forgetRecent()
		// Should this fail, the task is marked pending once more than it need be.
		t.stored.pending, t.stored.unsaved = false, 0
		t.stored.stateSize, err = w.putState(t.ref.n, state)
		if err != nil {
			return err
		}
		return w.exec(`UPDATE summaries SET pending = 0, packed = ? WHERE task = ?`, finished, t.ref.n)
	})
}

func (t *Task) forgetRecent() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent, t.recentFor = nil, 0
}

// packWeight bounds one transaction of packing, and so the size of a packed row.
const packWeight = 1 << 20

// pack stores each stretch of deltas between two revisions in as few rows as it can.
func (l *Log) pack(ctx context.Context, task ref, after, until int64) error {
	for after < until && ctx.Err() == nil {
		// A batch ends where a row does, since pages that stop short of until do.
		var events []event.Event
		for size := 0; size < packWeight && after+int64(len(events)) < until; {
			page, err := l.page(task, span{after + int64(len(events)), until, false})
			if len(page) == 0 {
				return err
			}
			for _, e := range page {
				size += weight(e.Data)
			}
			events = append(events, page...)
		}
		after += int64(len(events))
		err := l.write(false, func(w *writer) error {
			for len(events) > 0 {
				n := stretchLength(events)
				if err := w.join(task.n, events[:n]); err != nil {
					return err
				}
				events = events[n:]
			}
			return w.exec(`UPDATE summaries SET packed = ? WHERE task = ?`, after, task.n)
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// join replaces the rows that hold a stretch by one.
func (w *writer) join(task int64, stretch []event.Event) error {
	if len(stretch) == 1 {
		return nil
	}
	bounds := []any{key(task, stretch[0].Revision), key(task, stretch[len(stretch)-1].Revision)}
	var rows, events int
	_, err := w.one(`SELECT count(*), coalesce(sum(count), 0) FROM events WHERE key BETWEEN ? AND ?`, bounds, &rows, &events)
	if err != nil || rows == 1 || events != len(stretch) {
		return err
	}
	var last int
	if whole, err := w.one(`SELECT 1 FROM events WHERE key = ?`, bounds[1:], &last); err != nil || !whole {
		return err
	}
	if err := w.exec(`DELETE FROM events WHERE key BETWEEN ? AND ?`, bounds...); err != nil {
		return err
	}
	return w.putEvents(task, stretch)
}

// indexRows bounds one transaction of indexing.
const indexRows = 200

// index adds to search the rows after a revision, up to the first that is still open.
func (l *Log) index(ctx context.Context, task ref, state *projections.State, after int64) error {
	before := state.Cursor.Revision + 1
	if len(state.Open) > 0 {
		before = state.Open[0].ID
	}
	for more := true; more && ctx.Err() == nil; {
		page, err := l.rows(task, after, before, indexRows, false)
		if err != nil || len(page.Rows) == 0 {
			return err
		}
		words := make([]string, len(page.Rows))
		for i, row := range page.Rows {
			words[i] = projections.IndexText(row.Searchable())
		}
		more, after = page.More, page.Rows[len(page.Rows)-1].ID
		err = l.write(false, func(w *writer) error {
			for i, row := range page.Rows {
				if words[i] == "" {
					continue
				}
				if err := w.exec(`INSERT INTO search (rowid, words) VALUES (?, ?)`, key(task.n, row.ID), words[i]); err != nil {
					return err
				}
			}
			return w.exec(`UPDATE summaries SET indexed = ? WHERE task = ?`, after, task.n)
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
