package eventlog

import (
	"testing"

	"taskhost/eventlog/json"
	"taskhost/projections"
)

func TestAStoredPageIsWhatEncodingItsRowsGives(t *testing.T) {
	f := newFixture(t)
	task := must(f.Task(f.turn("a \"prompt\"\n", "and its reply")))
	defer task.Release()
	rows := must(task.Snapshot(10)).Rows
	for _, c := range []struct {
		after, before int64
		want          projections.Page
	}{
		{want: projections.Page{Rows: rows[:2], More: true}},
		{after: rows[1].ID, want: projections.Page{Rows: rows[2:]}},
		{before: maxRevision, want: projections.Page{Rows: rows[1:], More: true}},
		{before: 1, want: projections.Page{Rows: []projections.Row{}}},
	} {
		got, want := must(task.Rows(c.after, c.before, 2)), must(json.Marshal(c.want))
		if string(got) != string(want) {
			t.Errorf("after %d and before %d:\n got %s\nwant %s", c.after, c.before, got, want)
		}
	}
}
