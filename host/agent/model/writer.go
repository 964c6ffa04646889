package model

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"taskhost/projections"
)

// Writer is what a [Format] writes a stretch of a request with. It keeps its first error.
type Writer struct {
	chunks [][]byte
	text   []byte // follows the chunks
	// An image is a chunk of its own, in base64, so that it is never copied. Both maps are by hash.
	images map[string]picture // those written since the last take
	known  map[string]picture // those that were encoded for an earlier request
	load   func(hash string) ([]byte, error)
	err    error
}

// Open starts an object with the members of settings, followed by a list of that name, which is left open.
func (w *Writer) Open(settings any, list string) *Writer {
	head, err := Marshal(settings)
	w.text, w.err = append(w.text, bytes.TrimSuffix(head, []byte("}"))...), cmp.Or(w.err, err)
	return w.Put(`,"`).Put(list).Put(`":[`)
}

// Put adds JSON syntax as it is.
func (w *Writer) Put(syntax string) *Writer {
	w.text = append(w.text, syntax...)
	return w
}

// Next is Put for the start of a list's element.
func (w *Writer) Next(syntax string) *Writer {
	if n := len(w.text); n > 0 && w.text[n-1] != '[' {
		w.Put(",")
	}
	return w.Put(syntax)
}

// Quote adds a string.
func (w *Writer) Quote(text string) *Writer {
	// The only error is for invalid UTF-8, which has been replaced by then.
	w.text, _ = jsontext.AppendQuote(w.text, text)
	return w
}

// Value adds JSON from elsewhere, in the same form however it was spaced or escaped.
func (w *Writer) Value(raw []byte) *Writer {
	var err error
	w.text, err = jsontext.AppendFormat(w.text, raw, tolerant)
	w.err = cmp.Or(w.err, err)
	return w
}

// Members copies the members of an object into the object that is open. That must have a member already.
func (w *Writer) Members(object []byte) *Writer {
	at := len(w.text)
	w.Value(object)
	if len(w.text) > at+len("{}") && w.text[at] == '{' {
		w.text[at], at = ',', len(w.text)-1
	}
	w.text = w.text[:at]
	return w
}

// Base64 adds a string of a prefix and an image of the current turn.
func (w *Writer) Base64(prefix string, image projections.Piece) *Writer {
	encoded := w.images[image.Image.Hash].base64
	w.Quote(prefix)
	w.chunks, w.text = append(w.chunks, bytes.Clone(w.text[:len(w.text)-1]), encoded), w.text[:0]
	return w.Put(`"`)
}

// DataURL adds an image as a URL.
func (w *Writer) DataURL(image projections.Piece) *Writer {
	return w.Base64("data:"+image.MIME+";base64,", image)
}

// read returns the bytes of an image, or nil for text.
func (w *Writer) read(p projections.Piece) []byte {
	if !p.IsImage() || w.err != nil {
		return nil
	}
	data, err := w.load(p.Image.Hash)
	if err != nil {
		w.err = fmt.Errorf("read an image of row %d: %w", p.Part.Row, err)
	}
	return data
}

// take returns what has been written, and starts afresh.
func (w *Writer) take() (chunks [][]byte, images map[string]picture) {
	chunks, images = append(w.chunks, bytes.Clone(w.text)), w.images
	w.chunks, w.text, w.images = nil, w.text[:0], nil
	return chunks, images
}

// JoinText returns the text of pieces as paragraphs, without the images.
func JoinText(pieces []projections.Piece) string {
	texts := make([]string, 0, 4)
	for _, p := range pieces {
		if !p.IsImage() {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// HasImages reports whether any of the pieces is an image.
func HasImages(pieces []projections.Piece) bool {
	return slices.ContainsFunc(pieces, projections.Piece.IsImage)
}
