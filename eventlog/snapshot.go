package eventlog

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// maxPageBytes ends a page of rows early.
const maxPageBytes = 8 << 20

// State returns a task as of its last event.
func (r *Reader) State(id event.ID) (*projections.State, error) {
	task, _, err := r.find(id)
	if err != nil {
		return nil, err
	}
	return r.state(task)
}

// state folds the events after the stored state, or all of them if that is missing or unusable.
func (r *Reader) state(task ref) (*projections.State, error) {
	var block []byte
	found, err := r.db.one(`SELECT states.data FROM states JOIN summaries USING (task) WHERE task = ? AND version = ?`,
		[]any{task.n, projections.Version}, &block)
	state := new(projections.State)
	if found && err == nil {
		if err := decompressJSON(block, state); err != nil {
			state = new(projections.State)
		}
	}
	err = r.advance(task, state, maxRevision)
	if err == nil && state.Cursor.Revision == 0 {
		err = damaged(task.id, 1, errors.New("it has no events"))
	}
	return state, err
}

// SnapshotAt returns a task as it stood at a revision, with up to limit of its newest settled rows.
func (r *Reader) SnapshotAt(id event.ID, revision int64, limit int) (projections.Snapshot, error) {
	state := new(projections.State)
	task, _, err := r.find(id)
	if err == nil {
		err = r.advance(task, state, revision)
	}
	if err != nil {
		return projections.Snapshot{}, err
	}
	return r.snapshot(task, state, limit)
}

// advance applies a task's events to its state, up to a revision.
func (r *Reader) advance(task ref, state *projections.State, until int64) error {
	return r.scan(task, span{state.Cursor.Revision, until, true}, func(e event.Event) error {
		state.Apply(e, nil)
		return nil
	})
}

// snapshot leaves out the rows that are open in state, even if they have settled since.
func (r *Reader) snapshot(task ref, state *projections.State, limit int) (projections.Snapshot, error) {
	page, err := r.rows(task, rowRange{before: state.Cursor.Revision + 1, limit: limit, bytes: maxPageBytes, newest: true})
	page.Rows = slices.DeleteFunc(page.Rows, func(row projections.Row) bool {
		return slices.ContainsFunc(state.Open, func(open projections.Row) bool { return open.ID == row.ID })
	})
	return projections.Snapshot{State: *state, Page: page}, err
}

// rowRange selects settled rows whose ids lie strictly between two.
type rowRange struct {
	after, before int64
	limit, bytes  int  // a page ends once it has reached either
	newest        bool // take the newest rows of the range, and not the oldest
}

// rows returns a page of rows, oldest first.
func (r *Reader) rows(task ref, q rowRange) (projections.Page, error) {
	var page projections.Page
	text, err := r.storedRows(task, q)
	if err == nil && json.Unmarshal(text, &page) != nil {
		return projections.Page{}, damagedTimeline(task.id)
	}
	return page, err
}

// storedRows is [Reader.rows] without decoding them.
func (r *Reader) storedRows(task ref, q rowRange) (json.Encoded[projections.Page], error) {
	query := `SELECT data FROM timeline WHERE key > ? AND key < ? ORDER BY key`
	if q.newest {
		query += ` DESC`
	}
	var (
		rows  [][]byte
		size  int
		block sql.RawBytes
	)
	closing := `]}`
	err := r.db.each(query, []any{key(task.n, q.after), key(task.n, q.before)}, []any{&block}, func() error {
		if len(rows) >= q.limit || size >= q.bytes {
			closing = `],"more":true}`
			return errEnough
		}
		text, err := decompress(block)
		if err != nil || !json.Valid(text) {
			return errMalformed
		}
		rows = append(rows, text)
		size += len(text)
		return nil
	})
	if errors.Is(err, errMalformed) {
		return nil, damagedTimeline(task.id)
	}
	if q.newest {
		slices.Reverse(rows)
	}
	return slices.Concat([]byte(`{"rows":[`), bytes.Join(rows, []byte(",")), []byte(closing)), err
}

func damagedTimeline(task event.ID) error {
	return fmt.Errorf("the stored timeline of task %s %w; `taskhost verify --rebuild` repairs it", task, ErrDamaged)
}

func decompressJSON(block []byte, v any) error {
	raw, err := decompress(block)
	if err != nil || json.Unmarshal(raw, v) != nil {
		return errMalformed
	}
	return nil
}
