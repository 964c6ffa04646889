package projections_test

import (
	"slices"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// An archive can hold any events in any order. Each byte of order picks a kind, and all are decoded from the same data.
func FuzzNoOrderOfEventsBreaksAFold(f *testing.F) {
	kinds := event.Kinds()
	var each []byte
	for i := range kinds {
		each = append(each, byte(i))
	}
	const id = `"01ARZ3NDEKTSV4RRFFQ69G5FAV"`
	data := `{"run":` + id + `,"message":` + id + `,"question":` + id + `,"call":"c","text":"t","type":"prompt",` +
		`"blocks":[{"type":"text","text":"b"}],"input":"{\"a\":[1]}","worktree":{"path":"/w"},"conversation":true,"hidden":[{"first":2,"last":3}]}`
	f.Add(each, data)
	f.Add(slices.Concat(each, each, each), data)
	f.Add(each, `{}`)
	receipt, _ := event.ParseID(id[1:27])
	f.Fuzz(func(t *testing.T, order []byte, data string) {
		var (
			timeline projections.Timeline
			context  projections.Context
			outline  projections.Outline
			rewinds  projections.Rewinds
			boundary projections.Boundary
		)
		for _, pick := range order[:min(len(order), 200)] {
			decoded, err := event.Decode(kinds[int(pick)%len(kinds)], []byte(data))
			if err != nil {
				continue
			}
			e := event.Event{Revision: timeline.Cursor.Revision + 1, Receipt: receipt, Data: decoded}
			timeline.Apply(e, nil)
			context.Apply(e)
			outline.Apply(e, func(projections.Interval) {})
			rewinds.Apply(e)
			boundary.Apply(e)
			context.Entries()
		}
		context.Transcript(context.Cut(10), 1000)
		timeline.Summary()
		document := projections.NewMarkdown(&timeline.State)
		for i, row := range timeline.Rows {
			document.Row(row)
			row.Quotable()
			if i > 0 && row.ID <= timeline.Rows[i-1].ID {
				t.Errorf("row %d follows row %d", row.ID, timeline.Rows[i-1].ID)
			}
		}
		if _, err := json.Marshal(timeline.State); err != nil {
			t.Errorf("the state cannot be stored: %v", err)
		}
	})
}
