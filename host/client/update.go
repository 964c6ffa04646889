package client

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// decodeUpdate reads an update, which must be valid JSON. Nearly all hold one
// delta, and decoding those by reflection is the largest cost of showing them.
func decodeUpdate(params []byte) (wire.Update, error) {
	if u, ok := loneDelta(params); ok {
		return u, nil
	}
	var u wire.Update
	err := rpc.Unmarshal(params, &u)
	return u, err
}

// loneDelta reads an update of one piece of text or thought, exactly as the host lays it out.
func loneDelta(params []byte) (wire.Update, bool) {
	s := scanner{rest: params, ok: true}
	var e event.Event
	subscription := s.number(`{"subscription":`)
	s.check(e.Task.UnmarshalText(s.plain(`,"events":[{"task":"`)))
	e.Revision = s.number(`","revision":`)
	if bytes.HasPrefix(s.rest, []byte(`,"first":`)) {
		e.First = s.number(`,"first":`)
	}
	s.check(e.Receipt.UnmarshalText(s.plain(`,"receipt":"`)))
	s.check(e.Time.UnmarshalText(s.plain(`","time":"`)))
	kind := s.plain(`","kind":"`)
	s.skip(`","data":{"text":`)
	quoted, closed := bytes.CutSuffix(s.rest, []byte(`}}]}`))
	if !s.ok || !closed || !utf8.Valid(quoted) {
		return wire.Update{}, false
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	e.Data = event.NewDelta(event.Kind(kind), event.Delta{Text: string(text)})
	if err != nil || e.Data == nil {
		return wire.Update{}, false
	}
	return wire.Update{Subscription: subscription, Events: []event.Event{e}}, true
}

// scanner matches a fixed layout. Once ok is false, what it returns means nothing.
type scanner struct {
	rest []byte
	ok   bool
}

func (s *scanner) check(err error) { s.ok = s.ok && err == nil }

func (s *scanner) skip(literal string) {
	var found bool
	s.rest, found = bytes.CutPrefix(s.rest, []byte(literal))
	s.ok = s.ok && found
}

func (s *scanner) until(literal string, end byte) (value []byte) {
	s.skip(literal)
	n := max(bytes.IndexByte(s.rest, end), 0)
	value, s.rest = s.rest[:n], s.rest[n:]
	return value
}

// plain returns the string that follows a literal, up to its closing quote.
func (s *scanner) plain(literal string) []byte { return s.until(literal, '"') }

func (s *scanner) number(literal string) int64 {
	n, err := strconv.ParseInt(string(s.until(literal, ',')), 10, 64)
	s.check(err)
	return n
}
