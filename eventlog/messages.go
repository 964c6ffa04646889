package eventlog

import (
	"database/sql"

	"taskhost/eventlog/event"
)

// LatestMessages returns up to limit of a task's admitted messages, newest
// first. It looks only at the task's last rows, so a long task costs no more.
func (r *Reader) LatestMessages(id event.ID, limit int) (messages []*event.MessageAdmitted, err error) {
	const rows = 5000
	task, _, err := r.find(id)
	if err != nil {
		return nil, err
	}
	kind := new(event.MessageAdmitted).Kind()
	var raw sql.RawBytes
	err = r.db.each(`SELECT data FROM events WHERE kind = ?3 AND key IN
		(SELECT key FROM events WHERE key > ?1 AND key <= ?2 ORDER BY key DESC LIMIT ?4) ORDER BY key DESC LIMIT ?5`,
		[]any{key(task.n, 0), key(task.n, maxRevision), string(kind), rows, limit}, []any{&raw}, func() error {
			data, err := event.Decode(kind, raw)
			if m, ok := data.(*event.MessageAdmitted); ok && err == nil {
				messages = append(messages, m)
			}
			return err
		})
	return messages, err
}
