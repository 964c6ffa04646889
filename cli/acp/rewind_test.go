package acp

import (
	"slices"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

func TestAReplayLeavesOutWhatWasRewound(t *testing.T) {
	loaded := &page{rows: map[string]string{}}
	state := projections.State{Rewound: []event.Span{{First: 2, Last: 2}}}
	state.Cursor.Revision = 3
	var rows []projections.Row
	for id := range int64(3) {
		rows = append(rows, projections.Row{ID: id + 1, Type: projections.RowText, Text: "text"})
	}
	watch(loaded, state).replay(rows)
	if !slices.Equal(loaded.order, []string{"1", "3"}) {
		t.Errorf("the rows shown are %v", loaded.order)
	}
}
