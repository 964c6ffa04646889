package eventlog

import (
	"database/sql"

	"taskhost/projections"
)

// Titled returns up to limit of an account's tasks whose titles match a query,
// most recently active first. A title can change, so it is not in the search index.
func (r *Reader) Titled(account string, q projections.Query, limit int) (tasks []projections.Summary, err error) {
	var id, title string
	var data sql.RawBytes
	err = r.db.each(`SELECT id, coalesce(data ->> 'title', ''), data FROM summaries CROSS JOIN tasks ON n = task
		WHERE summaries.account = ? AND listed AND status = 0 AND json_valid(data) ORDER BY updated DESC`,
		[]any{account}, []any{&id, &title, &data}, func() error {
			if q.Matches(title) {
				tasks = append(tasks, decodeSummary(id, "", data))
			}
			if len(tasks) == limit {
				return errEnough
			}
			return nil
		})
	return tasks, err
}
