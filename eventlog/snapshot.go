package eventlog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/snappy"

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
	err = r.scan(task, span{state.Cursor.Revision, maxRevision, true}, func(e event.Event) error {
		state.Apply(e, nil)
		return nil
	})
	if err == nil && state.Cursor.Revision == 0 {
		err = damaged(task.id, 1, errors.New("it has no events"))
	}
	return state, err
}

// SnapshotAt returns a task as it stood at a revision, with up to limit of its newest settled rows.
func (r *Reader) SnapshotAt(id event.ID, revision int64, limit int) (projections.Snapshot, error) {
	var s projections.Snapshot
	task, _, err := r.find(id)
	if err != nil {
		return s, err
	}
	err = r.scan(task, span{0, revision, true}, func(e event.Event) error {
		s.State.Apply(e, nil)
		return nil
	})
	if err != nil {
		return s, err
	}
	return r.snapshot(task, &s.State, limit)
}

// snapshot may find rows that settled after state was taken, and leaves them out.
func (r *Reader) snapshot(task ref, state *projections.State, limit int) (projections.Snapshot, error) {
	page, err := r.rows(task, 0, state.Cursor.Revision+1, limit, true)
	page.Rows = slices.DeleteFunc(page.Rows, func(row projections.Row) bool {
		return slices.ContainsFunc(state.Open, func(open projections.Row) bool { return open.ID == row.ID })
	})
	return projections.Snapshot{State: *state, Page: page}, err
}

// rows returns settled rows whose ids lie strictly between two: the newest of them, or the oldest.
func (r *Reader) rows(task ref, after, before int64, limit int, newest bool) (page projections.Page, err error) {
	text, err := r.rowsJSON(task, after, before, limit, newest)
	if err == nil && json.Unmarshal(text, &page) != nil {
		err = damagedTimeline(task.id)
	}
	return page, err
}

// rowsJSON is rows as the JSON of the page, which it makes of the rows as they are stored.
func (r *Reader) rowsJSON(task ref, after, before int64, limit int, newest bool) ([]byte, error) {
	query := `SELECT data FROM timeline WHERE key > ? AND key < ? ORDER BY key`
	if newest {
		query += ` DESC`
	}
	var blocks [][]byte
	var block []byte
	end, total := `]}`, 0
	err := r.db.each(query, []any{key(task.n, after), key(task.n, before)}, []any{&block}, func() error {
		if len(blocks) >= limit || total >= maxPageBytes {
			end = `],"more":true}`
			return errEnough
		}
		size, err := decompressedSize(block)
		blocks, total = append(blocks, block), total+size+len(",")
		return err
	})
	if newest {
		slices.Reverse(blocks)
	}
	const start = `{"rows":[`
	text := append(make([]byte, 0, len(start)+total+len(end)), start...)
	for i := 0; i < len(blocks) && err == nil; i++ {
		if i > 0 {
			text = append(text, ',')
		}
		row, failure := snappy.Decode(text[len(text):cap(text)], blocks[i])
		text = text[:len(text)+len(row)]
		if failure != nil || !json.Valid(row) {
			err = errMalformed
		}
	}
	if errors.Is(err, errMalformed) {
		err = damagedTimeline(task.id)
	}
	return append(text, end...), err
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
