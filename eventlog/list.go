package eventlog

import (
	"bytes"
	"database/sql"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/oklog/ulid/v2"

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

// listing merges the waiting tasks with the others, each read in order from the index.
// The fourth column is null unless the task is damaged, or its summary is not its own.
const listing = `SELECT waiting, updated, task, iif(damage IS NULL AND substr(data, 10, 26) = id, NULL, id || coalesce(damage, '')), data
	FROM summaries JOIN tasks ON n = task WHERE listed AND waiting = %s AND account = ?1 AND (?2 IN ('', project) OR ?3 = project) %s`

// List returns a page of summaries, and where the next page starts if there is one.
func (r *Reader) List(f Filter) (tasks []projections.Summary, next string, err error) {
	array, next, err := r.ListJSON(nil, f)
	if err == nil {
		err = json.Unmarshal(array, &tasks)
	}
	return tasks, next, err
}

// ListJSON is [Reader.List] with the summaries appended to dst as a JSON array, as they are stored.
func (r *Reader) ListJSON(dst []byte, f Filter) (_ []byte, next string, err error) {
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
		if order = `waiting DESC, ` + order; waiting == 1 {
			from[0] = top
		} else {
			from[1] = [2]int64{math.MinInt64, 0}
		}
	}
	filter, args := "", []any{f.Account, f.Project.Path, f.Project.Real, from[0][0], from[0][1], from[1][0], from[1][1]}
	if !f.Parent.IsZero() {
		filter, args = `AND parent = ?8`, append(args, f.Parent.String())
	}
	query := fmt.Sprintf(listing+` UNION ALL `+listing+` ORDER BY %s`,
		`0 AND (updated, task) < (?4, ?5)`, filter, `1 AND (updated, task) < (?6, ?7)`, filter, order)

	var trouble, data sql.RawBytes // trouble is the task's id and its damage
	count, last := 0, ""
	dst = append(dst, '[')
	err = r.db.each(query, args, []any{&waiting, &updated, &n, &trouble, &data}, func() (err error) {
		if count == f.Limit {
			next = last
			return errEnough
		} else if count++; count == f.Limit {
			last = fmt.Sprintf(position, waiting, updated, n)
		}
		if trouble != nil || !jsontext.Value(data).IsValid() {
			if trouble == nil {
				trouble = data[len(`{"task":"`):][:ulid.EncodedSize]
			}
			id := min(len(trouble), ulid.EncodedSize)
			data, err = stdjson.Marshal(decodeSummary(string(trouble[:id]), string(trouble[id:]), data))
		}
		dst = append(append(dst, data...), ',')
		return err
	})
	return append(bytes.TrimSuffix(dst, []byte(",")), ']'), next, err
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
