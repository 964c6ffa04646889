package model

import (
	"cmp"
	"encoding/base64"

	"github.com/go-json-experiment/json/jsontext"
)

// Body writes a request. Every step sends the whole conversation again, so that
// part is appended to one buffer of about the right size, without reflection.
type Body struct {
	text []byte
	err  error
}

// NewBody starts an object with the members of settings, followed by a list of that name, which is left open.
func NewBody(r *Request, settings any, list string) *Body {
	head, err := Marshal(settings)
	if err != nil {
		return &Body{err: err}
	}
	const framing = 100
	size := len(head) + len(r.System)
	for _, m := range r.Messages {
		size += framing + len(m.Carry)
		for _, p := range m.Parts {
			size += len(p.Text) + len(p.Data)*4/3
		}
		for _, c := range m.Calls {
			size += framing + len(c.Arguments)
		}
	}
	b := &Body{text: append(make([]byte, 0, size+size/16+4*framing), head[:len(head)-1]...)}
	return b.Put(`,"`).Put(list).Put(`":[`)
}

// End closes the list and the object.
func (b *Body) End() ([]byte, error) { return b.Put("]}").text, b.err }

// Put adds JSON syntax as it is.
func (b *Body) Put(syntax string) *Body {
	b.text = append(b.text, syntax...)
	return b
}

// Next is Put for the start of a list's element.
func (b *Body) Next(syntax string) *Body {
	if n := len(b.text); n > 0 && b.text[n-1] != '[' {
		b.Put(",")
	}
	return b.Put(syntax)
}

// Quote adds a string.
func (b *Body) Quote(text string) *Body {
	// The only error is for invalid UTF-8, which has been replaced by then.
	b.text, _ = jsontext.AppendQuote(b.text, text)
	return b
}

// Value adds JSON from elsewhere, in the same form however it was spaced or escaped.
func (b *Body) Value(raw []byte) *Body {
	var err error
	b.text, err = jsontext.AppendFormat(b.text, raw, tolerant)
	b.err = cmp.Or(b.err, err)
	return b
}

// Members adds those of an object to the object that is open, which has some already.
func (b *Body) Members(object []byte) *Body {
	at := len(b.text)
	if b.Value(object); len(b.text) > at+len("{}") && b.text[at] == '{' {
		b.text[at], at = ',', len(b.text)-1
	}
	b.text = b.text[:at]
	return b
}

// Base64 adds a string of a prefix and encoded data.
func (b *Body) Base64(prefix string, data []byte) *Body {
	b.Quote(prefix)
	b.text = base64.StdEncoding.AppendEncode(b.text[:len(b.text)-1], data)
	return b.Put(`"`)
}

// DataURL adds an image as a URL.
func (b *Body) DataURL(image Part) *Body { return b.Base64("data:"+image.MIME+";base64,", image.Data) }
