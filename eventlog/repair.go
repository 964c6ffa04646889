package eventlog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"taskhost/migrations"
)

// A table with a damaged page can be neither emptied nor dropped. So the first
// page of each projection is overwritten with an empty one, the database is
// rewritten without the pages that this cuts off, and every task is folded again.

// These are conditions on sqlite_schema. isSearch selects the tables of the
// search index, and isProjection everything that can be rebuilt from the events.
const (
	isSearch     = `(tbl_name GLOB 'search*' AND tbl_name != 'search_shards')`
	isProjection = `(tbl_name IN ('summaries', 'states', 'timeline', 'search_shards') OR name = 'events_by_path' OR ` + isSearch + `)`
)

// repairMark is the name of an empty payload that exists while the projections are being reset.
const repairMark = "repairing"

type repairState struct {
	sync.Mutex              // one repair at a time
	done       atomic.Int64 // how many there have been
	suspect    atomic.Bool  // SQLite has met a damaged page since the last check
	elsewhere  atomic.Bool  // the last check found that the damage is not in a projection
}

// suspectDamage has upkeep check the projections' pages.
func (l *Log) suspectDamage() {
	if !l.repair.elsewhere.Load() {
		l.repair.suspect.Store(true)
		l.untidy.Ring()
	}
}

func (l *Log) repairIfSuspect(ctx context.Context) error {
	if !l.repair.suspect.Load() {
		return nil
	}
	return l.Repair(ctx)
}

// repairing calls fn, and calls it again if a damaged page of a projection was in its way.
func (l *Log) repairing(ctx context.Context, fn func() error) error {
	before := l.repair.done.Load()
	err := fn()
	if !isCorrupt(err) {
		return err
	}
	if failure := l.repairIfSuspect(ctx); failure != nil || l.repair.done.Load() == before {
		return errors.Join(err, failure)
	}
	return fn()
}

// Repair checks every page of the projections. If one is damaged it rebuilds
// them all, and commits wait while the database is rewritten.
func (l *Log) Repair(ctx context.Context) error {
	l.repair.Lock()
	defer l.repair.Unlock()
	damaged, err := projectionsDamaged(ctx, l.path)
	if err != nil {
		return err
	}
	l.repair.elsewhere.Store(!damaged)
	defer l.repair.suspect.Store(false)
	if !damaged {
		return nil
	}
	l.opts.Logger.Warn("rebuilding every projection, because one has a damaged page")
	if err := l.resetProjections(); err != nil {
		return err
	}
	l.repair.done.Add(1)
	var failures []error
	tasks, err := l.Tasks()
	for _, id := range tasks {
		// This is not cancelled, because a task that is in memory would stay without its timeline.
		if err := l.rebuild(id); !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrDeleted) {
			failures = append(failures, err)
		}
	}
	return errors.Join(append(failures, err)...)
}

func projectionsDamaged(ctx context.Context, path string) (bool, error) {
	// A connection that has used the search index checks it against a stale cache.
	fresh, err := newReader(path)
	if err != nil {
		return false, err
	}
	defer fresh.Close()
	tables, err := column[string](&fresh.db, `SELECT name FROM sqlite_schema WHERE type = 'table' AND `+isProjection)
	if err != nil {
		return false, err
	}
	for _, table := range tables {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		var verdict string
		if _, err := fresh.db.one(fmt.Sprintf(`PRAGMA integrity_check(%q)`, table), nil, &verdict); err != nil || verdict != "ok" {
			return true, nil //nolint:nilerr // A table that cannot be checked is damaged.
		}
	}
	// This index is read instead, because an integrity check would also report damage to the events.
	_, err = fresh.db.exists(`SELECT count(*) FROM events INDEXED BY events_by_path WHERE kind = 'file.changed'`)
	return isCorrupt(err), nil
}

// finishRepair completes a reset that a crash cut short.
func (l *Log) finishRepair() error {
	begun, err := l.w.exists(`SELECT 1 FROM payloads WHERE hash = ?`, repairMark)
	if isCorrupt(err) {
		return nil // The damaged page fails only the tasks that need it.
	} else if !begun {
		return err
	}
	return l.resetProjections()
}

// resetProjections empties the projections. Each task gets a blank summary of
// version 0, so it is folded again when it is next opened.
func (l *Log) resetProjections() error {
	l.writing.lock()
	defer l.writing.unlock()
	w := &l.w
	err := w.transact(true, func() error {
		return errors.Join(w.exec(`INSERT OR IGNORE INTO payloads VALUES (?, x'')`, repairMark), w.emptyProjections())
	})
	// The connection must forget what it has cached of the schema and of those pages.
	if err := errors.Join(err, w.script(`PRAGMA writable_schema = RESET; PRAGMA shrink_memory`)); err != nil {
		return err
	}
	// If the events have a damaged page too these fail, but the projections are needed all the same.
	if err := errors.Join(w.script(`PRAGMA temp_store = FILE; VACUUM`), w.script(`PRAGMA temp_store = MEMORY`)); err != nil {
		l.opts.Logger.Error("the pages of the old projections stay in the file", "error", err)
	}
	if w.script(`REINDEX events_by_path`) != nil {
		err = w.script(`DROP INDEX IF EXISTS events_by_path`) // Queries work without it.
	}
	return errors.Join(err, w.transact(true, func() error {
		return errors.Join(
			w.script(`INSERT INTO summaries (task, version, pending, account, listed, waiting, updated, project, sum, data)
				SELECT n, 0, 1, account, 1, 0, 0, '', 0, '' FROM tasks WHERE status = 0`),
			w.exec(`DELETE FROM payloads WHERE hash = ?`, repairMark),
		)
	}))
}

// emptyProjections takes the search index out of the schema, and gives the other
// projections empty root pages, by the layout in https://sqlite.org/fileformat.html.
func (w *writer) emptyProjections() error {
	var size, version int
	if _, err := w.one(`SELECT * FROM pragma_page_size, pragma_schema_version`, nil, &size, &version); err != nil {
		return err
	}
	for kind, leaf := range map[string]byte{"table": 13, "index": 10} {
		roots, err := column[int](&w.db, `SELECT rootpage FROM sqlite_schema WHERE type = ? AND `+isProjection+` AND NOT `+isSearch, kind)
		page := make([]byte, size)
		page[0] = leaf
		binary.BigEndian.PutUint16(page[5:], uint16(size)) // Its cells begin at its end.
		for _, root := range roots {
			err = errors.Join(err, w.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, root))
		}
		if err != nil {
			return err
		}
	}
	return w.script(fmt.Sprintf(`PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE %s; PRAGMA schema_version = %d`, isSearch, version+1))
}

// migrateDamaged migrates a database in which a damaged page has stopped the migration.
func (l *Log) migrateDamaged(ctx context.Context) error {
	damaged, err := projectionsDamaged(ctx, l.w.files.path)
	if err == nil && damaged {
		err = l.resetProjections()
	}
	if err == nil {
		err = applyMigrations(ctx, l.pool, migrations.Files)
	}
	if !isCorrupt(err) {
		return err
	}
	// The damaged page holds events, so events_by_path cannot be built.
	// An empty index takes its name, and the migration then skips it.
	if err := l.w.script(`DROP TABLE IF EXISTS search; CREATE INDEX IF NOT EXISTS events_by_path ON tasks (n) WHERE 0`); err != nil {
		return err
	}
	return applyMigrations(ctx, l.pool, migrations.Files)
}
