package eventlog

import (
	"database/sql"
	"slices"

	"taskhost/eventlog/event"
)

// changedPath and changesByPath repeat the definition of the index events_by_path, or SQLite would not use it.
const (
	changedPath   = `iif(json_valid(data), data ->> 'path', NULL)`
	changesByPath = `events CROSS JOIN tasks ON n = key >> 32 WHERE kind = 'file.changed' AND status = 0`
)

// FileChanges returns the changes to a path by all of an account's tasks, oldest
// first. A change that a fork has copied is listed once, under the oldest task that has it.
func (r *Reader) FileChanges(account, path string) ([]event.Event, error) {
	var changes []event.Event
	var task string
	var revision, ms int64
	var receipt, data sql.RawBytes
	seen := map[string]bool{}
	const query = `SELECT id, key & 0xffffffff, receipt, time, data FROM ` + changesByPath + ` AND account = ? AND ` + changedPath + ` = ? ORDER BY key`
	err := r.db.each(query, []any{account, path}, []any{&task, &revision, &receipt, &ms, &data}, func() error {
		id, idErr := event.ParseID(task)
		change, dataErr := event.Decode((*event.FileChanged).Kind(nil), data)
		// A damaged row is left out. Verify reports it.
		if idErr == nil && dataErr == nil && len(receipt) == len(id) && !seen[string(receipt)] {
			seen[string(receipt)] = true
			changes = append(changes, event.Event{Task: id, Revision: revision, Receipt: event.ID(receipt), Time: fromMillis(ms), Data: change})
		}
		return nil
	})
	slices.SortStableFunc(changes, func(a, b event.Event) int { return a.Time.Compare(b.Time) })
	return changes, err
}

// ChangedPaths lists the paths with a given start and end that an account's tasks have changed.
func (r *Reader) ChangedPaths(account, prefix, suffix string) ([]string, error) {
	return column[string](&r.db, `SELECT DISTINCT `+changedPath+` AS path FROM `+changesByPath+`
		AND account = ?1 AND path > ?2 AND path < ?2 || char(0x10FFFF) AND substr(path, length(path) - length(?3) + 1) = ?3`, account, prefix, suffix)
}
