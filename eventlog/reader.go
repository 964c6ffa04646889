package eventlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/migrations"
)

// Reader reads a log. It is safe for concurrent use, and beside a running host.
type Reader struct {
	path string
	pool *sql.DB
	db   db
}

const readConnections = 4

// OpenReader opens a log that it cannot change. A profile that has none gives
// an error that matches fs.ErrNotExist.
func OpenReader(path string) (*Reader, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	r, err := newReader(path)
	if err != nil {
		return nil, err
	}
	version, err := format(context.Background(), r.pool, path, migrations.Latest)
	if err == nil && version < migrations.Latest {
		err = fmt.Errorf("%s has format %d; `taskhost ls` upgrades it to %d", path, version, migrations.Latest)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func newReader(path string) (*Reader, error) {
	pool, err := openPool(path, "ro")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(readConnections)
	pool.SetMaxIdleConns(readConnections)
	return &Reader{path: path, pool: pool, db: db{on: pool}}, nil
}

// Close releases the database.
func (r *Reader) Close() error { return r.pool.Close() }

// ref identifies a task in the tables and in its events.
type ref struct {
	n  int64
	id event.ID
}

func (r *Reader) find(id event.ID) (task ref, account string, err error) {
	var status int
	found, err := r.db.one(`SELECT n, account, status FROM tasks WHERE id = ?`, []any{id.String()}, &task.n, &account, &status)
	switch {
	case err != nil:
	case !found:
		err = fmt.Errorf("task %s %w", id, ErrNotFound)
	case status != statusLive:
		err = deleted(id)
	}
	task.id = id
	return task, account, err
}

// Resolve returns the account's one task whose id is, starts with or ends with text. Case does not matter.
func (r *Reader) Resolve(account, text string) (event.ID, error) {
	if id, err := event.ParseID(text); err == nil {
		_, owner, err := r.find(id)
		if owner != "" && owner != account {
			err = fmt.Errorf("task %s %w", id, ErrNotFound)
		}
		return id, err
	}
	// A task with no message is not listed, so it must not make a listed one ambiguous.
	var ids []string
	var id string
	var listed, anyListed bool
	err := r.db.each(`SELECT id, coalesce((SELECT listed FROM summaries WHERE task = n), 0) AS listed FROM tasks
		WHERE (substr(id, 1, length(?2)) = ?2 OR substr(id, -length(?2)) = ?2) AND ?2 != '' AND account = ?1 AND status = 0
		ORDER BY listed DESC LIMIT 4`, []any{account, strings.ToUpper(text)}, []any{&id, &listed}, func() error {
		anyListed = anyListed || listed
		if listed == anyListed {
			ids = append(ids, id)
		}
		return nil
	})
	switch {
	case err != nil:
		return event.ID{}, err
	case len(ids) == 0:
		return event.ID{}, fmt.Errorf("task %.40q %w; `taskhost ls` lists them", text, ErrNotFound)
	case len(ids) > 1:
		return event.ID{}, fmt.Errorf("%q %w, such as %s", text, ErrAmbiguous, strings.Join(ids, ", "))
	}
	return event.ParseID(ids[0])
}

// Tasks lists the tasks of all accounts, oldest first.
func (r *Reader) Tasks() ([]event.ID, error) {
	return ids(&r.db, `SELECT id FROM tasks WHERE status = 0 ORDER BY n`)
}

func ids(d *db, query string, args ...any) ([]event.ID, error) {
	texts, err := column[string](d, query, args...)
	var ids []event.ID
	for _, text := range texts {
		// A row whose id is damaged names no task; Verify reports it.
		if id, err := event.ParseID(text); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Admission is what became of a receipt that a client minted.
type Admission struct {
	Task     event.ID // zero if Deleted
	Revision int64
	Deleted  bool
}

// Lookup returns the admission of a receipt within an account, or nil if there was none.
func (r *Reader) Lookup(account string, receipt event.ID) (*Admission, error) {
	var a Admission
	var task sql.NullString
	found, err := r.db.one(`SELECT tasks.id, revision, status != 0 FROM receipts JOIN tasks ON n = task
		WHERE receipts.id = ? AND account = ? ORDER BY task DESC`, []any{receipt[:], account}, &task, &a.Revision, &a.Deleted)
	if !found || err != nil {
		return nil, err
	}
	if !a.Deleted {
		a.Task, err = event.ParseID(task.String)
	}
	return &a, err
}
