package archive

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
)

func write(events []event.Event) ([]byte, error) {
	var out bytes.Buffer
	w, err := NewWriter(&out, events[0].Task, func(string) ([]byte, error) { return []byte("x"), nil })
	for _, e := range events {
		err = errors.Join(err, w.Add(e))
	}
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func read(text []byte) (events []event.Event, err error) {
	r, err := NewReader(bytes.NewReader(text))
	if err == nil {
		err = r.Each(func(e event.Event) error {
			events = append(events, e)
			return nil
		})
	}
	return events, err
}

func TestAWholeArchiveReadsBackAndACutOneNever(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := logs.Draw(t)
		text, err := write(events)
		back, readErr := read(text)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		logs.Same(t, "events", back, events)
		if _, err := read(text[:rapid.IntRange(0, len(text)-2).Draw(t, "cut")]); err == nil {
			t.Fatal("a cut archive was accepted")
		}
	})
}

func FuzzReader(f *testing.F) {
	task := event.NewID()
	text, _ := write([]event.Event{
		{Task: task, Revision: 1, Receipt: event.NewID(), Time: time.Unix(1, 0), Data: &event.TaskCreated{}},
		{Task: task, Revision: 2, Receipt: event.NewID(), Time: time.Unix(1, 0), Data: &event.FileChanged{After: &event.FileVersion{Payload: *event.NewPayload([]byte("x"))}}},
	})
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		events, err := read(text)
		if _, located := errors.AsType[*Error](err); err != nil && !located {
			t.Fatalf("%v has no line", err)
		}
		logs.Fold(events)
	})
}
