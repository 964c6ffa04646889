package eventlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/wake"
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
	for wake.Sleep(ctx, tidyDelay) == nil {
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
	l.tidying.Lock()
	defer l.tidying.Unlock()
	// A reader in the way is not waited for. The next pass tries again.
	return errors.Join(l.repairIfSuspect(ctx), l.eachPending(ctx, l.tidyTask), l.scrub(ctx, 0))
}

// eachPending calls fn with every task that may still need packing or indexing.
func (l *Log) eachPending(ctx context.Context, fn func(context.Context, *Task) error) error {
	pending, err := l.db.pending(pendingUpkeep)
	errs := []error{err}
	for _, id := range pending {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		t, err := l.Task(id)
		if err == nil {
			err = t.recordDamage(fn(ctx, t))
			t.Release()
		}
		if !errors.Is(err, ErrDeleted) && !errors.Is(err, ErrDamaged) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (l *Log) tidyTask(ctx context.Context, t *Task) error {
	var packed int64
	if live, err := l.db.one(`SELECT packed FROM summaries WHERE task = ?`, []any{t.ref.n}, &packed); !live {
		return err
	}
	state := t.State()
	finished := state.Cursor.Revision
	if state.Run != nil {
		finished = state.Run.Start.Revision
	}
	if err := l.pack(ctx, t.ref, packed, finished); err != nil {
		return err
	}
	if err := l.index(ctx, t.ref, state, false); err != nil || state.Activity() != projections.Idle {
		return err
	}
	return l.write(false, func(w *writer) (err error) {
		if t.State() != state || t.stored.deleted {
			return nil // It has changed meanwhile, so it stays pending.
		}
		t.forgetRecent()
		// If the commit fails, the next event only marks the task as pending again, which is harmless.
		t.stored.pending, t.stored.unsaved = false, 0
		t.stored.stateSize, err = w.putState(t.ref.n, state)
		if err != nil {
			return err
		}
		return w.exec(`UPDATE summaries SET pending = ?, packed = ? WHERE task = ?`, pendingNothing, finished, t.ref.n)
	})
}

func (t *Task) forgetRecent() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = recent{}
}

// packWeight bounds one batch of packing, and so the size of a packed row.
const packWeight = 1 << 20

// pack stores each stretch of deltas between two revisions in as few rows as it can.
func (l *Log) pack(ctx context.Context, task ref, after, until int64) error {
	for after < until && ctx.Err() == nil {
		// A page holds whole rows unless it reaches until, so a batch never splits a row.
		var events []event.Event
		for size := 0; size < packWeight && after+int64(len(events)) < until; {
			page, err := l.page(task, span{after + int64(len(events)), until, false})
			if len(page) == 0 {
				return err
			}
			size += totalWeight(page)
			events = append(events, page...)
		}
		after += int64(len(events))
		err := writeEach(ctx, l, slices.Collect(stretches(events)), func(w *writer, stretch []event.Event) error {
			return w.join(task.n, stretch)
		})
		if err == nil {
			err = l.write(false, func(w *writer) error { return w.exec(`UPDATE summaries SET packed = ? WHERE task = ?`, after, task.n) })
		}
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
	// There is nothing to do if the stretch is one row already, or if it covers only part of a row.
	bounds := []any{key(task, stretch[0].Revision), key(task, stretch[len(stretch)-1].Revision)}
	var rows, events int
	_, err := w.one(`SELECT count(*), coalesce(sum(count), 0) FROM events WHERE key BETWEEN ? AND ?`, bounds, &rows, &events)
	if err != nil || rows == 1 || events != len(stretch) {
		return err
	}
	if whole, err := w.exists(`SELECT 1 FROM events WHERE key = ?`, bounds[1]); !whole {
		return err
	}
	if err := w.exec(`DELETE FROM events WHERE key BETWEEN ? AND ?`, bounds...); err != nil {
		return err
	}
	return w.putStretch(task, stretch)
}
