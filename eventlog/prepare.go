package eventlog

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
)

// maxEventBytes leaves room for an event, as JSON, in one message on the wire.
const maxEventBytes = 40 << 20

// prepare takes the payloads out of an event, and refuses one that could not
// be stored or sent. It runs on the producer's goroutine: in a commit, a bad
// event would fail every other task's events with it.
func prepare(data event.Data) (payloads []event.Payload, err error) {
	if d := event.DeltaOf(data); d != nil {
		if !utf8.ValidString(d.Text) {
			d.Text = strings.ToValidUTF8(d.Text, "\uFFFD")
		}
		if len(d.Text) < maxEventBytes/8 { // it fits however it is escaped
			return nil, nil
		}
	}
	for _, p := range event.Payloads(data) {
		payloads = append(payloads, *p)
		if p.Data != nil {
			p.Data = nil
		}
	}
	text, err := json.Marshal(data)
	if err != nil {
		return nil, fmt.Errorf("a %s event cannot be encoded: %w", data.Kind(), err)
	}
	if len(text) > maxEventBytes {
		return nil, fmt.Errorf("a %s event of %d MiB %w; the limit is %d MiB", data.Kind(), len(text)>>20, ErrTooLarge, maxEventBytes>>20)
	}
	return payloads, nil
}
