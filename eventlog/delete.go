package eventlog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/wake"
)

// Delete turns a task into a tombstone, damaged or not. Its receipts remain.
// Its content stays in the files until [Log.Scrub] is called, or upkeep does the same.
func (l *Log) Delete(id event.ID) error {
	task, _, err := l.find(id)
	if err != nil {
		return err
	}
	return l.repairing(context.Background(), func() error { return l.markDeleted(task) })
}

func (l *Log) markDeleted(task ref) error {
	l.writing.lock()
	defer l.writing.unlock()
	status := statusScrubbing
	if l.neverHadText(task) {
		status = statusDiscarded
	}
	err := l.w.transact(true, func() error {
		if err := l.w.exec(`DELETE FROM summaries WHERE task = ?`, task.n); err != nil {
			return err
		}
		return l.w.exec(`UPDATE tasks SET status = ?, damage = NULL WHERE n = ?`, status, task.n)
	})
	if err != nil {
		return err
	}
	l.mu.Lock()
	t := l.loaded[task.id]
	delete(l.loaded, task.id)
	l.mu.Unlock()
	if t != nil {
		t.stored.deleted = true
		t.setGone()
	}
	l.untidy.Ring()
	return nil
}

// neverHadText reports whether a task is known to have no title, message or
// row, like one whose session failed to start.
func (l *Log) neverHadText(task ref) bool {
	empty, _ := l.w.exists(`SELECT 1 FROM summaries WHERE task = ?1 AND NOT listed AND data ->> 'title' = ''
		AND NOT EXISTS (SELECT 1 FROM timeline WHERE key`+ofTask+`)`, task.n)
	return empty
}

// discard has upkeep erase a staged task that will not be finished.
func (l *Log) discard(n int64) {
	err := l.write(false, func(w *writer) error { return w.exec(`UPDATE tasks SET status = ? WHERE n = ?`, statusDiscarded, n) })
	if err != nil {
		l.opts.Logger.Warn("a staged task stays until the next start", "error", err)
	}
	l.untidy.Ring()
}

// A scrub waits up to readersLimit for another program to stop reading, and tries again every readersRetry.
const (
	readersLimit = 10 * time.Second
	readersRetry = 20 * time.Millisecond
)

var errBeingRead = errors.New("another program is reading the database, so deleted text stays in its files until that ends")

// Scrub removes what deleted tasks held from every file of the database, the
// search index and the WAL included, and gives the space back.
func (l *Log) Scrub(ctx context.Context) error { return l.scrub(ctx, readersLimit) }

// scrub is [Log.Scrub] with a given time to wait for other readers.
func (l *Log) scrub(ctx context.Context, wait time.Duration) error {
	l.scrubbing.Lock()
	defer l.scrubbing.Unlock()
	// While a reader is in the way, erased pages would pile up in the WAL, and one
	// commit would later have to copy them all. So the reader is waited for first.
	due, _ := l.db.unfinished(statusScrubbing) // An error comes again below.
	if len(due) > 0 && wait > 0 && errors.Is(l.emptyWAL(ctx, wait), errBeingRead) {
		wait = 0
	}
	return l.repairing(ctx, func() error {
		discarded, discardErr := l.eraseAll(ctx, statusDiscarded)
		discardErr = errors.Join(discardErr, l.markScrubbed(ctx, discarded))
		deleted, deleteErr := l.eraseAll(ctx, statusScrubbing)
		if len(deleted) > 0 {
			if err := l.wipe(ctx, wait); err != nil {
				return err
			}
		}
		return errors.Join(discardErr, deleteErr, l.markScrubbed(ctx, deleted))
	})
}

// markScrubbed marks erased tasks as tombstones that need no more work.
func (l *Log) markScrubbed(ctx context.Context, tasks []int64) error {
	return writeEach(ctx, l, tasks, func(w *writer, n int64) error {
		return w.exec(`UPDATE tasks SET status = ? WHERE n = ?`, statusTombstone, n)
	})
}

