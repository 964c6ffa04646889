package event

import (
	"strings"
	"time"

	"taskhost/eventlog/json"
)

// Event is one entry in a task's log.
type Event struct {
	Task     ID
	Revision int64
	// First is set only on a delta made by [Merge]. It is the revision of the
	// first delta merged; Revision, Receipt and Time are those of the last.
	First   int64
	Receipt ID
	Time    time.Time // UTC, to the millisecond
	Data    Data
}

// Data is what an event says. It is always a pointer to one of this package's types.
type Data interface {
	Kind() Kind
}

// Kind names a type of [Data], such as "text.delta".
type Kind string

// Unknown carries an event of a kind that this build does not know.
type Unknown struct {
	Name Kind
	Raw  json.RawMessage
}

// Kind implements [Data].
func (u *Unknown) Kind() Kind { return u.Name }

// MarshalJSON returns the data as it arrived.
func (u *Unknown) MarshalJSON() ([]byte, error) { return u.Raw.MarshalJSON() }

// Cursor returns the position just after e.
func (e Event) Cursor() Cursor { return Cursor{e.Revision, e.Receipt} }

// Start returns the first revision that e covers.
func (e Event) Start() int64 {
	if e.First != 0 {
		return e.First
	}
	return e.Revision
}

// Merge joins adjacent deltas of one stream. Folding the result gives the
// same state as folding events, which is left as it is.
func Merge(events []Event) []Event {
	if len(events) < 2 {
		return events
	}
	var merged []Event
	for len(events) > 0 {
		n := 1
		for n < len(events) && SameStream(events[0].Data, events[n].Data) {
			n++
		}
		e := events[n-1]
		if n > 1 {
			var text strings.Builder
			for _, part := range events[:n] {
				text.WriteString(DeltaOf(part.Data).Text)
			}
			e.First = events[0].Start()
			e.Data = NewDelta(e.Data.Kind(), Delta{Call: DeltaOf(e.Data).Call, Text: text.String()})
		}
		merged, events = append(merged, e), events[n:]
	}
	return merged
}
