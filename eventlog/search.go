package eventlog

import (
	"context"
	"database/sql"
	"fmt"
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
	PerTask      int // the most matches in one task, or 0 for no limit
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
	err = l.eachPending(ctx, func(ctx context.Context, t *Task) error { return l.index(ctx, t.ref, t.State(), true) })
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
	// A filter narrows the range of the index that is read.
	var first, last int64 = 0, math.MaxInt32 - 1
	if s.Project != (Project{}) || !s.Since.IsZero() || !s.Until.IsZero() {
		_, err := l.db.one(`SELECT coalesce(min(task), 0), coalesce(max(task), 0) FROM summaries
			WHERE (?1 IN ('', project) OR ?2 = project) AND (updated >= ?3 OR pending)
			AND (?4 OR NOT json_valid(data) OR unixepoch(data ->> 'created') * 1000 < ?5)`,
			[]any{s.Project.Path, s.Project.Real, since, s.Until.IsZero(), until}, &first, &last)
		if err != nil {
			return nil, false, err
		}
	}
	shards, err := column[shard](&l.db, `SELECT first FROM search_shards ORDER BY first DESC`)
	if err != nil {
		return nil, false, err
	}
	match, err := l.expression(s.Query, shards)
	if err != nil {
		return nil, false, err
	}
	var id string
	var ms int64
	var summary, block sql.RawBytes
	args := []any{match, key(first, 0), key(last, maxRevision), s.Project.Path, s.Project.Real, s.Account, since, until}
	inTask := map[string]int{}
	found := func() error {
		inTask[id]++
		if s.PerTask > 0 && inTask[id] > s.PerTask {
			return nil
		}
		more = len(matches) == s.Limit
		if more {
			return errEnough
		}
		m := Match{Task: decodeSummary(id, "", summary), Time: fromMillis(ms)}
		// One task's damaged row must not hide the others' hits.
		if err := decompressJSON(block, &m.Row); err == nil {
			matches = append(matches, m)
		}
		return nil
	}
	for _, part := range shards {
		if int64(part) > last {
			continue
		}
		err = l.db.each(fmt.Sprintf(searching, part.table()), args, []any{&id, &summary, &ms, &block}, found)
		if err != nil || more || int64(part) <= first {
			break
		}
	}
	return matches, more, err
}

// searching is the query of one shard.
const searching = `SELECT id, summaries.data, timeline.time, timeline.data FROM %s AS search
	CROSS JOIN summaries ON task = search.rowid >> 32 CROSS JOIN tasks ON n = task CROSS JOIN timeline ON key = search.rowid
	WHERE words MATCH ? AND search.rowid BETWEEN ? AND ? AND (? IN ('', project) OR ? = project)
	AND tasks.account = ? AND status = 0 AND timeline.time >= ? AND timeline.time < ?
	ORDER BY search.rowid DESC`

// commonWord is the number of rows above which a word is not taken as a prefix.
// FTS5 reads a whole word's rows as it needs them, but all of a prefix's at once.
const commonWord = 5000

// expression writes a query in FTS5's syntax. Its words hold no quotes.
func (r *Reader) expression(q projections.Query, shards []shard) (string, error) {
	phrases := make([]string, len(q))
	for i, phrase := range q {
		phrases[i] = `"` + strings.Join(phrase.Words, " ") + `"`
		if !phrase.Prefix {
			continue
		}
		common, err := r.isCommon(phrase.Words[len(phrase.Words)-1], shards)
		if err != nil {
			return "", err
		} else if !common {
			phrases[i] += "*"
		}
	}
	return strings.Join(phrases, " "), nil
}

func (r *Reader) isCommon(word string, shards []shard) (bool, error) {
	total := 0
	for _, s := range shards {
		var rows int
		query := `SELECT count(*) FROM (SELECT 1 FROM ` + s.table() + ` WHERE words MATCH ? LIMIT ?)`
		if _, err := r.db.one(query, []any{`"` + word + `"`, commonWord + 1 - total}, &rows); err != nil {
			return false, err
		}
		total += rows
		if total > commonWord {
			return true, nil
		}
	}
	return false, nil
}
