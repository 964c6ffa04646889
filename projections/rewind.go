package projections

import (
	"fmt"
	"slices"

	"taskhost/eventlog/event"
)

// TakenBack reports whether a rewind has taken a revision, or the row with that id, out of the conversation.
func (s *State) TakenBack(revision int64) bool { return within(s.Rewound, revision) }

func within(spans []event.Span, revision int64) bool {
	return slices.ContainsFunc(spans, func(s event.Span) bool { return s.First <= revision && revision <= s.Last })
}

// rewind forgets what belongs to the turns that are taken back. Without its
// session, an external agent starts a new one from the shortened transcript.
func (f fold) rewind() {
	d, ok := f.e.Data.(*event.TaskRewound)
	if !ok {
		return
	}
	if d.Conversation {
		f.Rewound, f.Plan = nonEmpty(d.Hidden), nonEmpty(d.Plan)
		f.Last, f.Window = nil, event.WindowMeasured{}
		f.forgetSessions()
	}
	f.Updated = f.e.Time
	f.add(Row{Type: RowNotice, Text: DescribeRewind(d)})
}

// DescribeRewind says what a rewind did.
func DescribeRewind(d *event.TaskRewound) string {
	what := "the files and the conversation"
	if !d.Files {
		what = "the conversation"
	} else if !d.Conversation {
		what = "the files"
	}
	if d.Undo {
		return fmt.Sprintf("Undid a rewind, which took %s back to revision %d.", what, d.To-1)
	}
	return fmt.Sprintf("Rewound %s to before the message at revision %d.", what, d.To)
}

// keptFilesNote is what a model is told when only the conversation was rewound.
const keptFilesNote = "[The user took back later turns of this conversation, but kept the files as those turns left them. " +
	"Read a file again before you rely on it.]"

// CatchUp applies the events that read gives after a revision. If one of them
// rewinds the conversation it starts over, because what a rewind brings back may
// have been compacted away.
func (c *Context) CatchUp(read func(after int64, fn func(event.Event) error) error) error {
	for {
		err := read(c.State.Cursor.Revision, func(e event.Event) error {
			c.Apply(e)
			return nil
		})
		if err != nil || slices.Equal(c.hidden, c.State.Rewound) {
			return err
		}
		*c = Context{hidden: c.State.Rewound}
	}
}

// Rewinds gathers, from a task's events, the places that it can be rewound to.
// The zero Rewinds is ready for a task's first event.
type Rewinds struct {
	State    State
	messages []Waypoint
	admitted map[event.ID]int64
	latest   *Waypoint // the place before the latest rewind
	unended  int64     // the first revision of a revert that was cut short, if nothing else has happened since
	// Moves is the revision of the latest message or rewind. A preview holds while it stays the same.
	Moves int64
}

// Waypoint is a place that a task can be rewound to.
type Waypoint struct {
	// Revision is the first one that a rewind to here takes back.
	Revision int64
	// Either a message or an earlier rewind begins there.
	Message  *Message
	Rewind   *event.TaskRewound
	admitted int64
	hidden   []event.Span
	plan     []event.PlanEntry
}

// Apply takes the next event.
func (r *Rewinds) Apply(e event.Event) {
	hidden, plan := r.State.Rewound, r.State.Plan
	r.State.Apply(e, func(row Row) {
		if row.Message != nil {
			r.messages = append(r.messages, Waypoint{Revision: row.ID, Message: row.Message, admitted: r.admitted[row.Message.ID], hidden: hidden, plan: plan})
		}
	})
	switch d := e.Data.(type) {
	case *event.MessageAdmitted:
		if r.admitted == nil {
			r.admitted = map[event.ID]int64{}
		}
		r.admitted[e.Receipt] = e.Revision
	case *event.FileChanged:
		if r.unended == 0 && !d.Revert.IsZero() && !IsOldRevert(d) {
			r.unended = e.Revision
		}
	case *event.FilesReverted:
		r.unended = 0
	case *event.RunStarted:
		r.Moves, r.unended = e.Revision, 0
	case *event.TaskRewound:
		r.latest = &Waypoint{Revision: d.From + 1, Rewind: d, hidden: hidden, plan: plan}
		r.Moves, r.unended = e.Revision, 0
	}
}

// From returns the revision that undoing a rewind made now would return to. If
// an earlier attempt was cut short, that is the revision before that attempt.
func (r *Rewinds) From() int64 {
	if r.unended > 0 {
		return r.unended - 1
	}
	return r.State.Cursor.Revision
}

// BeforeLastMessage returns the place before the last message that is still part
// of the conversation, or nil. A report of a failed check belongs to the message before it.
func (r *Rewinds) BeforeLastMessage() *Waypoint {
	for i, w := range slices.Backward(r.messages) {
		if !r.State.TakenBack(w.Revision) && w.Message.By.Client != event.ByCheck {
			return &r.messages[i]
		}
	}
	return nil
}

// BeforeMessageAt returns the place before the message that was admitted at a
// revision, or else before the one whose turn has that revision. It is nil if there is none.
func (r *Rewinds) BeforeMessageAt(revision int64) *Waypoint {
	if i := slices.IndexFunc(r.messages, func(w Waypoint) bool { return w.admitted == revision }); i >= 0 && revision > 0 {
		return &r.messages[i]
	}
	for i, w := range slices.Backward(r.messages) {
		if w.Revision <= revision && revision <= r.State.Cursor.Revision {
			return &r.messages[i]
		}
	}
	return nil
}

// BeforeLastRewind returns the place before the latest rewind, or nil.
func (r *Rewinds) BeforeLastRewind() *Waypoint { return r.latest }

// Leaving counts the messages that a rewind to w takes out of the conversation.
func (r *Rewinds) Leaving(w *Waypoint) (count int) {
	for _, m := range r.messages {
		if !r.State.TakenBack(m.Revision) && (m.Revision >= w.Revision || within(w.hidden, m.Revision)) {
			count++
		}
	}
	return count
}

// Conversation completes an event that takes the conversation back to w, and is logged just after head.
func (w *Waypoint) Conversation(d *event.TaskRewound, head int64) {
	d.Conversation, d.Plan = true, w.plan
	d.Hidden = append(slices.Clip(w.hidden), event.Span{First: w.Revision, Last: head})
}