// eraseAll removes the rows of every task with a status, and returns the tasks
// that it finished. One whose pages are damaged does not hold up the others.
func (l *Log) eraseAll(ctx context.Context, status int) (erased []int64, err error) {
	tasks, err := l.db.unfinished(status)
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	byShard := map[shard][]int64{}
	for _, n := range tasks {
		if s, indexed, err := l.db.shardOf(n); err != nil {
			return nil, err
		} else if indexed {
			byShard[s] = append(byShard[s], n)
		}
	}
	for s, inShard := range byShard {
		if err := l.unindex(ctx, s, inShard); err != nil {
			return nil, err
		}
	}
	var failures []error
	for _, n := range tasks {
		switch err := l.erase(ctx, n); {
		case isCorrupt(err):
			failures = append(failures, err)
		case err != nil:
			return nil, err
		default:
			erased = append(erased, n)
		}
	}
	if err := l.shrink(ctx); err != nil {
		return nil, err
	}
	return erased, errors.Join(failures...)
}

// ofTask bounds a key to the task numbered ?1.
const ofTask = ` BETWEEN ?1 << 32 AND (?1 << 32) + 0xffffffff`

// Each of these statements removes a few of a task's rows, and is repeated until it finds none.
var erasures = []string{
	`DELETE FROM summaries WHERE task = ?1`,
	`DELETE FROM states WHERE task = ?1`,
	`DELETE FROM timeline WHERE key IN (SELECT key FROM timeline WHERE key` + ofTask + ` LIMIT 32)`,
	`DELETE FROM events WHERE key IN (SELECT key FROM events WHERE key` + ofTask + ` LIMIT 32)`,
}

func (l *Log) erase(ctx context.Context, task int64) error {
	hashes, err := column[string](&l.db, `SELECT hash FROM payload_uses WHERE task = ?`, task)
	if err != nil {
		return err
	}
	if err := writeEach(ctx, l, hashes, func(w *writer, hash string) error { return w.dropPayload(task, hash) }); err != nil {
		return err
	}
	left := erasures
	return l.writeInSteps(ctx, func(w *writer) (bool, error) {
		removed, err := w.change(left[0], task)
		if removed == 0 {
			left = left[1:]
		}
		return len(left) > 0, err
	})
}

// dropPayload ends a task's use of a payload, and removes the payload if that was its last.
func (w *writer) dropPayload(task int64, hash string) error {
	if err := w.exec(`DELETE FROM payload_uses WHERE task = ? AND hash = ?`, task, hash); err != nil {
		return err
	}
	return w.exec(`DELETE FROM payloads WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM payload_uses WHERE hash = ?1)`, hash)
}

// shrink returns free pages to the file system.
func (l *Log) shrink(ctx context.Context) error {
	return l.writeInSteps(ctx, func(w *writer) (bool, error) {
		// The statement frees one page for each row that is read from it.
		freed := 0
		err := w.each(`PRAGMA incremental_vacuum(64)`, nil, nil, func() error {
			freed++
			return nil
		})
		return freed > 0, err
	})
}

// emptyWAL drops the old copies of pages. It does not hold the write lock while it waits for readers, so runs go on.
func (l *Log) emptyWAL(ctx context.Context, wait time.Duration) error {
	deadline := time.Now().Add(wait)
	for {
		busy, err := l.checkpoint()
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", ErrStorage, err)
		case !busy:
			return nil
		case !time.Now().Before(deadline):
			return errBeingRead
		}
		if err := wake.Sleep(ctx, readersRetry); err != nil {
			return err
		}
	}
}

// checkpointWait is how long a checkpoint waits for readers, in milliseconds. The log's own reads take less.
const checkpointWait = 10

// checkpoint empties the WAL, or reports that a reader is in the way.
func (l *Log) checkpoint() (busy bool, err error) {
	l.writing.lock()
	defer l.writing.unlock()
	if err := l.w.setBusyTimeout(checkpointWait); err != nil {
		return false, err
	}
	var frames, copied int
	_, err = l.w.one(`PRAGMA wal_checkpoint(TRUNCATE)`, nil, &busy, &frames, &copied)
	return busy, errors.Join(err, l.w.setBusyTimeout(busyTimeout))
}

func (w *writer) setBusyTimeout(milliseconds int) error {
	return w.script(fmt.Sprint(`PRAGMA busy_timeout = `, milliseconds))
}
