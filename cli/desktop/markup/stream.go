// Package markup turns a task's text into HTML for the desktop's page.
//
// Invariants:
//
//   - What a model or a tool wrote stays text. The only elements are this
//     package's own, the only links are http, https and mailto, and nothing
//     is loaded from anywhere.
//   - A [Stream] gives the same HTML however its text was split on the way,
//     for work and output that are linear in the text.
package markup

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// window is the most text that is rendered again when more arrives.
const window = 8 << 10

// Patch updates the HTML of a [Stream]. The receiver holds settled HTML and a
// tail. It keeps the first Keep units of the tail and appends HTML; the first
// Done units of the result are then settled, and the rest is the new tail.
// Both parts are whole elements. Units are UTF-16, as in JavaScript.
type Patch struct {
	Reset bool   `json:"reset,omitempty"` // start from nothing
	Keep  int    `json:"keep,omitempty"`
	HTML  string `json:"html"`
	Done  int    `json:"done,omitempty"`
}

// Stream renders a text that grows. The zero Stream reads Markdown.
type Stream struct {
	Plain bool // the text is a program's output

	started bool
	settled int    // bytes of the text whose HTML will not change
	seam    seam   // how the rest joins on to them
	tail    string // the HTML of the rest
	links   definitions
}

// Update returns the change that brings the HTML up to text, which must begin
// with the text of the previous call. Final says that no more will come.
func (s *Stream) Update(text string, final bool) Patch {
	html, done := s.advance(text, final)
	if final && s.settled > 0 && len(s.links) > 0 {
		// A link may be defined after its use has settled.
		*s = Stream{links: s.links}
		html, done = s.advance(text, final)
	}
	same := commonPrefix(s.tail, html)
	patch := Patch{Reset: !s.started, Keep: units(html[:same]), HTML: html[same:], Done: units(html[:done])}
	s.started, s.tail = true, html[done:]
	return patch
}

// advance renders what is not settled, and settles the first done bytes of the result.
func (s *Stream) advance(text string, final bool) (html string, done int) {
	var out strings.Builder
	for len(text)-s.settled > window {
		ahead := text[s.settled:]
		ahead = ahead[:runeStart(ahead, window)]
		n, next := lastBreak(ahead), seam{}
		if !s.Plain {
			n, next = cut(s.seam.head, ahead)
		}
		s.render(&out, ahead[:n], true)
		s.settled, s.seam = s.settled+n, next
	}
	done = out.Len()
	s.render(&out, text[s.settled:], final)
	return out.String(), done
}

func (s *Stream) render(out *strings.Builder, text string, whole bool) {
	if s.Plain {
		output(out, text)
		return
	}
	if s.seam.joined {
		out.WriteString(`<div class="seam"></div>`)
	}
	// A definition that is still arriving must not be remembered.
	if defined := markdown(out, s.seam.head+text, s.links); whole {
		s.links = s.links.with(defined)
	}
}

// lastBreak returns the length of text up to its last line break, or else its last space, or else all of it.
func lastBreak(text string) int {
	for _, separator := range []byte{'\n', ' '} {
		if i := strings.LastIndexByte(text, separator); i >= 0 {
			return i + 1
		}
	}
	return len(text)
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return runeStart(b, n)
}

func runeStart(s string, i int) int {
	for back := 0; back < utf8.UTFMax-1 && i > 0 && i < len(s) && !utf8.RuneStart(s[i]); back++ {
		i--
	}
	return i
}

func units(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}
