package eventlog

import (
	"context"
	"database/sql"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// writer is the one connection that changes the database.
type writer struct {
	db
	conn    *sql.Conn
	syncing string
}

// secure_delete is on from the first write: packing moves text, and a later
// deletion cannot find what freed pages still hold.
const writerSettings = syncCheckpoints + `; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 8388608`

// The levels of syncing. Only a durable transaction has its commit synced.
const (
	syncNever       = `PRAGMA synchronous = OFF`
	syncCheckpoints = `PRAGMA synchronous = NORMAL`
	syncCommits     = `PRAGMA synchronous = FULL`
)

// sync sets the level. SQLite refuses the change inside a transaction.
func (w *writer) sync(level string) error {
	if level == w.syncing {
		return nil
	}
	_, err := w.conn.ExecContext(context.Background(), level)
	if err == nil {
		w.syncing = level
	}
	return err
}

// transact runs fn in a transaction. If fn executes only one statement it need not begin one.
func (w *writer) transact(durable, single bool, fn func() error) error {
	level := syncCheckpoints
	if durable {
		level = syncCommits
	}
	err := w.sync(level)
	if err == nil && !single {
		err = w.exec(`BEGIN IMMEDIATE`)
	}
	if err == nil {
		err = fn()
	}
	if err == nil && !single {
		err = w.exec(`COMMIT`)
	}
	if err != nil {
		_ = w.exec(`ROLLBACK`) // most failures have rolled back already
		return fmt.Errorf("%w: %w", ErrStorage, err)
	}
	return nil
}

// longOutput is the size from which a tool's output is stored as a payload.
const longOutput = 4 << 10

// putEvents stores events, a row for each stretch.
func (w *writer) putEvents(task int64, events []event.Event) error {
	for len(events) > 0 {
		n := stretchLength(events)
		first := events[0]
		var data, output any
		if event.DeltaOf(first.Data) != nil {
			data = encodeStretch(events[:n])
		} else {
			stored := first.Data
			if ended, ok := stored.(*event.ToolEnded); ok && len(ended.Output) >= longOutput {
				short, payload := *ended, event.NewPayload([]byte(ended.Output))
				short.Output, stored, output = "", &short, payload.Hash
				if err := w.putPayload(task, *payload); err != nil {
					return err
				}
			}
			text, err := json.Marshal(stored)
			if err != nil {
				return err
			}
			data = string(text)
		}
		err := w.exec(`INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)`,
			key(task, events[n-1].Revision), n, first.Receipt[:], first.Time.UnixMilli(), string(first.Data.Kind()), data, output)
		if err != nil {
			return err
		}
		events = events[n:]
	}
	return nil
}

// putPayload records that a task uses a payload, and stores its bytes if they are given and new.
func (w *writer) putPayload(task int64, p event.Payload) error {
	if p.Data != nil || p.Size == 0 {
		var one int
		stored, err := w.one(`SELECT 1 FROM payloads WHERE hash = ?`, []any{p.Hash}, &one)
		if err == nil && !stored {
			err = w.exec(`INSERT INTO payloads VALUES (?, ?)`, p.Hash, compress(p.Data))
		}
		if err != nil {
			return err
		}
	}
	return w.exec(`INSERT OR IGNORE INTO payload_uses VALUES (?, ?)`, task, p.Hash)
}

func (w *writer) putReceipt(task int64, at event.Cursor) error {
	return w.exec(`INSERT INTO receipts VALUES (?, ?, ?)`, at.Receipt[:], task, at.Revision)
}

// settledRow is a timeline row with the time under which search finds it.
type settledRow struct {
	projections.Row
	time int64
}

// fold applies events to state and returns the rows that they settled.
func fold(state *projections.State, events []event.Event) (rows []settledRow) {
	for _, e := range events {
		state.Apply(e, func(row projections.Row) {
			if row.Open {
				return
			}
			// Streamed text has the time of what ended it, unless that is a delta, whose time depends on merging.
			at := row.Time
			if at.IsZero() && event.DeltaOf(e.Data) == nil {
				at = e.Time
			}
			rows = append(rows, settledRow{row, max(at.UnixMilli(), state.Updated.UnixMilli())})
		})
	}
	return rows
}

func (w *writer) putRows(task int64, rows []settledRow) error {
	for _, row := range rows {
		block, err := compressJSON(row.Row)
		if err == nil {
			err = w.exec(`INSERT OR REPLACE INTO timeline VALUES (?, ?, ?)`, key(task, row.ID), row.time, block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// putSummary also marks the task as pending.
func (w *writer) putSummary(task int64, s projections.Summary) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return w.exec(`INSERT INTO summaries (task, version, pending, account, listed, waiting, updated, project, parent, data, sum)
		VALUES (?1, ?2, 1, (SELECT account FROM tasks WHERE n = ?1), ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE
		SET pending = 1, listed = ?3, waiting = ?4, updated = ?5, project = ?6, parent = ?7, data = ?8, sum = ?9`,
		task, projections.Version, s.Messages > 0, s.State == projections.Waiting, s.Updated.UnixMilli(),
		s.Project, optionalID(s.Parent), string(data), summarySum(task, data))
}

// putState returns the size of what it stored.
func (w *writer) putState(task int64, state *projections.State) (int, error) {
	block, err := compressJSON(state)
	if err != nil {
		return 0, err
	}
	return len(block), w.exec(`INSERT OR REPLACE INTO states VALUES (?, ?)`, task, block)
}

func (w *writer) addTask(id event.ID, account string, status int) (n int64, err error) {
	if err = w.exec(`INSERT INTO tasks (id, account, status) VALUES (?, ?, ?)`, optionalID(id), account, status); err == nil {
		_, err = w.one(`SELECT last_insert_rowid()`, nil, &n)
	}
	return n, err
}
