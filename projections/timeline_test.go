package projections_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
	"taskhost/projections"
)

func TestSnapshotPlusTailEqualsTheWholeLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := logs.Draw(t)
		at := rapid.IntRange(1, len(events)).Draw(t, "at")
		then := logs.Fold(events[:at])
		settled := slices.DeleteFunc(then.Rows, func(r projections.Row) bool { return r.Open })
		older := rapid.IntRange(0, len(settled)).Draw(t, "older")

		var snapshot projections.Snapshot
		text, _ := json.Marshal(projections.Snapshot{State: then.State, Page: projections.Page{Rows: settled[older:], More: older > 0}})
		if err := json.Unmarshal(text, &snapshot); err != nil {
			t.Fatal(err)
		}
		timeline := snapshot.Timeline()
		for _, e := range event.Merge(events[at:]) {
			timeline.Apply(e, nil)
		}

		whole := logs.Fold(events)
		if older > 0 {
			// The rows before the snapshot's first are left to older pages.
			whole.More = true
			whole.Rows = slices.DeleteFunc(whole.Rows, func(r projections.Row) bool {
				if len(timeline.Rows) > 0 {
					return r.ID < timeline.Rows[0].ID
				}
				return r.ID <= then.Cursor.Revision
			})
			if len(timeline.Rows)+len(whole.Rows) == 0 {
				whole.Rows = timeline.Rows // nil or empty
			}
		}
		logs.Same(t, "timeline", timeline, whole)
	})
}

func TestACopyOfAStateIsIndependent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := logs.Draw(t)
		at := rapid.IntRange(1, len(events)).Draw(t, "at")
		state := logs.Fold(events[:at]).State
		first, second := state, state
		for _, e := range events[at:] {
			first.Apply(e, nil)
			second.Apply(e, nil)
		}
		logs.Same(t, "the original", state, logs.Fold(events[:at]).State)
		logs.Same(t, "the first copy", first, logs.Fold(events).State)
		logs.Same(t, "the second copy", second, first)
	})
}

func TestASettledRowNeverChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var state projections.State
		settled := map[int64]bool{}
		for _, e := range logs.Draw(t) {
			state.Apply(e, func(row projections.Row) {
				if settled[row.ID] {
					t.Fatalf("revision %d changed settled row %d", e.Revision, row.ID)
				}
				settled[row.ID] = !row.Open
			})
		}
	})
}

func TestBoundary(t *testing.T) {
	run := event.NewID()
	script := []struct {
		data event.Data
		want int64
	}{
		{&event.TaskCreated{}, 1},
		{&event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text("go")}, 1},
		{&event.RunStarted{Run: run}, 3},
		{&event.StepStarted{Step: 1}, 3},
		{&event.TextDelta{Text: "looking"}, 3},
		{&event.ToolCalled{Call: "a"}, 3},
		{&event.ToolCalled{Call: "b"}, 3},
		{&event.StepEnded{}, 3},
		{&event.ToolEnded{Call: "a"}, 3},
		{&event.ToolEnded{Call: "b"}, 10},
		{&event.StepStarted{Step: 2}, 10},
		{&event.TextDelta{Text: "done"}, 10},
		{&event.StepEnded{}, 13},
		{&event.RunEnded{Run: run, Outcome: event.Completed}, 14},
		{&event.TaskChanged{Title: "x"}, 15},
	}
	var b projections.Boundary
	for i, step := range script {
		b.Apply(event.Event{Revision: int64(i + 1), Receipt: run, Data: step.data})
		if b.Revision != step.want {
			t.Errorf("after %s at %d the boundary is %d, want %d", step.data.Kind(), i+1, b.Revision, step.want)
		}
	}
}

func TestSnippet(t *testing.T) {
	long := strings.Repeat("é ", 100)
	for _, c := range []struct{ query, text, want string }{
		{"foo-bar", "use\n\tfoo-bar here, not foo", "use [foo-bar] here, not foo"},
		{"cafe", "Un CAFÉ noir", "Un [CAFÉ] noir"},
		{"数据", "这个数据库", "这个[数据]库"},
		{"migr run", "run the migration", "[run] the [migration]"},
		{"a.b(", "a big a.b(x)", "a big [a.b](x)"},
		{"needle", long + "needle " + long, "… " + strings.Repeat("é ", 16) + "[needle] " + strings.Repeat("é ", 41) + "…"},
	} {
		var got strings.Builder
		for _, span := range projections.ParseQuery(c.query).Snippet(c.text) {
			if span.Match {
				span.Text = "[" + span.Text + "]"
			}
			got.WriteString(span.Text)
		}
		if got.String() != c.want {
			t.Errorf("%q in %.30q:\n got %q\nwant %q", c.query, c.text, got.String(), c.want)
		}
	}
}

func FuzzSnippet(f *testing.F) {
	f.Add(`"a" OR b* 数据`, "a b\xff 数据 ﬁ½")
	f.Fuzz(func(t *testing.T, query, text string) {
		projections.ParseQuery(query).Snippet(text)
		if words := projections.IndexText(text); strings.ContainsAny(words, `"*()^:-`) || strings.Contains(words, "  ") {
			t.Fatalf("index text %q has query syntax or an empty word", words)
		}
	})
}

func TestMarkdownKeepsEachRowInItsPlace(t *testing.T) {
	doc := projections.NewMarkdown(&projections.State{})
	got := doc.Row(projections.Row{Type: projections.RowText, Text: "cut in\n```go\nfunc"}) +
		doc.Row(projections.Row{Type: projections.RowTool, Text: "a ``` b\n", Tool: &projections.Tool{
			Name: "bash", Status: event.ToolUnknown, ToolDetail: event.ToolDetail{Title: "ls *\n# <b>"},
		}})
	want := "\n## Agent\n\ncut in\n```go\nfunc\n```\n\n**bash** ls \\* \\# \\<b\\> (outcome unknown)\n\n````\na ``` b\n````\n"
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
