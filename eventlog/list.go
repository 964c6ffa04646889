package eventlog

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-json-experiment/json"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Filter selects a page of an account's tasks, most recently active first.
// Tasks with no message are never listed.
type Filter struct {
	Account      string
	Project      Project
	Parent       event.ID
	Before       time.Time
	WaitingFirst bool
	Limit        int
	After        string // where the previous page ended
}

// Project selects the tasks of a folder, by its path as given and with its
// links resolved. The zero Project selects all.
type Project struct{ Path, Real string }

// ErrBadPage is the error for a [Filter.After] that no page ended with.
var ErrBadPage = errors.New("not a cursor from a previous page")

// listing merges the waiting tasks with the others, each read from the index in order.
const listing = `SELECT ?1 * waiting AS rank, updated, task, id, damage, data FROM summaries JOIN tasks ON n = task
	WHERE listed AND waiting = %[1]d AND updated <= iif(?1 * %[1]d < ?2, ?9, ?3) AND (?1 * %[1]d, updated, task) < (?2, ?3, ?4)
	AND updated < ?9 AND account = ?5 AND (?6 IN ('', project) OR ?10 = project) AND (?7 IS NULL OR parent = ?7)
	ORDER BY updated DESC, task DESC LIMIT ?8`

// List returns a page of summaries, and where the next page starts if there is one.
func (r *Reader) List(f Filter) (tasks []projections.Summary, next string, err error) {
	var rank, updated, n int64 = 1, math.MaxInt64, 0
	const position = "%d.%d.%d"
	if f.After != "" {
		if _, err := fmt.Sscanf(f.After, position, &rank, &updated, &n); err != nil || f.After != fmt.Sprintf(position, rank, updated, n) {
			return nil, "", fmt.Errorf("%.40q is %w", f.After, ErrBadPage)
		}
	}
	before := int64(math.MaxInt64)
	if !f.Before.IsZero() {
		before = f.Before.UnixMilli()
	}
	query := fmt.Sprintf(`SELECT * FROM (`+listing+`) UNION ALL SELECT * FROM (`, 1) + fmt.Sprintf(listing, 0) +
		`) ORDER BY rank DESC, updated DESC, task DESC`
	args := []any{f.WaitingFirst, rank, updated, n, f.Account, f.Project.Path, optionalID(f.Parent), f.Limit + 1, before, f.Project.Real}
	tasks = []projections.Summary{}
	var id string
	var damage sql.NullString
	var data sql.RawBytes
	last := ""
	err = r.db.each(query, args, []any{&rank, &updated, &n, &id, &damage, &data}, func() error {
		if len(tasks) == f.Limit {
			next = last
			return errEnough
		}
		tasks = append(tasks, decodeSummary(id, damage.String, data))
		if len(tasks) == f.Limit {
			last = fmt.Sprintf(position, rank, updated, n)
		}
		return nil
	})
	return tasks, next, err
}

// decodeSummary lists a task whose summary is unreadable as damaged.
func decodeSummary(id, damage string, data []byte) projections.Summary {
	var s projections.Summary
	if json.Unmarshal(data, &s) != nil {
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

// Relatives lists the tasks that may share text with one: its origin, forks, parent and children.
func (r *Reader) Relatives(id event.ID) ([]event.ID, error) {
	return ids(&r.db, `SELECT id FROM tasks JOIN summaries ON task = n, (
			SELECT account AS own_account, parent AS own_parent, origin AS own_origin FROM tasks JOIN summaries ON task = n WHERE id = ?1
		) WHERE status = 0 AND account = own_account AND id != ?1
		AND (?1 IN (parent, origin) OR id IN (own_parent, own_origin) OR origin = own_origin)`, id.String())
}
