package model

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// MaxBytes limits one event of a stream, and also the content of one reply.
const MaxBytes = 64 << 20

// Events reads server-sent events whose data is JSON. After each [Events.Next]
// the embedded scanner stands before that event's value.
type Events struct {
	Scanner
	in    *bufio.Reader
	long  []byte // a line that outgrew the reader's buffer
	data  []byte // the data lines of an unfinished event
	count int
	ended error
}

// NewEvents reads a response body.
func NewEvents(body io.Reader) *Events {
	return &Events{in: bufio.NewReaderSize(body, 32<<10)}
}

// Next moves to the next event. It returns false at the end, and after any failure.
func (e *Events) Next() bool {
	if e.err != nil {
		return false
	}
	data := e.read()
	if len(data) == 0 {
		return false
	}
	e.count++
	e.reset(data)
	return true
}

// Revisit stands the scanner before a value kept from an earlier event, unless it has failed.
func (e *Events) Revisit(value []byte) bool {
	if e.err == nil {
		e.reset(value)
	}
	return e.err == nil
}

// read returns the next event's data, or nothing at the end.
func (e *Events) read() []byte {
	e.data = e.data[:0]
	for e.ended == nil {
		line := e.line()
		if e.count == 0 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
			if bytes.HasPrefix(line, []byte("{")) {
				return e.document(line)
			}
		}
		// llama-server put a failure in a field of its own until late 2025.
		if problem, ok := bytes.CutPrefix(line, []byte("error: {")); ok {
			return fmt.Appendf(e.data[:0], `{"error":{%s}`, problem)
		}
		value, isData := bytes.CutPrefix(line, []byte("data:"))
		value = bytes.TrimSpace(value)
		switch {
		case !isData && len(value) == 0 && len(e.data) > 0:
			return e.data
		case !isData || len(value) == 0:
		case string(value) == "[DONE]":
			e.ended = io.EOF
		case len(e.data) == 0 && value[0] == '{' && value[len(value)-1] == '}':
			// A whole object does not wait for the blank line, which some servers leave out.
			return value
		default:
			e.data = append(append(e.data, value...), '\n')
			e.limit(e.data)
		}
	}
	return e.data
}

// document reads a body that is one JSON value: some servers answer so even when asked to stream.
func (e *Events) document(first []byte) []byte {
	e.data = append(e.data, first...)
	for e.ended == nil {
		e.data = append(e.data, e.line()...)
		e.limit(e.data)
	}
	return e.data
}

func (e *Events) line() []byte {
	line, err := e.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		e.long = append(e.long[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) && len(e.long) <= MaxBytes {
			line, err = e.in.ReadSlice('\n')
			e.long = append(e.long, line...)
		}
		line = e.long
	}
	e.ended = err
	e.limit(line)
	return line
}

func (e *Events) limit(text []byte) {
	if len(text) > MaxBytes {
		e.ended = &Error{Message: fmt.Sprintf("an event of the reply is over %d MiB", MaxBytes>>20)}
	}
}

// unfinished says why the events ended before the reply did. begun says whether the model had written anything.
func (e *Events) unfinished(begun bool) error {
	if overLimit, ok := errors.AsType[*Error](e.ended); ok {
		return overLimit
	}
	failure := &Error{Fault: Refused, Message: "the reply was cut off before its end"}
	switch {
	case e.ended != nil && !errors.Is(e.ended, io.EOF):
		failure.Message = e.ended.Error()
	case e.err != nil && e.ended == nil:
		failure.Fault, failure.Message = Failed, "the reply is malformed: "+e.err.Error()
	case e.count == 0:
		failure.Fault, failure.Message = Failed, "the reply holds no events; check the provider's URL and format"
	}
	if begun {
		failure.Fault = Broken
	}
	return failure
}
