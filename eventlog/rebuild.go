package eventlog

import (
	"context"
	"errors"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Rebuild folds a task's events again, and replaces its stored projections with the result.
func (l *Log) Rebuild(id event.ID) error {
	return l.repairing(context.Background(), func() error { return l.rebuild(id) })
}

func (l *Log) rebuild(id event.ID) error {
	t := l.hold(id)
	defer t.Release()
	t.load.Do(func() { t.loadErr = t.read() })
	if t.loadErr != nil && !errors.Is(t.loadErr, ErrDamaged) {
		return t.loadErr
	}
	return t.recordDamage(l.refold(t))
}

// refolding replaces a task's projections in place, a few rows at a time. The
// task can be read, searched and appended to throughout.
type refolding struct {
	task    *Task
	state   projections.State
	rows    []settledRow // not stored yet
	entries []entry      // of rows
	size    int          // of entries
	settled map[int64]bool
}

func (l *Log) refold(t *Task) error {
	t.refolding.Lock()
	defer t.refolding.Unlock()
	r := &refolding{task: t, settled: map[int64]bool{}}
	err := r.foldRest(func() error { return l.write(false, r.store) })
	if err == nil && r.state.Cursor.Revision == 0 {
		err = damaged(t.ID(), 1, errors.New("it has no events"))
	}
	if err == nil {
		err = r.finish()
	}
	if t.isGone() {
		return deleted(t.ID())
	} else if d, ok := errors.AsType[*damage](err); ok {
		return d
	}
	return err
}

// foldRest folds the events that it has not seen yet, and calls store after each batch of rows.
func (r *refolding) foldRest(store func() error) error {
	err := r.task.log.scan(r.task.ref, span{r.state.Cursor.Revision, maxRevision, true}, func(e event.Event) error {
		for _, row := range fold(&r.state, []event.Event{e}) {
			entry := entryOf(row.Row)
			r.rows, r.entries = append(r.rows, row), append(r.entries, entry)
			r.size += len(entry.words)
			r.settled[row.ID] = true
		}
		if len(r.rows) < indexRows && r.size < indexBytes {
			return nil
		}
		return store()
	})
	if err != nil {
		return err
	}
	return store()
}

// store compares the gathered rows and their search entries with the stored ones, and replaces those that differ.
func (r *refolding) store(w *writer) error {
	n, rows, entries := r.task.ref.n, r.rows, r.entries
	r.rows, r.entries, r.size = nil, nil, 0
	if r.task.stored.deleted {
		return deleted(r.task.ID())
	}
	var indexed int64
	if _, err := w.one(`SELECT CAST(indexed AS INTEGER) FROM summaries WHERE task = ?`, []any{n}, &indexed); err != nil {
		return err
	}
	for i, row := range rows {
		wanted := entries[i]
		if row.ID > indexed {
			wanted.words = ""
		}
		sameRow, sameEntry, err := w.compareRow(n, row, wanted)
		if err == nil && (!sameRow || !sameEntry) {
			err = w.replaceRow(n, row, wanted)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compareRow reports whether a row and its search entry are stored as given.
// The index keeps no text, so of an entry only the number of words can be compared.
func (d *db) compareRow(task int64, row settledRow, e entry) (sameRow, sameEntry bool, err error) {
	var block, size []byte
	var ms int64
	_, err = d.one(`SELECT time, data FROM timeline WHERE key = ?`, []any{key(task, row.ID)}, &ms, &block)
	if err != nil && !errors.Is(err, errMalformed) {
		return false, false, err
	}
	text, _ := decompress(block) // A row that does not decompress counts as different.
	s, sharded, err := d.shardOf(task)
	if sharded {
		_, err = d.one(`SELECT sz FROM `+s.table()+`_docsize WHERE id = ?`, []any{key(task, row.ID)}, &size)
	}
	words := 0
	for _, b := range size { // SQLite's varint, most significant first
		words = words<<7 | int(b&0x7f)
	}
	return ms == row.time && encodesAs(row.Row, text), words == strings.Count(e.words, " "), err
}

func (w *writer) replaceRow(task int64, row settledRow, e entry) error {
	if err := errors.Join(w.putRow(task, row), w.removeEntry(task, row.ID)); err != nil || e.words == "" {
		return err
	}
	return w.addEntries(task, []entry{e})
}

// finish folds the last few events and stores the result. It holds the writer, so that no new event is missed.
func (r *refolding) finish() error {
	t, l := r.task, r.task.log
	timeline, err := column[int64](&l.db, `SELECT key & 0xffffffff FROM timeline WHERE key`+ofTask, t.ref.n)
	if err != nil {
		return err
	}
	indexed, err := l.db.indexedRows(t.ref.n)
	if err != nil {
		return err
	}
	l.writing.lock()
	defer l.writing.unlock()
	w := &l.w
	err = w.transact(false, func() error {
		if err := r.foldRest(func() error { return r.store(w) }); err != nil {
			return err
		}
		return errors.Join(r.dropStrays(w, append(timeline, indexed...)), r.storeSummary(w))
	})
	if err != nil {
		return err
	}
	t.stored = stored{}
	t.forgetRecent()
	t.state.Store(&r.state)
	l.untidy.Ring()
	return nil
}

// dropStrays is given the stored rows, and removes those that the fold did not produce.
func (r *refolding) dropStrays(w *writer, rows []int64) error {
	n := r.task.ref.n
	for _, row := range rows {
		if r.settled[row] {
			continue
		}
		if err := errors.Join(w.removeEntry(n, row), w.exec(`DELETE FROM timeline WHERE key = ?`, key(n, row))); err != nil {
			return err
		}
	}
	return nil
}

func (r *refolding) storeSummary(w *writer) error {
	n, pending := r.task.ref.n, pendingRecovery
	if r.state.Activity() == projections.Idle {
		pending = pendingUpkeep
	}
	_, err := w.putState(n, &r.state)
	return errors.Join(err,
		w.putSummary(n, r.state.Summary()),
		w.exec(`UPDATE summaries SET version = ?, pending = ?, account = ?, indexed = min(CAST(indexed AS INTEGER), ?) WHERE task = ?`,
			projections.Version, pending, r.task.account, firstUnsettled(&r.state)-1, n),
		w.exec(`UPDATE tasks SET damage = NULL WHERE n = ?`, n),
	)
}
