package event_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
)

func TestEventsSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := logs.Draw(t)
		for _, e := range append(event.Merge(events), events...) {
			text, err := json.Marshal(e)
			var back event.Event
			if err != nil || json.Unmarshal(text, &back) != nil || !reflect.DeepEqual(back, e) {
				t.Fatalf("%s (%v) came back as %+v", text, err, back)
			}
		}
	})
}

func TestCursorText(t *testing.T) {
	c := event.Cursor{Revision: 7, Receipt: event.NewID()}
	if back, err := event.ParseCursor(c.String()); err != nil || back != c {
		t.Errorf("%s came back as %s, %v", c, back, err)
	}
	for _, bad := range []string{"", "7", "-1:" + c.Receipt.String(), "7:UUUUUUUUUUUUUUUUUUUUUUUUUU", "x:" + c.Receipt.String()} {
		if _, err := event.ParseCursor(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestNextCarries(t *testing.T) {
	if got, want := (event.ID{14: 1, 15: 0xff}).Next(), (event.ID{14: 2}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
