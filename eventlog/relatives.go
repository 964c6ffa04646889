package eventlog

import "taskhost/eventlog/event"

// selectRelatives knows a fork by its first event, which keeps the original's receipt and time.
// That link holds even if a task in between was deleted.
//
// Looking up every task's first event would read pages all over the file. So that is done only
// for the tasks whose summary is unreadable, or says that they were created in the same second.
const selectRelatives = `WITH
	given AS (SELECT n, tasks.id FROM json_each(?2) CROSS JOIN tasks ON tasks.id = value WHERE status = 0),
	near (n) AS (
		SELECT n FROM given
		UNION SELECT task FROM given CROSS JOIN summaries ON parent = id
		UNION SELECT tasks.n FROM given CROSS JOIN summaries ON task = given.n CROSS JOIN tasks ON tasks.id = parent),
	firsts AS (SELECT receipt, time / 1000 AS second FROM near CROSS JOIN events ON key = n << 32 | 1),
	peers AS MATERIALIZED (
		SELECT task FROM summaries
		WHERE NOT json_valid(data) OR unixepoch(data ->> 'created') IN (SELECT second FROM firsts)),
	forks AS (
		SELECT task FROM peers CROSS JOIN events ON key = task << 32 | 1 WHERE receipt IN (SELECT receipt FROM firsts))
	SELECT id FROM tasks WHERE n IN (SELECT n FROM near UNION SELECT task FROM forks EXCEPT SELECT n FROM given)
	AND account = ?1 AND status = 0 ORDER BY n`

// Relatives lists, oldest first, an account's other tasks that may share text with the
// given ones. Those are their parents and children, and every task that forks link to any of these.
func (r *Reader) Relatives(account string, tasks []event.ID) ([]event.ID, error) {
	return ids(&r.db, selectRelatives, account, string(mustEncode(tasks)))
}
