package eventlog

import (
	"context"
	"database/sql"
	"math"
	"strings"
	"time"

	"taskhost/projections"
)

// Search selects the rows of an account that match a query.
type Search struct {
	Account      string
	Query        projections.Query
	Project      Project
	Since, Until time.Time
	Limit        int
}

// Match is a row that a search found.
type Match struct {
	Task projections.Summary
	Row  projections.Row
	Time time.Time
}

// Search returns matches, from the newest task's newest row backwards, and
// whether there are more. It first indexes what has settled since the last upkeep.
func (l *Log) Search(ctx context.Context, s Search) (matches []Match, more bool, err error) {
	err = l.eachPending(ctx, func(ctx context.Context, t *Task, done progress) error {
		return l.index(ctx, t.ref, t.State(), done.indexed)
	})
	if err != nil {
		l.opts.Logger.Warn("search lacks the newest rows", "error", err) // reads go on when the disk is full
	}
	since, until := int64(0), int64(math.MaxInt64)
	if !s.Since.IsZero() {
		since = s.Since.UnixMilli()
	}
	if !s.Until.IsZero() {
		until = s.Until.UnixMilli()
	}
	var id string
	var ms int64
	var summary, block sql.RawBytes
	err = l.db.each(`SELECT id, summaries.data, timeline.time, timeline.data FROM search
		CROSS JOIN summaries ON task = search.rowid >> 32 CROSS JOIN tasks ON n = task CROSS JOIN timeline ON key = search.rowid
		WHERE search MATCH ? AND (? IN ('', project) OR ? = project) AND account = ? AND status = 0 AND timeline.time >= ? AND timeline.time < ?
		ORDER BY search.rowid DESC`,
		[]any{expression(s.Query), s.Project.Path, s.Project.Real, s.Account, since, until}, []any{&id, &summary, &ms, &block}, func() error {
			if more = len(matches) == s.Limit; more {
				return errEnough
			}
			m := Match{Task: decodeSummary(id, "", summary), Time: fromMillis(ms)}
			// One task's damaged row must not hide the others' hits.
			if _, err := decompressJSON(block, &m.Row); err == nil {
				matches = append(matches, m)
			}
			return nil
		})
	return matches, more, err
}

// expression writes a query in FTS5's syntax. Its words hold no quotes.
func expression(q projections.Query) string {
	phrases := make([]string, len(q))
	for i, phrase := range q {
		if phrases[i] = `"` + strings.Join(phrase.Words, " ") + `"`; phrase.Prefix {
			phrases[i] += "*"
		}
	}
	return strings.Join(phrases, " ")
}
