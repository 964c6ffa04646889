package projections

import "taskhost/eventlog/event"

// Boundary finds the last step boundary among the events so far: a revision at
// which no reply is half written and every tool call has its result.
type Boundary struct {
	State    State
	Revision int64
	// previous is the boundary before Revision. A reply's end stops being a boundary when a tool call follows it.
	previous int64
}

// Apply takes the next event.
func (b *Boundary) Apply(e event.Event) {
	b.State.Apply(e, nil)
	boundary := b.State.Run == nil && b.State.Next() == nil
	switch e.Data.(type) {
	case *event.ToolCalled:
		if b.Revision == e.Revision-1 {
			b.Revision = b.previous
		}
	case *event.RunStarted, *event.RunEnded, *event.SteerDelivered, *event.ToolEnded, *event.ContextCompacted:
		if len(b.State.Open) == 0 {
			b.Revision, b.previous = e.Revision, e.Revision
		}
	case *event.StepEnded:
		boundary = true
	}
	if boundary && len(b.State.Open) == 0 {
		b.Revision, b.previous = e.Revision, b.Revision
	}
}
