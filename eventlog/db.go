package eventlog

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"sync"

	_ "modernc.org/sqlite" // the driver
)

// The values of tasks.status.
const (
	statusLive = iota
	statusStaged
	statusScrubbing
	statusTombstone
)

// A key holds a task's number above its revision.
const (
	revisionBits = 32
	maxRevision  = 1<<revisionBits - 1
)

func key(task, revision int64) int64 { return task<<revisionBits | min(max(revision, 0), maxRevision) }

func openPool(path, mode string) (*sql.DB, error) {
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=" + mode + "&_pragma=busy_timeout(10000)&_pragma=temp_store(memory)",
	}
	return sql.Open("sqlite", uri.String())
}

// db runs statements, each prepared once. They take no context: all are short.
type db struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

func (d *db) prepare(query string) (*sql.Stmt, error) {
	d.mu.Lock()
	stmt := d.prepared[query]
	d.mu.Unlock()
	if stmt != nil {
		return stmt, nil
	}
	stmt, err := d.on.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if first := d.prepared[query]; first != nil {
		return first, stmt.Close()
	}
	if d.prepared == nil {
		d.prepared = map[string]*sql.Stmt{}
	}
	d.prepared[query] = stmt
	return stmt, nil
}

func (d *db) close() error {
	var errs []error
	for _, stmt := range d.prepared {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(errs...)
}

func (d *db) exec(query string, args ...any) error {
	stmt, err := d.prepare(query)
	if err == nil {
		_, err = stmt.ExecContext(context.Background(), args...)
	}
	return err
}

// errEnough ends a query early, without error.
var errEnough = errors.New("enough rows")

// each scans every row into dest and calls fn, which must not wait or query.
func (d *db) each(query string, args, dest []any, fn func() error) error {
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
