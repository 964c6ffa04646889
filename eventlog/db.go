package eventlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	_ "modernc.org/sqlite" // the driver
)

// The values of tasks.status.
const (
	statusLive      = iota
	statusStaged    // a fork or an import is writing it
	statusScrubbing // deleted, and its text has yet to leave the files
	statusTombstone // only its id and receipts remain
	statusDiscarded // like statusScrubbing, but removing its rows is enough
)

// The values of summaries.pending.
const (
	pendingNothing  = iota
	pendingRecovery // it may have open work, so the next owner must load it
	pendingUpkeep   // only packing or indexing is behind
)

// A key has a task's number in its high bits, and a revision in its low ones.
const (
	revisionBits = 32
	maxRevision  = 1<<revisionBits - 1
)

func key(task, revision int64) int64 { return task<<revisionBits | min(max(revision, 0), maxRevision) }

// busyTimeout is how long a statement waits for another program's lock, in milliseconds.
const busyTimeout = 10_000

// openPool turns secure_delete on from the first write. Packing and migrations
// free pages with text, and a later deletion could not find what those still hold.
func openPool(path, mode string) (*sql.DB, error) {
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: fmt.Sprintf("mode=%s&_pragma=busy_timeout(%d)&_pragma=temp_store(memory)&_pragma=secure_delete(on)", mode, busyTimeout),
	}
	return sql.Open("sqlite", uri.String())
}

// db runs statements, each prepared once. They take no context, because all of them are short.
type db struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	// onCorrupt, if set, is called when SQLite finds a damaged page.
	onCorrupt func()

	prepared sync.Map // a *sql.Stmt for each query
}

func (d *db) prepare(query string) (*sql.Stmt, error) {
	if stmt, known := d.prepared.Load(query); known {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := d.on.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	if first, raced := d.prepared.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (d *db) close() (err error) {
	for _, stmt := range d.prepared.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}

// noteCorrupt passes on an error, with advice if it is about a damaged page.
func (d *db) noteCorrupt(err error) error {
	if !isCorrupt(err) || d.onCorrupt == nil {
		return err
	}
	d.onCorrupt()
	return fmt.Errorf("%w; run `taskhost verify --rebuild`", err)
}

func (d *db) exec(query string, args ...any) error {
	_, err := d.change(query, args...)
	return err
}

// change runs a statement and returns how many rows it changed.
func (d *db) change(query string, args ...any) (int64, error) {
	stmt, err := d.prepare(query)
	if err != nil {
		return 0, d.noteCorrupt(err)
	}
	result, err := stmt.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, d.noteCorrupt(err)
	}
	return result.RowsAffected()
}

// errEnough ends a query early, without error.
var errEnough = errors.New("enough rows")

// each scans every row into dest and calls fn, which must not wait or query.
func (d *db) each(query string, args, dest []any, fn func() error) (err error) {
	defer func() { err = d.noteCorrupt(err) }()
	stmt, err := d.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return errors.Join(errMalformed, err)
		}
		if err := fn(); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// one scans the first row into dest and reports whether there was one.
func (d *db) one(query string, args []any, dest ...any) (found bool, err error) {
	err = d.each(query, args, dest, func() error {
		found = true
		return errEnough
	})
	return found, err
}

// exists reports whether a query of one column has a row.
func (d *db) exists(query string, args ...any) (bool, error) { return d.one(query, args, new(any)) }

// unfinished lists the tasks that are staged, being scrubbed or discarded. The
// first condition lets SQLite use the partial index.
func (d *db) unfinished(status int) ([]int64, error) {
	return column[int64](d, `SELECT n FROM tasks WHERE status IN (1, 2, 4) AND status = ?`, status)
}

// column returns the single column of every row.
func column[T any](d *db, query string, args ...any) ([]T, error) {
	var all []T
	var value T
	err := d.each(query, args, []any{&value}, func() error {
		all = append(all, value)
		return nil
	})
	return all, err
}
