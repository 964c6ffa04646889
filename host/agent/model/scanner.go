package model

import (
	"bytes"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Scanner walks one JSON value without building it, so a delta costs one
// allocation: its text. Each method consumes one value, and takes a value of
// another type as empty. After a syntax error they all do nothing.
type Scanner struct {
	decoder jsontext.Decoder
	source  bytes.Buffer
	whole   []byte
	text    []byte
	half    []byte // the first half of a surrogate pair that ended the last fragment
	err     error
}

func (s *Scanner) reset(value []byte) {
	s.whole, s.source = value, *bytes.NewBuffer(value)
	s.decoder.Reset(&s.source, tolerant)
}

// Whole returns all of the value that is being walked.
func (s *Scanner) Whole() []byte { return s.whole }

// Kind returns the first byte of the next value.
func (s *Scanner) Kind() byte { return byte(s.decoder.PeekKind()) }

// Raw returns a value as it is written. The result lasts until the next call.
func (s *Scanner) Raw() (raw jsontext.Value) {
	if s.err == nil {
		raw, s.err = s.decoder.ReadValue()
	}
	return raw
}

// Object yields each member's name. The loop's body may consume its value, and must not break.
func (s *Scanner) Object() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := s.enter('{'); more && s.more('}'); {
			name := s.Word()
			before := s.decoder.InputOffset()
			if !yield(name) {
				return
			}
			if s.decoder.InputOffset() == before {
				s.Raw()
			}
		}
	}
}

// Array yields once for each element, which the loop's body must consume.
func (s *Scanner) Array() func(func() bool) {
	return func(yield func() bool) {
		for more := s.enter('['); more && s.more(']') && yield(); {
		}
	}
}

func (s *Scanner) enter(open byte) bool {
	if s.err != nil || s.Kind() != open {
		s.Raw()
		return false
	}
	_, s.err = s.decoder.ReadToken()
	return true
}

func (s *Scanner) more(closing byte) bool {
	if s.err == nil && s.Kind() == closing {
		_, s.err = s.decoder.ReadToken()
		return false
	}
	return s.err == nil
}

// Word returns a short string, such as a type. The result lasts until the next call.
func (s *Scanner) Word() []byte {
	raw := s.Raw()
	if len(raw) < 2 || raw[0] != '"' {
		return nil
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	return s.unquote(raw)
}

// Fragment returns a string that is a piece of a longer one. Servers that cut
// their text in UTF-16 may part a surrogate pair, which it puts back together.
func (s *Scanner) Fragment() string {
	raw := s.Raw()
	if len(raw) <= 2 || raw[0] != '"' {
		return ""
	}
	if len(s.half) > 0 {
		raw, s.half = bytes.Join([][]byte{raw[:1], s.half, raw[1:]}, nil), nil
	}
	if at := len(raw) - len(`\ud800"`); at > 0 && raw[at] == '\\' && raw[at+1] == 'u' {
		code, _ := strconv.ParseUint(string(raw[at+2:at+6]), 16, 16)
		if escapes := at - len(bytes.TrimRight(raw[:at], `\`)); code&0xfc00 == 0xd800 && escapes%2 == 0 {
			raw, s.half = append(raw[:at:at], '"'), bytes.Clone(raw[at:at+6])
		}
	}
	return string(s.unquote(raw))
}

func (s *Scanner) unquote(raw []byte) []byte {
	// The only error left is invalid UTF-8, which has been replaced by then.
	s.text, _ = jsontext.AppendUnquote(s.text[:0], raw)
	return s.text
}

// Int returns a whole number.
func (s *Scanner) Int() int {
	n, _ := strconv.Atoi(string(s.Raw()))
	return n
}

// Into decodes a value that is off the hot path. A wrong type in it is an error.
func (s *Scanner) Into(v any) {
	if s.err == nil {
		s.err = json.UnmarshalDecode(&s.decoder, v)
	}
}
