package projections

import "taskhost/eventlog/event"

// LastReply gathers what a run said last: its last text that no tool call or
// steer interrupts. A reply that broke off and went on counts as one.
type LastReply struct {
	text []byte
	over bool // the next text starts another reply
}

// Apply takes note of one of the run's events.
func (r *LastReply) Apply(e event.Event) {
	switch d := e.Data.(type) {
	case *event.ToolCalled, *event.SteerDelivered:
		r.over = true
	case *event.TextDelta:
		if r.over {
			r.text, r.over = r.text[:0], false
		}
		r.text = append(r.text, d.Text...)
	}
}

func (r *LastReply) String() string { return string(r.text) }
