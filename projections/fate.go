package projections

import "taskhost/eventlog/event"

// Fate tracks what becomes of one message. Start with [FateOf].
type Fate struct {
	Message event.ID
	// Run is the message's own run, or the one that it joined as a steer.
	Run event.ID
	// End is how that run ended, or nil. A withdrawn message counts as cancelled.
	End       *event.RunEnded
	Withdrawn bool
}

// FateOf returns the fate of a message about which nothing is known yet.
func FateOf(message event.ID) Fate { return Fate{Message: message, Run: message} }

// Apply takes note of an event that has just been applied to s.
func (f *Fate) Apply(e event.Event, s *State) {
	switch d := e.Data.(type) {
	case *event.SteerDelivered:
		if d.Message == f.Message {
			f.Run = s.Run.ID()
		}
	case *event.MessageWithdrawn:
		if d.Message == f.Message {
			f.Withdraw()
		}
	case *event.RunEnded:
		if d.Run == f.Run {
			f.End = d
		}
	}
}

// Withdraw records that the message left the queue without running.
func (f *Fate) Withdraw() {
	f.End, f.Withdrawn = &event.RunEnded{Run: f.Message, Outcome: event.Cancelled}, true
}

// Recover looks in settled rows, oldest first, for events that were not seen.
func (f *Fate) Recover(rows []Row) {
	for _, row := range rows {
		switch {
		case row.Message != nil && row.Message.ID == f.Message:
			f.Run = row.Run
		case row.End != nil && row.End.Run == f.Run:
			f.End = &row.End.RunEnded
		}
	}
}

// Standing is where a message is.
type Standing int

// The standings of a message.
const (
	// MessageAbsent means that the state does not hold the message and no end was
	// seen. It is admitted later, or it ended earlier, or the log has lost it.
	MessageAbsent Standing = iota
	MessageQueued
	MessageHeld // it will not run until a person continues the queue
	MessageRunning
	MessageEnded
)

// Standing says where the message is as of s.
func (f *Fate) Standing(s *State) Standing {
	switch queued := s.Queued(f.Message); {
	case f.End != nil:
		return MessageEnded
	case queued != nil && queued.Held:
		return MessageHeld
	case queued != nil:
		return MessageQueued
	case s.Run.ID() == f.Run:
		return MessageRunning
	}
	return MessageAbsent
}

// WorthRetrying reports whether the last run failed through no fault of its message.
func (s *State) WorthRetrying() bool {
	if s.Last == nil {
		return false
	}
	outcome := s.Last.End.Outcome
	return outcome == event.Interrupted || outcome == event.Failed && s.Last.Message.Type != event.MessageShell
}
