package projections

import (
	"cmp"
	"slices"

	"taskhost/eventlog/event"
)

// Page is a stretch of rows, oldest first.
type Page struct {
	Rows []Row `json:"rows"`
	// More says that there are older rows: ask for those before Rows[0].ID.
	More bool `json:"more,omitempty"`
}

// Snapshot is a task's state with its newest settled rows, as of State.Cursor.
// The rows still open, a half-streamed reply among them, are in State.Open.
type Snapshot struct {
	State State `json:"state"`
	Page
}

// Timeline is a task's state with its newest rows, open and settled, in order
// and with no gap. The zero Timeline is ready for a task's first event.
type Timeline struct {
	State
	Page
}

// Timeline returns a timeline that continues from the snapshot.
func (s Snapshot) Timeline() *Timeline {
	t := &Timeline{s.State, Page{slices.Clone(s.Rows), s.More}}
	for _, row := range s.State.Open {
		t.put(row)
	}
	return t
}

// Apply advances the timeline by one event and calls changed, which may be
// nil, with each row that the event added or altered.
func (t *Timeline) Apply(e event.Event, changed func(Row)) {
	t.State.Apply(e, func(row Row) {
		t.put(row)
		if changed != nil {
			changed(row)
		}
	})
}

// put inserts or replaces a row. A row older than the loaded ones is skipped, since it comes with its own page.
func (t *Timeline) put(row Row) {
	i, found := slices.BinarySearchFunc(t.Rows, row.ID, func(r Row, id int64) int { return cmp.Compare(r.ID, id) })
	newest := row.ID == t.Cursor.Revision || row.Open && (row.Type == RowText || row.Type == RowThought)
	switch {
	case found:
		t.Rows[i] = row
	case i > 0 || !t.More || newest:
		t.Rows = slices.Insert(t.Rows, i, row)
	}
}
