package eventlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"taskhost/migrations"
)

// A table with a damaged page can be neither emptied nor dropped. So the
// projections are taken out of the schema, the database is rewritten without
// their pages, and they are created and folded again.

// isProjection selects, in sqlite_schema, everything that can be rebuilt from the events.
const isProjection = `(tbl_name IN ('summaries', 'states', 'timeline') OR tbl_name GLOB 'search_*' OR name = 'events_by_path')`

type repairState struct {
	sync.Mutex              // one repair at a time
	done       atomic.Int64 // how many there have been
	suspect    atomic.Bool  // SQLite has met a damaged page since the last check
	futile     atomic.Bool  // the last check found the damage to be elsewhere
}

// suspectDamage has upkeep check the projections' pages.
func (l *Log) suspectDamage() {
	if !l.repair.futile.Load() {
		l.repair.suspect.Store(true)
		signal(l.untidy)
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
	damaged, err := l.projectionsDamaged(ctx)
	if err != nil {
		return err
	}
	l.repair.futile.Store(!damaged)
	defer l.repair.suspect.Store(false)
	if !damaged {
		return nil
	}
	l.opts.Logger.Warn("rebuilding every projection, because one has a damaged page")
	failures := []error{l.replaceProjections()}
	l.repair.done.Add(1)
	tasks, err := l.Tasks("")
	for _, id := range tasks {
		// This is not cancelled, because a task that is in memory would stay without its timeline.
		if err := l.rebuild(id); !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrDeleted) {
			failures = append(failures, err)
		}
	}
	return errors.Join(append(failures, err)...)
}

func (r *Reader) projectionsDamaged(ctx context.Context) (bool, error) {
	// A connection that has used the search index checks it against a stale cache.
	fresh, err := newReader(r.path)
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
	// A check of this index's table could not tell its damage from that of the events.
	_, err = fresh.db.exists(`SELECT count(*) FROM events INDEXED BY events_by_path WHERE kind = 'file.changed'`)
	return isCorrupt(err), nil
}

func (l *Log) replaceProjections() error {
	l.writing.lock()
	defer l.writing.unlock()
	err := l.w.transact(true, func() error {
		var version int
		if _, err := l.w.one(`PRAGMA schema_version`, nil, &version); err != nil {
			return err
		}
		return l.w.script(fmt.Sprintf(`PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE %s; PRAGMA schema_version = %d`, isProjection, version+1))
	})
	if err := errors.Join(err, l.w.script(`PRAGMA writable_schema = RESET`)); err != nil {
		return err
	}
	return l.w.finishRepair()
}

// finishRepair creates the projections if they are missing, also after a crash
// in mid-repair. Each task gets a summary of no version, which has it folded
// again when it is next opened.
func (w *writer) finishRepair() error {
	if present, err := w.exists(`SELECT 1 FROM sqlite_schema WHERE name = 'summaries'`); present || err != nil {
		return err
	}
	tables, pathIndex, err := projectionSchema()
	if err != nil {
		return err
	}
	// If the log's own pages are damaged too this fails, but the projections are needed all the same.
	vacuumErr := w.script(`PRAGMA temp_store = FILE; VACUUM`)
	if vacuumErr != nil {
		vacuumErr = fmt.Errorf("the pages of the old projections stay in the file: %w", vacuumErr)
	}
	err = w.transact(true, func() error {
		return w.script(tables + `; INSERT INTO summaries (task, version, pending, account, listed, waiting, updated, project, sum, data)
			SELECT n, 0, 1, account, 1, 0, 0, '', 0, '' FROM tasks WHERE status = 0`)
	})
	// This index reads every event, so it must not take the tables down with it.
	err = errors.Join(err, w.script(pathIndex))
	return errors.Join(vacuumErr, err, w.script(`PRAGMA temp_store = MEMORY`))
}

// projectionSchema returns the statements that create the projections, as the migrations leave them.
func projectionSchema() (tables, pathIndex string, err error) {
	pool, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return "", "", err
	}
	defer pool.Close()
	pool.SetMaxOpenConns(1) // Each connection would have a database of its own.
	ctx := context.Background()
	if err := applyMigrations(ctx, pool, migrations.Files); err != nil {
		return "", "", err
	}
	err = pool.QueryRowContext(ctx, `SELECT group_concat(sql, ';' ORDER BY rowid) FILTER (WHERE tbl_name != 'events'),
		max(sql) FILTER (WHERE tbl_name = 'events') FROM sqlite_schema WHERE `+isProjection).Scan(&tables, &pathIndex)
	return tables, pathIndex, err
}
