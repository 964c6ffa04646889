package projections

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
)

// Lane is one task of a comparison.
type Lane struct {
	Summary
	Number int `json:"number"` // from 1
	// Heading names the lane's engine and model, and whatever else sets it apart from the others.
	Heading string        `json:"heading"`
	Took    time.Duration `json:"took,omitzero"` // from its creation to the end of its last run
	Usage   event.Usage   `json:"usage,omitzero"`
	Verdict Verdict       `json:"verdict,omitempty"`
}

// Verdict is what a person did with a lane's work.
type Verdict string

// The verdicts. A lane has none while its work is still in its worktree.
const (
	Kept      Verdict = "kept"
	Discarded Verdict = "discarded"
)

// Lanes describes the tasks of one comparison.
func Lanes(states []*State) []Lane {
	lanes := make([]Lane, len(states))
	for i, s := range states {
		lane := Lane{Summary: s.Summary(), Heading: heading(s, states), Usage: s.Usage}
		if s.Comparison != nil {
			lane.Number = slices.Index(s.Comparison.Lanes, s.Task) + 1
		}
		if s.Run == nil && s.Last != nil {
			lane.Took = s.Last.Ended.Sub(s.Created)
		}
		if s.Former != nil && !s.HasWorktree() {
			lane.Verdict, lane.Work = Discarded, s.Former.Work
			if s.Former.Landed != nil {
				lane.Verdict = Kept
			}
		}
		lanes[i] = lane
	}
	return lanes
}

func heading(s *State, all []*State) string {
	var parts []string
	if s.Options.Engine != event.EngineBuiltin {
		parts = append(parts, s.Options.Engine)
	}
	if s.Options.Model != "" {
		parts = append(parts, s.Options.Model)
	}
	addIfDiffers := func(name string, of func(event.Options) string) {
		differs := slices.ContainsFunc(all, func(other *State) bool { return of(other.Options) != of(s.Options) })
		if differs && of(s.Options) != "" {
			parts = append(parts, name+" "+of(s.Options))
		}
	}
	addIfDiffers("reasoning", func(o event.Options) string { return o.Reasoning })
	addIfDiffers("mode", func(o event.Options) string { return string(o.Mode) })
	for _, id := range slices.Sorted(maps.Keys(s.Options.Agent)) {
		addIfDiffers(id, func(o event.Options) string { return o.Agent[id] })
	}
	return cmp.Or(strings.Join(parts, " · "), event.EngineBuiltin)
}
