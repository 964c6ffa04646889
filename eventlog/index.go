package eventlog

import (
	"context"
	"fmt"

	"taskhost/projections"
)

// shard is one FTS5 table of the search index, named after the first task that
// it covers. Its rowid is timeline.key. It is given words as [projections.IndexText] returns them.
type shard int64

func (s shard) table() string { return fmt.Sprint("search_", int64(s)) }

// defaultShardSize is the bytes of text after which new tasks go to a new
// shard. Deleting a task rewrites its shard, and a search may read them all.
const defaultShardSize = 4 << 20

// shardLeafSize is the size of the blocks that FTS5 stores. With the log's pages of 2 KiB, all but about
// 230 bytes of such a block fill two overflow pages, so many blocks share one b-tree page. With FTS5's
// default, each block has a b-tree page of its own, and [Log.wipe] has five times as many pages to rewrite.
const shardLeafSize = 4320

// shardOf returns the shard that covers a task, if there is one yet.
func (d *db) shardOf(task int64) (s shard, found bool, err error) {
	found, err = d.one(`SELECT first FROM search_shards WHERE first <= ? ORDER BY first DESC LIMIT 1`, []any{task}, &s)
	return s, found, err
}

// shardFor returns the shard to index a task in. It begins a new one if the
// newest is full and has none of the task's rows.
func (w *writer) shardFor(task int64) (shard, error) {
	var newest shard
	var last, size int64
	found, err := w.one(`SELECT first, last, size FROM search_shards ORDER BY first DESC LIMIT 1`, nil, &newest, &last, &size)
	switch {
	case err != nil:
		return 0, err
	case !found:
		return 0, w.createShard(0)
	case size >= w.shardSize && task > last:
		return shard(task), w.createShard(shard(task))
	}
	s, _, err := w.shardOf(task)
	return s, err
}

func (w *writer) createShard(s shard) error {
	// FTS5's own merges would hold up a commit for tens of milliseconds. See [Log.mergeShard].
	return w.script(fmt.Sprintf(`
		CREATE VIRTUAL TABLE %[1]s USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'ascii');
		INSERT INTO %[1]s (%[1]s, rank) VALUES ('automerge', 0), ('deletemerge', 0), ('pgsz', %[3]d);
		INSERT INTO search_shards VALUES (%[2]d, %[2]d, 0)`, s.table(), s, shardLeafSize))
}

// entry is a row's words in the index. One with no words is not in it.
type entry struct {
	row   int64
	words string
}

func entryOf(row projections.Row) entry {
	return entry{row.ID, projections.IndexText(row.Searchable())}
}

// addEntries adds rows of one task, which the index must not have yet.
func (w *writer) addEntries(task int64, entries []entry) error {
	s, err := w.shardFor(task)
	if err != nil {
		return err
	}
	insert, size := `INSERT INTO `+s.table()+` (rowid, words) VALUES (?, ?)`, 0
	for _, e := range entries {
		if e.words == "" {
			continue
		}
		if err := w.exec(insert, key(task, e.row), e.words); err != nil {
			return err
		}
		size += len(e.words)
	}
	return w.exec(`UPDATE search_shards SET last = max(last, ?), size = size + ? WHERE first = ?`, task, size, s)
}

// removeEntry hides a row from searches. Its words stay in the shard until [Log.purge].
func (w *writer) removeEntry(task, row int64) error {
	s, found, err := w.shardOf(task)
	if !found {
		return err
	}
	return w.exec(`DELETE FROM `+s.table()+` WHERE rowid = ?`, key(task, row))
}

// indexedRows lists the ids of a task's rows in the index.
func (d *db) indexedRows(task int64) ([]int64, error) {
	s, found, err := d.shardOf(task)
	if !found {
		return nil, err
	}
	return column[int64](d, `SELECT id & 0xffffffff FROM `+s.table()+`_docsize WHERE id`+ofTask, task)
}

// These bound one transaction of indexing.
const (
	indexRows  = 100
	indexBytes = 48 << 10
)

