package eventlog

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
)

func TestRecentEventsAreWholeOrAbsent(t *testing.T) {
	long := strings.Repeat("a", recentBound/3)
	rapid.Check(t, func(t *rapid.T) {
		var r recent
		var all []event.Event
		for _, texts := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", long}), 1, 4), 1, 10).Draw(t, "commits") {
			start := len(all)
			for _, text := range texts {
				all = append(all, event.Event{Revision: int64(len(all) + 1), Data: &event.TextDelta{Text: text}})
			}
			r.add(all[start:])
			if fits := totalWeight(all[start:]) <= recentBound; fits != (r.after(int64(start)) != nil) {
				t.Fatalf("the newest commit fits: %v; it is kept: %v", fits, !fits)
			}
		}
		for revision := range all {
			got, want := r.after(int64(revision)), all[revision:]
			if got != nil && (len(got) != len(want) || got[0] != want[0] || totalWeight(got) > recentBound) {
				t.Fatalf("after %d came %d events from %d on", revision, len(got), got[0].Revision)
			}
		}
	})
}
