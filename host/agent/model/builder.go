package model

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/eventlog/event"
)

// MaxCalls limits the tool calls of one reply.
const MaxCalls = 1024

// Builder gathers a reply for a [Format] that is decoding it.
type Builder struct {
	// Finish is set once the provider has said that the reply is whole.
	Finish Finish
	Usage  event.Usage
	// Refusal is the provider's explanation, if it refuses to answer.
	Refusal string

	events    *Events
	emit      func(Delta) error
	carry     carry
	calls     []*Draft
	size      int
	begun     bool // The model has written some text, some reasoning that is shown, or part of a call.
	callBegun bool
	err       error
}

// Draft is a tool call that is still arriving.
type Draft struct {
	ID, Name string
	// Extra is what the provider attached to the call and wants back.
	Extra jsontext.Value

	arguments []byte
	builder   *Builder
}

// NewBuilder starts a reply whose carry will suit requests with the same origin.
func NewBuilder(origin Origin, events *Events, emit func(Delta) error) *Builder {
	return &Builder{events: events, emit: emit, carry: carry{Origin: origin}}
}

// Next moves to the next event, unless the reply has failed.
func (b *Builder) Next() bool { return b.err == nil && b.events.Next() }

// Empty reports whether the reply has neither output nor a failure yet.
func (b *Builder) Empty() bool { return b.size == 0 && b.err == nil }

// Say adds to the answer.
func (b *Builder) Say(text string) {
	if text == "" || !b.Count(len(text)) {
		return
	}
	if n := len(b.carry.Pieces); n == 0 || !b.carry.Pieces[n-1].isText() {
		b.Phase("")
	}
	b.carry.Pieces[len(b.carry.Pieces)-1].Text += len(text)
	b.begun = true
	b.err = b.emit(Delta{Text: text})
}

// Phase starts a new stretch of the answer, with a label that the provider wants back.
func (b *Builder) Phase(label string) { b.add(piece{Phase: label}) }

// Think adds to the reasoning that is shown.
func (b *Builder) Think(text string) {
	if text != "" && b.Count(len(text)) {
		b.begun = true
		b.err = b.emit(Delta{Thought: true, Text: text})
	}
}

// Keep adds something that the provider wants back, at this place in the reply.
func (b *Builder) Keep(v any) {
	raw, err := Marshal(v)
	b.err = cmp.Or(b.err, err)
	if b.Count(len(raw)) {
		b.add(piece{Raw: raw})
	}
}

func (b *Builder) add(p piece) {
	if b.Count(len(p.Phase) + 16) {
		b.carry.Pieces = append(b.carry.Pieces, p)
	}
}

// BeginCall records that a call is on its way, for a format that gives a call whole only at its end.
func (b *Builder) BeginCall() { b.begun, b.callBegun = true, true }

// Call starts a tool call.
func (b *Builder) Call() *Draft {
	if len(b.calls) == MaxCalls {
		b.err = &Error{Message: fmt.Sprintf("the reply has over %d tool calls", MaxCalls)}
	}
	b.BeginCall()
	b.add(piece{Call: true})
	b.calls = append(b.calls, &Draft{builder: b})
	return b.calls[len(b.calls)-1]
}

// Add appends to the call's arguments.
func (d *Draft) Add(text string) {
	if d.builder.Count(len(text)) {
		d.arguments = append(d.arguments, text...)
	}
}

// Arguments returns what has arrived of the call's arguments.
func (d *Draft) Arguments() []byte { return d.arguments }

// Count charges n bytes to the reply's limit, and reports whether the reply goes on.
func (b *Builder) Count(n int) bool {
	b.size += n
	if b.size > MaxBytes && b.err == nil {
		b.err = &Error{Message: fmt.Sprintf("the reply is over %d MiB", MaxBytes>>20)}
	}
	return b.err == nil
}

// Fail ends the reply with an error that the provider put in the stream.
func (b *Builder) Fail(problem []byte) {
	if b.err != nil || len(problem) == 0 || string(problem) == "null" {
		return
	}
	failure := Classify(0, problem)
	if b.begun && failure.Fault != Auth {
		failure.Fault = Broken
	}
	b.err = failure
}

// Reply returns the whole reply, or why there is none.
func (b *Builder) Reply() (*Reply, error) {
	if b.err != nil {
		return nil, b.err
	}
	if b.Finish == "" || b.events.err != nil && b.events.ended == nil {
		return nil, b.events.unfinished(b.begun)
	}
	reply := &Reply{Finish: b.Finish, Usage: b.Usage, Refusal: b.Refusal}
	if b.Finish == FinishStop {
		if err := b.finishCalls(reply); err != nil {
			return nil, err
		}
	} else {
		// The last call may be incomplete, and the others may depend on it.
		reply.CutCall = b.callBegun
		b.carry.Pieces = slices.DeleteFunc(b.carry.Pieces, func(p piece) bool { return p.Call })
	}
	var err error
	if slices.ContainsFunc(b.carry.Pieces, func(p piece) bool { return p.Raw != nil || p.Phase != "" }) {
		reply.Carry, err = Marshal(b.carry)
	}
	return reply, err
}

func (b *Builder) finishCalls(reply *Reply) error {
	for i, p := range b.carry.Pieces {
		if !p.Call {
			continue
		}
		d := b.calls[len(reply.Calls)]
		if d.Name == "" {
			return &Error{Fault: Broken, Message: "the reply has a tool call without a name"}
		}
		if d.ID == "" || slices.ContainsFunc(reply.Calls, func(c Call) bool { return c.ID == d.ID }) {
			d.ID = strings.ToLower(rand.Text()[:9])
		}
		if len(bytes.TrimSpace(d.arguments)) == 0 {
			d.arguments = []byte("{}")
		}
		b.carry.Pieces[i].Raw = d.Extra
		reply.Finish, reply.Calls = FinishCalls, append(reply.Calls, Call{d.ID, d.Name, string(d.arguments)})
	}
	return nil
}
