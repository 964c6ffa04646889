package model

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/projections"
)

// Origin says which requests a carry may be handed back in.
type Origin struct {
	Format string `json:"format"`
	Model  string `json:"model"`
	// Prefix, if not zero, is the checksum of the conversation that the reply
	// followed. Some models refuse their reasoning once that has changed, as it
	// does by a compaction or an exclusion.
	Prefix uint32 `json:"prefix,omitzero"`
}

// carry is the content of [Reply.Carry]. It gives the order of the reply's text and calls, and
// holds the parts that the log has nowhere else, such as signed reasoning.
type carry struct {
	Origin
	Pieces []piece `json:"pieces"`
}

// piece is one of three things: the next Text bytes of the answer, the next call, or data that only the provider reads.
type piece struct {
	Text  int            `json:"text,omitzero"`
	Phase string         `json:"phase,omitzero"`
	Call  bool           `json:"call,omitzero"`
	Raw   jsontext.Value `json:"raw,omitzero"`
}

func (p piece) isText() bool { return !p.Call && p.Raw == nil }

// Item is one part of a reply that is being handed back: text, a call, or only Raw.
type Item struct {
	Text  string
	Phase string
	Call  *projections.Call
	// Raw is what the format kept, or the Extra of a call.
	Raw jsontext.Value
}

// items lays a reply out as the provider sent it, if the carry is from origin
// and still describes the reply. Otherwise the text comes first, then the calls.
func items(e *projections.Entry, origin Origin) (laid []Item, kept bool) {
	text, calls := e.Text, e.Calls
	var c carry
	kept = len(e.Carry) > 0 && Unmarshal(e.Carry, &c) == nil && c.Origin == origin && c.describes(e)
	if !kept {
		c.Pieces = append([]piece{{Text: len(text)}}, slices.Repeat([]piece{{Call: true}}, len(calls))...)
	}
	for _, p := range c.Pieces {
		item := Item{Text: text[:p.Text], Phase: p.Phase, Raw: p.Raw}
		text = text[p.Text:]
		if p.Call {
			item.Call, calls = &calls[0], calls[1:]
		}
		if !p.isText() || strings.TrimSpace(item.Text) != "" {
			laid = append(laid, item)
		}
	}
	return laid, kept
}

func (c carry) describes(e *projections.Entry) bool {
	length, count := len(e.Text), len(e.Calls)
	for _, p := range c.Pieces {
		if p.Text < 0 || p.Text > length {
			return false
		}
		length -= p.Text
		if p.Call {
			count--
		}
	}
	return length == 0 && count == 0
}
