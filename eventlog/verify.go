package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// Problem is a fault that [Reader.Verify] found.
type Problem struct {
	Task event.ID `json:"task,omitzero"` // zero if it is the database's
	Text string   `json:"problem"`
	// Repairable says that only projections are wrong, so [Log.Repair] and [Log.Rebuild] mend it.
	Repairable bool `json:"repairable"`
}

// Verified counts what has been checked.
type Verified struct {
	Tasks  int   `json:"tasks"`
	Of     int   `json:"-"`
	Events int64 `json:"events"`
}

// Verify checks the database file, every task's events, receipts and payloads,
// and every projection against a new fold. It reports progress after each task.
func (r *Reader) Verify(ctx context.Context, found func(Problem), progress func(Verified)) (done Verified, err error) {
	// A connection that has used the search index checks it against a stale cache.
	r, err = newReader(r.path)
	if err != nil {
		return done, err
	}
	defer r.Close()
	if err := r.verifyFile(ctx, found); err != nil {
		return done, err
	}
	tasks, err := r.Tasks()
	if err != nil {
		return done, err
	}
	// Each task is checked in one transaction, so that a running host cannot make it look wrong.
	conn, err := r.pool.Conn(ctx)
	if err != nil {
		return done, err
	}
	defer conn.Close()
	onConn := &Reader{db: db{on: conn}}
	defer func() { err = errors.Join(err, onConn.db.close()) }()
	done.Of = len(tasks)
	for _, id := range tasks {
		if err := cmp.Or(ctx.Err(), onConn.db.exec(`BEGIN`)); err != nil {
			return done, err
		}
		a := audit{Reader: onConn}
		if err := a.check(id); err != nil && !errors.Is(err, ErrDeleted) {
			// A damaged page of events is reported as the task's damage, so this one is a projection's.
			found(Problem{Task: id, Text: err.Error(), Repairable: isCorrupt(err)})
		} else if a.stale != "" {
			found(Problem{Task: id, Text: a.stale + " differs from a rebuild", Repairable: true})
		}
		if err := onConn.db.exec(`ROLLBACK`); err != nil {
			return done, err
		}
		done.Tasks, done.Events = done.Tasks+1, done.Events+a.state.Cursor.Revision
		progress(done)
	}
	return done, nil
}

// fileChecks each select a sentence for every fault that they find.
var fileChecks = []string{
	`SELECT 'SQLite: ' || integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'`,
	`SELECT 'task number ' || n || ' has no valid id' FROM tasks WHERE status = 0 AND length(coalesce(id, '')) != 26`,
	`SELECT 'a receipt names revision ' || revision || ' of task ' || tasks.id || ', which is not its event'
		FROM receipts JOIN tasks ON n = task LEFT JOIN events ON key = task << 32 | revision
		WHERE status = 0 AND receipt IS NOT receipts.id LIMIT 100`,
	`SELECT 'payload ' || hash || ' belongs to no task' FROM payloads WHERE hash NOT IN (SELECT hash FROM payload_uses) LIMIT 100`,
	`SELECT 'deleted task number ' || n || ' still has events' FROM tasks
		WHERE status = 3 AND EXISTS (SELECT 1 FROM events WHERE key BETWEEN n << 32 AND (n << 32) + 0xffffffff)`,
}

func (r *Reader) verifyFile(ctx context.Context, found func(Problem)) error {
	repairable := sync.OnceValue(func() bool {
		damaged, _ := projectionsDamaged(ctx, r.path) // If the check fails, no repair is advised.
		return damaged
	})
	for _, check := range fileChecks {
		if err := ctx.Err(); err != nil {
			return err
		}
		faults, err := column[string](&r.db, check)
		if isCorrupt(err) {
			faults, err = append(faults, "SQLite: "+err.Error()), nil
		}
		if err != nil {
			return err
		}
		for _, text := range faults {
			found(Problem{Text: text, Repairable: strings.HasPrefix(text, "SQLite: ") && repairable()})
		}
	}
	return nil
}

// audit is the check of one task.
type audit struct {
	*Reader
	task     ref
	state    projections.State
	indexed  int64
	rows     int
	searched int
	stale    string // the first projection that is wrong
}

func (a *audit) expect(right bool, projection string, args ...any) {
	if !right && a.stale == "" {
		a.stale = fmt.Sprintf(projection, args...)
	}
}

