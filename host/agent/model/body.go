package model

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"net"
	"reflect"
	"slices"

	"taskhost/projections"
)

// Body is an encoded request. Every step sends the whole conversation again, so
// a Body keeps the bytes of each entry and the hash up to it. Encoding the next
// request then costs only the entries that differ. The zero Body is ready.
type Body struct {
	Request

	format Format
	start  progress
	head   []byte
	parts  []part
	end    progress
	hash   string
	size   int64
}

// part is an encoded entry.
type part struct {
	source
	after  progress
	chunks [][]byte // These are never altered, because a connection may still be sending an earlier request from them.
	images map[string]picture
	digest digest
}

// source is all that the bytes of an entry depend on.
type source struct {
	entry  *projections.Entry
	marked bool
	before progress
}

// progress is what the entries so far mean for whatever follows them.
type progress struct {
	origin Origin
	// The fields of the request that decide how an entry is written.
	traits    Traits
	imageEdge int
	// inToolLoop says that the newest reply made tool calls.
	inToolLoop bool
	// begunWithoutThinking says that the first reply of that unbroken series of calls had no thinking.
	begunWithoutThinking bool
}

// digest is the hash and the length of a body up to some point.
type digest struct {
	state hash.Cloner
	size  int64
}

// with returns the digest after further chunks, and leaves d as it is.
func (d digest) with(chunks ...[]byte) digest {
	d.state, _ = d.state.Clone() // SHA-256 can always be cloned
	for _, chunk := range chunks {
		d.state.Write(chunk)
		d.size += int64(len(chunk))
	}
	return d
}

var comma, closing = []byte(","), []byte("]}")

// Encode makes b the request for a reply to entries, whose images come from
// load. The result does not depend on what b was before.
func (b *Body) Encode(f Format, r Request, entries []*projections.Entry, load func(hash string) ([]byte, error)) error {
	w, rules := &Writer{load: load}, f.Rules(&r)
	altered := f != b.format || !reflect.DeepEqual(r, b.Request)
	if altered {
		if r.ImageEdge != b.ImageEdge {
			b.parts = nil // Their images were fitted to another size.
		}
		b.format, b.Request, b.start = f, r, progress{origin: rules.begin(&r), traits: r.Traits, imageEdge: r.ImageEdge}
	}
	same, end := b.encodeEntries(w, rules, entries)
	if altered || end.begunWithoutThinking != b.end.begunWithoutThinking {
		f.Head(w, &r, end.begunWithoutThinking)
		if chunks, _ := w.take(); !bytes.Equal(chunks[0], b.head) {
			b.head, same = chunks[0], 0
		}
	}
	b.end = end
	if w.err != nil {
		*b = Body{}
		return w.err
	}
	b.sum(same)
	return nil
}

// encodeEntries brings the parts up to date, and returns how many at the start stayed the same.
func (b *Body) encodeEntries(w *Writer, rules Rules, entries []*projections.Entry) (same int, end progress) {
	b.parts = slices.Delete(b.parts, min(len(entries), len(b.parts)), len(b.parts))
	b.parts = append(b.parts, make([]part, len(entries)-len(b.parts))...)
	same, end = len(entries), b.start
	for i, e := range entries {
		p := &b.parts[i]
		if now := (source{e, i >= len(entries)-rules.Marks, end}); p.source != now {
			same, w.known = min(same, i), p.images
			turn := Turn{Entry: w.fitImages(e, &b.Params), Traits: b.Traits, Marked: now.marked}
			p.source, p.after = now, rules.advance(w, &turn, end)
			b.format.Turn(w, turn)
			p.chunks, p.images = w.take()
		}
		end = p.after
	}
	return same, end
}

// sum hashes the body from a part on.
func (b *Body) sum(from int) {
	var d digest
	if from == 0 {
		d = digest{state: sha256.New().(hash.Cloner)}.with(b.head)
	} else {
		d = b.parts[from-1].digest
	}
	for i := from; i < len(b.parts); i++ {
		d = d.with(b.appendPart(nil, i)...)
		b.parts[i].digest = d
	}
	d = d.with(closing)
	b.hash, b.size = hex.EncodeToString(d.state.Sum(nil)), d.size
}

func (b *Body) appendPart(chunks [][]byte, i int) [][]byte {
	if i > 0 || !bytes.HasSuffix(b.head, []byte("[")) {
		chunks = append(chunks, comma)
	}
	return append(chunks, b.parts[i].chunks...)
}

// Hash returns the SHA-256 of the bytes, in hex.
func (b *Body) Hash() string { return b.hash }

// Len returns how many bytes there are.
func (b *Body) Len() int64 { return b.size }

// Reader returns the bytes. It stays valid when b is encoded again.
func (b *Body) Reader() io.Reader {
	chunks := append(make(net.Buffers, 0, 2*len(b.parts)+2), b.head)
	for i := range b.parts {
		chunks = b.appendPart(chunks, i)
	}
	chunks = append(chunks, closing)
	return &chunks
}

// Origin returns the origin of the reply to this request.
func (b *Body) Origin() Origin { return b.end.origin }

// HasImages reports whether the request holds an image.
func (b *Body) HasImages() bool {
	return slices.ContainsFunc(b.parts, func(p part) bool { return len(p.images) > 0 })
}
