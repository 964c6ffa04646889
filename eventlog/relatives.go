package eventlog

import (
	"database/sql"

	"taskhost/eventlog/event"
)

// Relatives lists, oldest first, an account's other tasks that may share text
// with the given ones. Those are their parents and children, and every task that
// forks link to any of these. A fork keeps the receipt of the original's first
// event, so that link holds even if a task in between was deleted.
func (r *Reader) Relatives(account string, tasks []event.ID) ([]event.ID, error) {
	type member struct{ id, parent, first string }
	var all []member
	var m member
	var parent, first sql.NullString
	err := r.db.each(`SELECT id, parent, hex(receipt) FROM tasks LEFT JOIN summaries ON task = n LEFT JOIN events ON key = n << 32 | 1
		WHERE status = 0 AND tasks.account = ? AND id IS NOT NULL ORDER BY n`, []any{account}, []any{&m.id, &parent, &first}, func() error {
		m.parent, m.first = parent.String, first.String
		if m.first == "" {
			m.first = m.id
		}
		all = append(all, m)
		return nil
	})

	given := map[string]bool{}
	for _, id := range tasks {
		given[id.String()] = true
	}
	parents := map[string]bool{} // of the given tasks
	for _, m := range all {
		if given[m.id] {
			parents[m.parent] = true
		}
	}
	families := map[string]bool{} // by first receipt
	for _, m := range all {
		if given[m.id] || given[m.parent] || parents[m.id] {
			families[m.first] = true
		}
	}
	var relatives []event.ID
	for _, m := range all {
		if id, err := event.ParseID(m.id); err == nil && families[m.first] && !given[m.id] {
			relatives = append(relatives, id)
		}
	}
	return relatives, err
}
