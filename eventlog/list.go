package eventlog

import (
	"bytes"
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// Filter selects a page of an account's tasks, most recently active first.
type Filter struct {
	Account      string
	Project      Project
	Parent       event.ID
	Before       time.Time
	Empty        bool // list only the tasks with no message, which are otherwise left out
	WaitingFirst bool
	Limit        int
	After        string // where the previous page ended
}

// Project selects the tasks of a folder, by its path as given and with its
// links resolved. The zero Project selects all.
type Project struct{ Path, Real string }

// ErrBadPage is the error for a [Filter.After] that no page ended with.
var ErrBadPage = errors.New("not a cursor from a previous page")

// listing reads either the waiting tasks or the others, in order from the index. A list merges the two.
const listing = `SELECT waiting, updated, task, sum, data FROM summaries
	WHERE account = ?1 AND listed = ?8 AND waiting = %s AND (?2 IN ('', project) OR ?3 = project) %s`

// position is a task's place in a list. A page continues below it.
type position struct{ waiting, updated, task int64 }

const positionFormat = "%d.%d.%d"

func (p position) String() string { return fmt.Sprintf(positionFormat, p.waiting, p.updated, p.task) }

// query returns the statement that selects the filter's page and what follows it.
func (f Filter) query() (query string, args []any, err error) {
	top := position{waiting: 1, updated: math.MaxInt64}
	if !f.Before.IsZero() {
		top.updated = f.Before.UnixMilli()
	}
	after := top
	if f.After != "" {
		if _, err := fmt.Sscanf(f.After, positionFormat, &after.waiting, &after.updated, &after.task); err != nil || f.After != after.String() {
			return "", nil, fmt.Errorf("%.40q is %w", f.After, ErrBadPage)
		}
	}
	if after.updated >= top.updated {
		after.updated, after.task = top.updated, 0
	}
	others, waiting := after, after
	order := `updated DESC, task DESC`
	if f.WaitingFirst {
		order = `waiting DESC, ` + order
		if after.waiting == 1 {
			others = top // None of them has been listed yet.
		} else {
			waiting = position{updated: math.MinInt64} // All of them have.
		}
	}
	args = []any{f.Account, f.Project.Path, f.Project.Real, others.updated, others.task, waiting.updated, waiting.task, !f.Empty}
	byParent := ""
	if !f.Parent.IsZero() {
		byParent = `AND parent = ?9`
		args = append(args, f.Parent.String())
	}
	return fmt.Sprintf(listing+` UNION ALL `+listing+` ORDER BY %s`,
		`0 AND (updated, task) < (?4, ?5)`, byParent, `1 AND (updated, task) < (?6, ?7)`, byParent, order), args, nil
}

// summarySum is a summary's checksum. It covers the task's number, so another task's summary does not pass.
func summarySum(task int64, data []byte) int64 {
	return int64(crc32.Update(uint32(task), crc32.IEEETable, data))
}

// List returns a page of summaries, and where the next page starts if there is one.
func (r *Reader) List(f Filter) (tasks []projections.Summary, next string, err error) {
	text, next, err := r.ListEncoded(f)
	if err == nil {
		err = json.Unmarshal(text, &tasks)
	}
	return tasks, next, err
}

// ListEncoded is [Reader.List] without decoding the summaries. Their checksums show that they are sound.
func (r *Reader) ListEncoded(f Filter) (text json.Encoded[[]projections.Summary], next string, err error) {
	query, args, err := f.query()
	if err != nil {
		return nil, "", err
	}
	damaged, err := column[int64](&r.db, `SELECT n FROM tasks WHERE damage IS NOT NULL ORDER BY n`)
	if err != nil {
		return nil, "", err
	}
	type fault struct {
		task       int64
		start, end int // of its summary in text
	}
	var faults []fault
	var at, last position
	var sum int64
	var data sql.RawBytes
	const usualSize = 400 // of one summary
	text, count := append(make([]byte, 0, usualSize*min(f.Limit, 1000)), '['), 0
	err = r.db.each(query, args, []any{&at.waiting, &at.updated, &at.task, &sum, &data}, func() error {
		if count == f.Limit {
			next = last.String()
			return errEnough
		}
		if _, marked := slices.BinarySearch(damaged, at.task); marked || sum != summarySum(at.task, data) {
			faults = append(faults, fault{at.task, len(text), len(text) + len(data)})
		}
		text = append(append(text, data...), ',')
		last, count = at, count+1
		return nil
	})
	for _, bad := range slices.Backward(faults) {
		var id, damage sql.NullString
		_, lookupErr := r.db.one(`SELECT id, damage FROM tasks WHERE n = ?`, []any{bad.task}, &id, &damage)
		err = cmp.Or(err, lookupErr)
		corrected := decodeSummary(id.String, damage.String, text[bad.start:bad.end])
		text = slices.Replace(text, bad.start, bad.end, mustEncode(corrected)...)
	}
	return append(bytes.TrimSuffix(text, []byte(",")), ']'), next, err
}

// decodeSummary reads a stored summary. If that is unreadable, the result says that the task is damaged.
func decodeSummary(id, damage string, data []byte) projections.Summary {
	var s projections.Summary
	if json.Unmarshal(data, &s) != nil || s.Task.String() != id {
		s = projections.Summary{State: projections.Idle}
		s.Task, _ = event.ParseID(id) // a task whose id is damaged too is listed under the zero id
		damage = "its summary is unreadable; `taskhost verify --rebuild` repairs it"
	}
	s.Damage = damage
	return s
}

func optionalID(id event.ID) any {
	if id.IsZero() {
		return nil
	}
	return id.String()
}
