package client

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

func FuzzLoneDelta(f *testing.F) {
	e := event.Event{Task: event.NewID(), Revision: 9, Receipt: event.NewID(), Time: time.UnixMilli(1e12 + 7).UTC()}
	text, thought, output := e, e, e
	text.Data, thought.Data, output.Data = &event.TextDelta{Text: "a \"é\"\n}}]}"}, &event.ThoughtDelta{}, &event.ToolDelta{Call: "c"}
	thought.First = 3
	for i, events := range [][]event.Event{{text}, {thought}, {output}, {text, thought}} {
		params, err := json.Marshal(wire.Update{Subscription: 12, Events: events})
		if _, fast := loneDelta(params); err != nil || fast != (i < 2) {
			f.Fatalf("%s: read by the fast path: %v (%v)", params, fast, err)
		}
		f.Add(params)
	}
	f.Fuzz(func(t *testing.T, params []byte) {
		got, ok := loneDelta(params)
		if !ok || !json.Valid(params) {
			return
		}
		var want wire.Update
		err := rpc.Unmarshal(params, &want)
		if err != nil && strings.Contains(err.Error(), `"/events/0/time"`) {
			return // package time also reads an hour of one digit, and the like
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v (%v)", params, got, want, err)
		}
	})
}