// index adds a task's settled rows to the index, up to the first row that is
// open in state. Several callers may index one task at once. A search passes
// skipMerge, and so leaves the merging of FTS5's segments to upkeep.
func (l *Log) index(ctx context.Context, task ref, state *projections.State, skipMerge bool) error {
	before := firstUnsettled(state)
	for ctx.Err() == nil {
		var indexed int64
		live, err := l.db.one(`SELECT indexed FROM summaries WHERE task = ?`, []any{task.n}, &indexed)
		if !live {
			return err
		}
		page, err := l.rows(task, rowRange{after: indexed, before: before, limit: indexRows, bytes: indexBytes})
		if err != nil || len(page.Rows) == 0 {
			return err
		}
		entries := make([]entry, len(page.Rows))
		for i, row := range page.Rows {
			entries[i] = entryOf(row)
		}
		err = l.write(false, func(w *writer) error {
			// This changes nothing if another caller was first, or the task was deleted.
			advanced, err := w.change(`UPDATE summaries SET indexed = ? WHERE task = ? AND indexed = ?`, entries[len(entries)-1].row, task.n, indexed)
			if advanced == 0 {
				return err
			}
			return w.addEntries(task.n, entries)
		})
		if err == nil && !skipMerge {
			err = l.mergeShard(ctx, task.n)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// firstUnsettled returns the revision before which every row has settled.
func firstUnsettled(state *projections.State) int64 {
	if len(state.Open) > 0 {
		return state.Open[0].ID
	}
	return state.Cursor.Revision + 1
}

// mergePages is about how many pages one step of a merge writes.
const mergePages = 8

// mergeShard joins the small segments that each transaction adds to a task's shard.
func (l *Log) mergeShard(ctx context.Context, task int64) error {
	s, found, err := l.db.shardOf(task)
	if !found {
		return err
	}
	return l.writeInSteps(ctx, func(w *writer) (bool, error) { return w.merge(s, mergePages) })
}

// unindex takes every entry of some tasks out of their shard, words and all.
//
// A step of a merge goes on until it has written some pages. If all entries were
// removed it would write none, and hold the writer for the whole merge. So at
// most half of the entries are removed before each merge.
func (l *Log) unindex(ctx context.Context, s shard, tasks []int64) error {
	var keys []int64
	for _, n := range tasks {
		rows, err := l.db.indexedRows(n)
		if err != nil {
			return err
		}
		for _, row := range rows {
			keys = append(keys, key(n, row))
		}
	}
	for {
		var all int
		if _, err := l.db.one(`SELECT count(*) FROM `+s.table()+`_docsize`, nil, &all); err != nil {
			return err
		}
		batch := keys[:min(len(keys), max(all/2, indexRows))]
		keys = keys[len(batch):]
		err := writeEach(ctx, l, batch, func(w *writer, key int64) error { return w.exec(`DELETE FROM `+s.table()+` WHERE rowid = ?`, key) })
		if err == nil {
			err = l.purge(ctx, s)
		}
		if err != nil || len(keys) == 0 {
			return err
		}
	}
}

// purge drops the words of removed entries from a shard. FTS5 only notes a
// removal, on a tombstone page, until it merges the segment that has the entry.
func (l *Log) purge(ctx context.Context, s shard) error {
	// These are the rowids of tombstone pages: see FTS5_TOMBSTONE_ROWID in SQLite's fts5_index.c.
	tombstones := `SELECT 1 FROM ` + s.table() + `_data WHERE id >= 1 << 53`
	return l.writeInSteps(ctx, func(w *writer) (bool, error) {
		remain, err := w.exists(tombstones)
		if !remain {
			return false, err
		}
		// A positive count continues a merge. A negative one begins a merge of every segment.
		for _, count := range []int{mergePages, -mergePages} {
			if merged, err := w.merge(s, count); merged || err != nil {
				return true, err
			}
		}
		return false, fmt.Errorf("%s keeps deleted entries that no merge drops", s.table())
	})
}

// merge takes one step of a merge, and reports whether FTS5 found anything to do.
func (w *writer) merge(s shard, pages int) (bool, error) {
	var before, after int64
	if _, err := w.one(`SELECT total_changes()`, nil, &before); err != nil {
		return false, err
	}
	if err := w.exec(fmt.Sprintf(`INSERT INTO %[1]s (%[1]s, rank) VALUES ('merge', ?)`, s.table()), pages); err != nil {
		return false, err
	}
	_, err := w.one(`SELECT total_changes()`, nil, &after)
	return after-before > 1, err // The command itself counts as one change.
}
