package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"taskhost/eventlog/event"
)

// Delete turns a task into a tombstone, damaged or not. Its receipts remain.
// Its content leaves the files with [Log.Scrub], or else in the background.
func (l *Log) Delete(id event.ID) error {
	task, _, err := l.find(id)
	if err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	err = l.w.transact(true, false, func() error {
		if err := l.w.exec(`DELETE FROM summaries WHERE task = ?`, task.n); err != nil {
			return err
		}
		return l.w.exec(`UPDATE tasks SET status = 2, damage = NULL WHERE n = ?`, task.n)
	})
	if err != nil {
		return err
	}
	l.mu.Lock()
	t := l.loaded[id]
	delete(l.loaded, id)
	l.mu.Unlock()
	if t != nil {
		t.stored.deleted = true
		t.mu.Lock()
		t.gone, t.recent = true, nil
		t.wake()
		t.mu.Unlock()
	}
	signal(l.untidy)
	return nil
}

// discard gives up a staged task.
func (l *Log) discard(n int64) {
	err := l.write(false, func(w *writer) error { return w.exec(`UPDATE tasks SET status = 2 WHERE n = ?`, n) })
	if err != nil {
		l.opts.Logger.Warn("a staged task stays until the next start", "error", err)
	}
	signal(l.untidy)
}

// Scrub removes what deleted tasks held from every file of the database, the
// search index and the WAL included, and gives the space back.
func (l *Log) Scrub(ctx context.Context) error {
	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	tasks, err := column[int64](&l.db, `SELECT n FROM tasks WHERE status IN (1, 2) AND status = 2`)
	if err != nil || len(tasks) == 0 {
		return err
	}
	for _, n := range tasks {
		for _, step := range erasures {
			if err := l.repeat(ctx, step, n); err != nil {
				return err
			}
		}
	}
	// Deleting from the index only hides entries. Merging all its segments drops them.
	if err := l.repeat(ctx, `INSERT INTO search (search, rank) VALUES ('merge', -500)`); err != nil {
		return err
	}
	// Shrinking moves whole pages, so it comes before wiping them.
	for _, step := range []func(context.Context) error{l.shrink, l.wipe, l.emptyWAL} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return l.write(false, func(w *writer) error {
		for _, n := range tasks {
			if err := w.exec(`UPDATE tasks SET status = 3 WHERE n = ?`, n); err != nil {
				return err
			}
		}
		return nil
	})
}

// ofTask bounds a key to the task numbered ?1.
const ofTask = ` BETWEEN ?1 << 32 AND (?1 << 32) + 0xffffffff`

// Each of these statements removes a part of a task's projections, or of the
// rest of it, and is repeated until it finds nothing.
var (
	projectionErasures = []string{
		`DELETE FROM search WHERE rowid IN (SELECT rowid FROM search WHERE rowid` + ofTask + ` LIMIT 1000)`,
		`DELETE FROM timeline WHERE key IN (SELECT key FROM timeline WHERE key` + ofTask + ` LIMIT 1000)`,
		`DELETE FROM states WHERE task = ?1`,
		`DELETE FROM summaries WHERE task = ?1`,
	}
	erasures = append([]string{
		`DELETE FROM events WHERE key IN (SELECT key FROM events WHERE key` + ofTask + ` LIMIT 1000)`,
		`DELETE FROM payloads WHERE hash IN (SELECT hash FROM payload_uses own JOIN payloads USING (hash) WHERE task = ?1
			AND NOT EXISTS (SELECT 1 FROM payload_uses WHERE hash = own.hash AND task != ?1) LIMIT 100)`,
		`DELETE FROM payload_uses WHERE task = ?1`,
	}, projectionErasures...)
)

// changes runs a statement and returns how many rows it changed, those that FTS5 keeps included.
func (w *writer) changes(statement string, args ...any) (int64, error) {
	var before, after int64
	_, err := w.one(`SELECT total_changes()`, nil, &before)
	if err == nil {
		err = w.exec(statement, args...)
	}
	if err == nil {
		_, err = w.one(`SELECT total_changes()`, nil, &after)
	}
	return after - before, err
}

// repeat runs a statement, in a transaction each time, until it has no more to
// do. That is when it changes fewer than two rows: an FTS5 command counts as one.
func (l *Log) repeat(ctx context.Context, statement string, args ...any) error {
	for changed := int64(2); changed >= 2; {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := l.write(false, func(w *writer) (err error) {
			changed, err = w.changes(statement, args...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// shrink returns free pages to the file system.
func (l *Log) shrink(ctx context.Context) error {
	for free := 1; free > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := l.write(false, func(w *writer) error {
			if err := w.exec(`PRAGMA incremental_vacuum(2000)`); err != nil {
				return err
			}
			_, err := w.one(`SELECT freelist_count * (auto_vacuum = 2) FROM pragma_freelist_count, pragma_auto_vacuum`, nil, &free)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// How long readers have to let go of the WAL, and how often it is tried meanwhile.
const readersLimit, readersRetry = 10 * time.Second, 20 * time.Millisecond

// emptyWAL drops the old copies of pages. It waits for readers without the writer, so that runs go on.
func (l *Log) emptyWAL(ctx context.Context) error {
	for deadline := time.Now().Add(readersLimit); time.Now().Before(deadline); {
		if busy, err := l.checkpoint(); err != nil {
			return fmt.Errorf("%w: %w", ErrStorage, err)
		} else if !busy {
			return nil
		}
		select {
		case <-time.After(readersRetry):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.New("another program is reading the database, so deleted text stays in its WAL until that ends")
}

// checkpoint empties the WAL, or reports at once that a reader is in the way.
func (l *Log) checkpoint() (busy bool, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	var timeout, frames, copied int
	ctx, conn := context.Background(), l.w.conn
	if err := conn.QueryRowContext(ctx, `PRAGMA busy_timeout`).Scan(&timeout); err != nil {
		return false, err
	}
	if _, err = conn.ExecContext(ctx, `PRAGMA busy_timeout = 0`); err == nil {
		_, err = l.w.one(`PRAGMA wal_checkpoint(TRUNCATE)`, nil, &busy, &frames, &copied)
	}
	_, restoring := conn.ExecContext(ctx, fmt.Sprint(`PRAGMA busy_timeout = `, timeout))
	return busy, errors.Join(err, restoring)
}
