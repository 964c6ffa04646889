package eventlog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// writer is the one connection that changes the database.
type writer struct {
	db
	conn      *sql.Conn
	files     *files
	durable   bool // whether commits are synced at present
	shardSize int64
}

const writerSettings = `PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608`

func (w *writer) close() error { return errors.Join(w.db.close(), w.conn.Close()) }

// script runs statements that are not worth keeping prepared.
func (w *writer) script(statements string) error {
	_, err := w.conn.ExecContext(context.Background(), statements)
	return w.noteCorrupt(err)
}

// setDurable chooses whether every commit is synced, or only each checkpoint. SQLite
// refuses the change inside a transaction.
func (w *writer) setDurable(durable bool) error {
	if durable == w.durable {
		return nil
	}
	setting := `PRAGMA synchronous = NORMAL`
	if durable {
		setting = `PRAGMA synchronous = FULL`
	}
	err := w.script(setting)
	if err == nil {
		w.durable = durable
	}
	return err
}

// transact runs fn in a transaction.
func (w *writer) transact(durable bool, fn func() error) error {
	err := w.begin(durable)
	if err == nil {
		err = fn()
	}
	if err == nil {
		err = w.exec(`COMMIT`)
	}
	if err != nil {
		_ = w.exec(`ROLLBACK`) // Most failures have rolled back already.
	}
	return storageError(err)
}

func (w *writer) begin(durable bool) error {
	if err := w.files.check(); err != nil {
		return err
	}
	if err := w.setDurable(durable); err != nil {
		return err
	}
	if err := w.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	if durable {
		w.files.makeRoom()
	}
	return w.files.renewMark(w)
}

// autocommit is for the commit of a lone row of deltas. fn must execute only one statement.
func (w *writer) autocommit(fn func() error) error {
	err := cmp.Or(w.files.err, w.setDurable(false))
	if err == nil {
		err = fn()
	}
	return storageError(err)
}

func storageError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrStorage, err)
}

// longOutput is the size from which a tool's output is stored as a payload.
const longOutput = 4 << 10

// putStretch stores a stretch of deltas, or any other single event, as one row.
func (w *writer) putStretch(task int64, stretch []event.Event) error {
	first, last := stretch[0], stretch[len(stretch)-1]
	var data, output any
	if event.DeltaOf(first.Data) != nil {
		data = encodeStretch(stretch)
	} else {
		stored := first.Data
		if ended, ok := stored.(*event.ToolEnded); ok && len(ended.Output) >= longOutput {
			payload := event.NewPayload([]byte(ended.Output))
			if err := w.putPayload(task, *payload); err != nil {
				return err
			}
			short := *ended
			short.Output = ""
			stored, output = &short, payload.Hash
		}
		text, err := json.Marshal(stored)
		if err != nil {
			return err
		}
		data = string(text)
	}
	return w.exec(`INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)`,
		key(task, last.Revision), len(stretch), first.Receipt[:], first.Time.UnixMilli(), string(first.Data.Kind()), data, output)
}

// putPayload records that a task uses a payload, and stores its bytes if they are given and new.
func (w *writer) putPayload(task int64, p event.Payload) error {
	if p.Data != nil || p.Size == 0 {
		stored, err := w.exists(`SELECT 1 FROM payloads WHERE hash = ?`, p.Hash)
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
			// Streamed text has no time of its own, so it takes that of the event that ended it.
			// A delta's time is not used, because it depends on how deltas were merged.
			at := row.Time
			if at.IsZero() && event.DeltaOf(e.Data) == nil {
				at = e.Time
			}
			rows = append(rows, settledRow{row, max(at.UnixMilli(), state.Updated.UnixMilli())})
		})
	}
	return rows
}

func (w *writer) putRow(task int64, row settledRow) error {
	block, err := compressJSON(row.Row)
	if err != nil {
		return err
	}
	return w.exec(`INSERT OR REPLACE INTO timeline VALUES (?, ?, ?)`, key(task, row.ID), row.time, block)
}

// putSummary also marks the task with [pendingRecovery].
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
	err = w.exec(`INSERT INTO tasks (id, account, status) VALUES (?, ?, ?)`, optionalID(id), account, status)
	if err == nil {
		_, err = w.one(`SELECT last_insert_rowid()`, nil, &n)
	}
	return n, err
}
