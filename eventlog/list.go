package eventlog

import (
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
	Empty        bool // the tasks with no message, which are otherwise left out
	WaitingFirst bool
	Limit        int
	After        string // where the previous page ended
}

// Project selects the tasks of a folder, by its path as given and with its
// links resolved. The zero Project selects all.
type Project struct{ Path, Real string }

// ErrBadPage is the error for a [Filter.After] that no page ended with.
var ErrBadPage = errors.New("not a cursor from a previous page")

// listing merges the waiting tasks with the others, each read in order from the index.
const listing = `SELECT waiting, updated, task, sum, data FROM summaries
	WHERE account = ?1 AND listed = ?8 AND waiting = %s AND (?2 IN ('', project) OR ?3 = project) %s`

// summarySum tells a summary that was damaged, or is another task's, from a sound one.
func summarySum(task int64, data []byte) int64 {
	return int64(crc32.Update(uint32(task), crc32.IEEETable, data))
}

// List returns a page of summaries, and where the next page starts if there is one.
func (r *Reader) List(f Filter) (tasks []projections.Summary, next string, err error) {
	const position = "%d.%d.%d"
	var waiting, updated, n int64 = 1, math.MaxInt64, 0
	if f.After != "" {
		if _, err := fmt.Sscanf(f.After, position, &waiting, &updated, &n); err != nil || f.After != fmt.Sprintf(position, waiting, updated, n) {
			return nil, "", fmt.Errorf("%.40q is %w", f.After, ErrBadPage)
		}
	}
	// Each half continues from a time and a task.
	top := [2]int64{math.MaxInt64, 0}
	if !f.Before.IsZero() {
		top[0] = f.Before.UnixMilli()
	}
	if updated >= top[0] {
		updated, n = top[0], 0
	}
	from, order := [2][2]int64{{updated, n}, {updated, n}}, `updated DESC, task DESC`
	if f.WaitingFirst {
		order = `waiting DESC, ` + order
		if waiting == 1 {
			from[0] = top
		} else {
			from[1] = [2]int64{math.MinInt64, 0}
		}
	}
	filter, args := "", []any{f.Account, f.Project.Path, f.Project.Real, from[0][0], from[0][1], from[1][0], from[1][1], !f.Empty}
	if !f.Parent.IsZero() {
		filter, args = `AND parent = ?9`, append(args, f.Parent.String())
	}
	query := fmt.Sprintf(listing+` UNION ALL `+listing+` ORDER BY %s`,
		`0 AND (updated, task) < (?4, ?5)`, filter, `1 AND (updated, task) < (?6, ?7)`, filter, order)

	var sum int64
	var data sql.RawBytes
	var numbers []int64
	unreadable := map[int64]bool{}
	tasks = make([]projections.Summary, 0, min(f.Limit, 1000))
	last := ""
	err = r.db.each(query, args, []any{&waiting, &updated, &n, &sum, &data}, func() error {
		if len(tasks) == f.Limit {
			next = last
			return errEnough
		}
		tasks, numbers = append(tasks, projections.Summary{}), append(numbers, n)
		if sum != summarySum(n, data) || json.Unmarshal(data, &tasks[len(tasks)-1]) != nil {
			unreadable[n] = true
		}
		if len(tasks) == f.Limit {
			last = fmt.Sprintf(position, waiting, updated, n)
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return tasks, next, r.markDamaged(tasks, numbers, unreadable)
}

// markDamaged corrects the lines of a list whose tasks are damaged, or whose summaries are unreadable.
func (r *Reader) markDamaged(tasks []projections.Summary, numbers []int64, unreadable map[int64]bool) error {
	damaged, err := column[int64](&r.db, `SELECT n FROM tasks WHERE damage IS NOT NULL ORDER BY n`)
	if err != nil {
		return err
	}
	for i, n := range numbers {
		if _, marked := slices.BinarySearch(damaged, n); !marked && !unreadable[n] {
			continue
		}
		var id, damage sql.NullString
		var data []byte
		_, err := r.db.one(`SELECT id, damage, data FROM tasks LEFT JOIN summaries ON task = n WHERE n = ?`, []any{n}, &id, &damage, &data)
		if err != nil {
			return err
		}
		tasks[i] = decodeSummary(id.String, damage.String, data)
	}
	return nil
}

// decodeSummary lists a task whose summary is unreadable as damaged.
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
