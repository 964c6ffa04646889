package projections

import (
	"slices"

	"taskhost/eventlog/event"
)

// Lingering is an excluded part that a summary or an external agent's session may still hold.
type Lingering struct {
	event.Part
	// Engine is the external agent whose session may have it. If empty, the compaction's summary may.
	Engine string `json:"engine,omitempty"`
}

// Compaction locates the latest summary of the context.
type Compaction struct {
	Row     int64 `json:"row"`
	Through int64 `json:"through"` // the last revision that it stands for
}

// DescribeExclusion says whether the next turn can still see something of an excluded part.
func (s *State) DescribeExclusion(part event.Part) string {
	switch {
	case s.Options.Engine != "" && slices.Contains(s.Lingering, Lingering{part, s.Options.Engine}):
		return "Excluded, but " + s.Options.Engine + " may still have it in its own session"
	case slices.Contains(s.Lingering, Lingering{Part: part}) && !s.summaryExcluded():
		return "Excluded, but the summary may still carry it"
	}
	return "Excluded from context"
}

func (s *State) summaryExcluded() bool {
	return slices.Contains(s.Excluded, event.Part{Row: s.Compaction.Row})
}

func (f fold) exclusions() {
	switch d := f.e.Data.(type) {
	case *event.ContextExcluded:
		f.exclude(d)
	case *event.ContextCompacted:
		if f.summaryExcluded() {
			// The new summary was written without the old one.
			f.Lingering = without(f.Lingering, func(l Lingering) bool { return l.Engine == "" })
		}
		f.Compaction = Compaction{Row: f.e.Revision, Through: d.Through}
	case *event.AgentConnected:
		if before := f.Session(d.Engine); before == nil || before.Session != d.Session {
			f.Lingering = without(f.Lingering, func(l Lingering) bool { return l.Engine == d.Engine })
		}
	}
}

func (f fold) exclude(d *event.ContextExcluded) {
	f.Excluded = without(f.Excluded, func(p event.Part) bool { return p == d.Part })
	f.Lingering = without(f.Lingering, func(l Lingering) bool { return l.Part == d.Part })
	if !d.Excluded {
		return
	}
	f.Excluded = append(f.Excluded, d.Part)
	if d.Row <= f.Compaction.Through {
		f.Lingering = append(f.Lingering, Lingering{Part: d.Part})
	}
	for _, engine := range f.engines() {
		if f.Session(engine) != nil {
			f.Lingering = append(f.Lingering, Lingering{d.Part, engine})
		}
	}
}