// check returns the first fault in the task's events. A wrong projection is noted in a.stale.
func (a *audit) check(id event.ID) (err error) {
	a.task, _, err = a.find(id)
	if err != nil {
		return err
	}
	var version int
	var summary []byte
	var damage sql.NullString
	if _, err := a.db.one(`SELECT version, indexed, data, damage FROM summaries JOIN tasks ON n = task WHERE task = ?`,
		[]any{a.task.n}, &version, &a.indexed, &summary, &damage); err != nil && !errors.Is(err, errMalformed) {
		return err
	}
	if err := a.checkEvents(); err != nil {
		return err
	}

	stored, err := a.Reader.state(a.task)
	if err != nil {
		return err
	} else if stored.Cursor.Revision > a.state.Cursor.Revision {
		return fmt.Errorf("the events end at revision %d, but the task had reached %d", a.state.Cursor.Revision, stored.Cursor.Revision)
	}
	a.expect(encodesAs(stored, mustEncode(&a.state)), "the stored state")
	a.expect(encodesAs(a.state.Summary(), summary) && !damage.Valid, "the summary")
	searched, err := a.db.indexedRows(a.task.n)
	if err != nil {
		return err
	}
	var rows, listed int
	want := a.state.Summary()
	_, err = a.db.one(`SELECT (SELECT count(*) FROM timeline WHERE key`+ofTask+`),
		(SELECT count(*) FROM summaries JOIN tasks USING (account) WHERE task = ?1 AND n = ?1
			AND (listed, waiting, updated, project, sum) = (?2, ?3, ?4, ?5, ?7) AND (pending = 1 OR NOT ?6))`,
		[]any{a.task.n, want.Messages > 0, want.State == projections.Waiting, want.Updated.UnixMilli(), want.Project,
			want.State != projections.Idle, summarySum(a.task.n, summary)},
		&rows, &listed)
	a.expect(listed == 1, "the task's place in the list")
	a.expect(rows == a.rows, "the number of timeline rows")
	a.expect(len(searched) == a.searched, "the number of rows in the search index")
	if version != 0 && version != projections.Version {
		a.stale = "" // the task is refolded when it is next opened
	}
	return err
}

func (a *audit) checkEvents() error {
	var admitted []event.Cursor
	receipts, payloads := map[event.ID]bool{}, map[string]bool{}
	err := a.scan(a.task, span{0, maxRevision, true}, func(e event.Event) error {
		if event.DeltaOf(e.Data) == nil {
			if receipts[e.Receipt] {
				return fmt.Errorf("receipt %s is used again at revision %d", e.Receipt, e.Revision)
			}
			receipts[e.Receipt] = true
		}
		for _, p := range event.Payloads(e.Data) {
			payloads[p.Hash] = true
		}
		admitted = admissions(admitted, e)
		for _, row := range fold(&a.state, []event.Event{e}) {
			if err := a.checkRow(row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, at := range admitted {
		if found, err := a.db.exists(`SELECT 1 FROM receipts WHERE id = ? AND task = ? AND revision = ?`, at.Receipt[:], a.task.n, at.Revision); !found {
			return errors.Join(fmt.Errorf("the admission at revision %d has no receipt on record", at.Revision), err)
		}
	}
	used, err := column[string](&a.db, `SELECT hash FROM payload_uses WHERE task = ?`, a.task.n)
	for _, hash := range used {
		payloads[hash] = true
	}
	for hash := range payloads {
		if _, err := a.Payload(a.task.id, hash); err != nil {
			return err
		}
	}
	return err
}

func (a *audit) checkRow(row settledRow) error {
	var wanted entry
	if row.ID <= a.indexed {
		wanted = entryOf(row.Row)
	}
	a.rows++
	if wanted.words != "" {
		a.searched++
	}
	sameRow, sameEntry, err := a.db.compareRow(a.task.n, row, wanted)
	a.expect(sameRow, "the timeline row at revision %d", row.ID)
	a.expect(sameEntry, "the search entry at revision %d", row.ID)
	return err
}

func encodesAs(v any, text []byte) bool { return bytes.Equal(mustEncode(v), text) }

// mustEncode is for values that always encode, such as those that were decoded from JSON.
func mustEncode(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}
