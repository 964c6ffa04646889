// Package json is how taskhost reads and writes JSON: in the log, on the wire
// and in its files. It fixes one set of options for go-json-experiment/json, so
// that a type means the same wherever it is decoded.
//
// Names are case-sensitive. Invalid UTF-8 is replaced, and of two equal names
// the later one wins. The output is that of encoding/json, except that it does
// not escape HTML.
package json

import (
	stdjson "encoding/json"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	v1 "github.com/go-json-experiment/json/v1"
)

// RawMessage is JSON that is carried as it is. It is the standard library's
// type, because the Go client and other libraries exchange it with us.
type RawMessage = stdjson.RawMessage

// TypeError reports valid JSON that does not fit the value it is decoded into.
type TypeError = json.SemanticError

// Options are the options of this package, for code that walks tokens itself.
var Options = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	json.Deterministic(true),
	json.FormatNilSliceAsNull(true),
	json.FormatNilMapAsNull(true),
	v1.OmitEmptyWithLegacySemantics(true),
	v1.FormatDurationAsNano(true),
)

// Marshal returns v as compact JSON.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, Options) }

// MarshalIndent returns v as JSON that is laid out for reading.
func MarshalIndent(v any) ([]byte, error) {
	return json.Marshal(v, Options, jsontext.WithIndent("  "))
}

// Unmarshal decodes text into v.
func Unmarshal(text []byte, v any) error { return json.Unmarshal(text, v, Options) }

// UnmarshalWhatFits is like [Unmarshal], but it skips a member of the wrong
// type and decodes the others. It returns the first error.
func UnmarshalWhatFits(text []byte, v any) error {
	return json.Unmarshal(text, v, Options, v1.ReportErrorsWithLegacySemantics(true))
}

// UnmarshalExact is like [Unmarshal], but a number that is decoded into an
// interface becomes a [Number], so that it keeps all of its digits.
func UnmarshalExact(text []byte, v any) error {
	return json.Unmarshal(text, v, Options, json.WithUnmarshalers(json.UnmarshalFromFunc(keepDigits)))
}

// Number is a JSON number as it was written.
type Number = v1.Number

func keepDigits(d *jsontext.Decoder, v *any) error {
	if d.PeekKind() == '0' {
		*v = Number("")
	}
	return errors.ErrUnsupported // The usual decoder goes on, and fills the Number.
}

// Valid reports whether text is one JSON value.
func Valid(text []byte) bool { return jsontext.Value(text).IsValid(Options) }

// Compact returns text without the white space between its tokens.
func Compact(text []byte) ([]byte, error) {
	return jsontext.AppendFormat(nil, text, Options, jsontext.PreserveRawStrings(true))
}

// Indent returns text laid out for reading.
func Indent(text []byte) ([]byte, error) {
	return jsontext.AppendFormat(nil, text, Options, jsontext.PreserveRawStrings(true), jsontext.WithIndent("  "))
}

// AppendString appends s to dst as a JSON string.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // It fails only on invalid UTF-8, which it has replaced.
	return dst
}

// Encoder writes values to a stream, one on each line.
type Encoder struct{ out io.Writer }

// NewEncoder returns an encoder that writes to out.
func NewEncoder(out io.Writer) *Encoder { return &Encoder{out} }

// Encode writes v and a newline in a single write. It writes nothing if v cannot be encoded.
func (e *Encoder) Encode(v any) error {
	text, err := Marshal(v)
	if err != nil {
		return err
	}
	_, err = e.out.Write(append(text, '\n'))
	return err
}

// Decoder reads a stream of values or tokens.
type Decoder struct{ *jsontext.Decoder }

// NewDecoder returns a decoder that reads from in.
func NewDecoder(in io.Reader) *Decoder { return &Decoder{jsontext.NewDecoder(in, Options)} }

// Decode reads the next value into v. It returns [io.EOF] at the end of the stream.
func (d *Decoder) Decode(v any) error { return json.UnmarshalDecode(d.Decoder, v) }
