package projections_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
	"taskhost/projections"
)

func TestWhatAStepIsCalledAndShows(t *testing.T) {
	start := time.Unix(100, 0)
	command := event.ToolDetail{Title: "go test", Category: "execute"}
	edit := event.ToolDetail{Title: "Edit a", Diffs: []event.Diff{{Path: "a", New: "b"}}}
	for _, c := range []struct {
		tool projections.Tool
		want projections.Step
	}{
		{projections.Tool{Status: event.ToolPending}, projections.Step{Title: "Tool call"}},
		{projections.Tool{Name: "plan", Status: event.ToolCompleted, Ended: start}, projections.Step{Title: "plan", Redundant: true}},
		{
			projections.Tool{ToolDetail: command, Status: event.ToolCompleted, Started: start, Ended: start.Add(time.Second)},
			projections.Step{Title: "go test", Command: true, Took: time.Second, Shows: projections.DetailOutput},
		},
		{projections.Tool{ToolDetail: edit, Status: event.ToolPending}, projections.Step{Title: "Edit a", Shows: projections.DetailDiffs}},
		{projections.Tool{ToolDetail: edit, Status: event.ToolFailed}, projections.Step{Title: "Edit a", Trouble: "failed", Shows: projections.DetailOutput}},
		{projections.Tool{ToolDetail: edit, Status: event.ToolDenied}, projections.Step{Title: "Edit a", Trouble: "denied"}},
		{
			projections.Tool{ToolDetail: command, Status: event.ToolNeverStarted},
			projections.Step{Title: "go test", Command: true, Trouble: "never started", Explanation: "This call never started."},
		},
	} {
		logs.Same(t, c.want.Title, c.tool.Step(), c.want)
	}
}

func TestArgumentsAreWhatTheTitleLeavesOut(t *testing.T) {
	for input, want := range map[string][]projections.Argument{
		`{"path":"a.go"}`:                      nil,
		`{"z":"x\ny","path":"a.go","limit":1}`: {{"z", "x\ny"}, {"limit", "1"}},
		`{"path":`:                             {{"input", `{"path":`}},
		`[1]`:                                  {{"input", `[1]`}},
	} {
		tool := projections.Tool{ToolDetail: event.ToolDetail{Title: "Read a.go 1", Input: input}}
		if got := tool.Arguments(); !slices.Equal(got, want) {
			t.Errorf("%s has the arguments %q, want %q", input, got, want)
		}
	}
}

func TestAnOutlineHasEveryToolRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := logs.Draw(t)
		var outline projections.Outline
		intervals := map[int64]projections.Interval{}
		for _, e := range events {
			outline.Apply(e, func(i projections.Interval) { intervals[i.Start] = i })
		}
		for _, row := range logs.Fold(events).Rows {
			got := intervals[row.ID]
			if row.Tool != nil && (got.Type != projections.IntervalTool || row.Open != (got.End == 0)) {
				t.Fatalf("the row %+v has the interval %+v", row, got)
			}
		}
	})
}

func TestATitleThatIsOnlyAPathGetsAVerb(t *testing.T) {
	for want, detail := range map[string]event.ToolDetail{
		"Read a.go":     {Title: "a.go", Category: "read"},
		"Edit my notes": {Title: "my notes", Category: "edit", Locations: []event.Location{{Path: "/work/my notes"}}},
		"Write a.go":    {Title: "Write a.go", Category: "edit", Locations: []event.Location{{Path: "/work/a.go"}}},
		"./build.sh":    {Title: "./build.sh", Category: "execute"},
	} {
		if got := (&projections.Tool{ToolDetail: detail}).Step().Title; got != want {
			t.Errorf("%+v is called %q, want %q", detail, got, want)
		}
	}
}
