package tools

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"taskhost/host/secret"
)

const replacement = "\uFFFD"

// Bounds say how much of a stream an [Output] keeps and shows, in bytes.
type Bounds struct {
	Head, Tail int
	// Live is how much is shown as it arrives. Past that, only the tail follows, at the end.
	Live int
}

// Output collects a command's output in bounded memory. Keys are masked and
// characters kept whole however the stream is cut. It is safe for concurrent use.
type Output struct {
	bounds Bounds
	latest func() secret.Mask // nil if the mask never changes

	mu         sync.Mutex
	mask       secret.Mask
	show       func(string)
	pending    []byte // may be the start of a key or of a character
	holding    bool   // everything waits in pending until the command ends: see [Box.holdForDotenvs]
	head, tail []byte
	total      int64
	shown      int64
	openWhole  func() *wholeFile // nil unless what is left out should be kept
	whole      *wholeFile        // nil until something is left out
}

// NewOutput returns an empty Output. It calls show, unless nil, with the live text.
func NewOutput(mask secret.Mask, bounds Bounds, show func(text string)) *Output {
	return &Output{mask: mask, bounds: bounds, show: show}
}

// CommandOutput returns an Output for a command. It looks at the task's .env files again
// before it takes each piece, since the command may have just written a secret there.
func (b *Box) CommandOutput(bounds Bounds, show func(text string)) *Output {
	out := NewOutput(b.Mask(), bounds, show)
	out.latest = b.latestMask
	return out
}

// maxHeld is how much output can wait for a command's end. No more than this is read of a .env file.
const maxHeld = 1 << 20

// holdForDotenvs keeps a script's output back until it ends, if the script gives a .env file to tee.
// tee prints a secret before the file has it, and only the file shows that it is one.
func (b *Box) holdForDotenvs(script string, out *Output) {
	for _, afterTee := range strings.Split(script, "tee ")[1:] {
		arguments := afterTee[:strings.IndexAny(afterTee+"\n", "|&;<>)\n")]
		for word := range strings.FieldsSeq(arguments) {
			if path := strings.Trim(word, `"'`); secret.IsDotenv(path) {
				out.holding = true
				if f, err := b.Locate(path); err == nil && !f.Outside {
					b.RefreshSecrets(f.Path)
				}
			}
		}
	}
}

// KeepWhole has the output kept in a file too, once it is too long for its bounds.
func (o *Output) KeepWhole(open func() *wholeFile) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.openWhole = open
}

// Write never fails.
func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.holding && len(o.pending) < maxHeld {
		o.pending = append(o.pending, p...)
	} else {
		o.pass(p)
	}
	return len(p), nil
}

// pass takes what is pending and then p, except for an end that the next piece may complete.
func (o *Output) pass(p []byte) {
	o.holding = false
	if o.latest != nil {
		o.mask = o.latest()
	}
	data := p
	if len(o.pending) > 0 {
		o.pending = append(o.pending, p...)
		data = o.pending
	}
	end := len(wholeRunes(data[:o.mask.Settled(data)]))
	o.take(data[:end])
	o.pending = append(o.pending[:0], data[end:]...)
}

func (o *Output) stopHolding() {
	if o.holding {
		o.pass(nil)
	}
}

func (o *Output) take(data []byte) {
	data = o.mask.Bytes(data)
	if o.show != nil && o.shown == o.total {
		live := cut(data, o.bounds.Live-int(o.shown))
		o.shown += int64(len(live))
		if len(live) > 0 {
			o.show(validText(live))
		}
	}
	o.keep(data)
	fillingHead := int64(len(o.head)) == o.total
	o.total += int64(len(data))
	if fillingHead {
		part := cut(data, o.bounds.Head-len(o.head))
		o.head, data = append(o.head, part...), data[len(part):]
	}
	if len(o.tail) > 2*o.bounds.Tail {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.bounds.Tail:]...)
	}
	o.tail = append(o.tail, data...)
}

// keep writes data to the file of the whole output. That file is made only once the head and the tail cannot hold everything.
func (o *Output) keep(data []byte) {
	room := int64(o.bounds.Head + o.bounds.Tail)
	if o.openWhole != nil && o.total <= room && o.total+int64(len(data)) > room {
		o.whole = o.openWhole()
		data = slices.Concat(o.head, o.tail, data)
	}
	if o.whole != nil {
		o.whole.write(data)
	}
}

// Close marks the end of the stream.
func (o *Output) Close() {
	o.mu.Lock()
	o.stopHolding()
	o.take(o.pending)
	o.pending = nil
	if o.whole != nil {
		o.whole.finish()
	}
	o.mu.Unlock()
	o.Hide()
}

// Hide ends the live text, after showing the tail of whatever was past its limit. The Output goes on collecting.
func (o *Output) Hide() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopHolding()
	if unseen := o.total - o.shown; o.show != nil && unseen > 0 {
		end := lastBytes(o.tail, int(min(unseen, int64(o.bounds.Tail))))
		o.show(omitted(unseen-int64(len(end))) + validText(end))
	}
	o.show = nil
}

// Text returns the head and the tail, with a note of what lay between.
func (o *Output) Text() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text()
}

// Drain returns [Output.Text] as a model should see it, and starts afresh.
func (o *Output) Drain() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	text := plainText(o.text())
	if o.whole != nil {
		text = addLine(text, o.whole.finish())
		o.whole = nil
	}
	o.head, o.tail, o.total, o.shown = nil, nil, 0, 0
	return text
}

// Tail returns only the tail, and whether anything came before it.
func (o *Output) Tail() (text string, truncated bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	tail := lastBytes(o.tail, o.bounds.Tail)
	// A replacement character is longer than the byte that it stands for.
	valid := []byte(validText(tail))
	kept := lastBytes(valid, o.bounds.Tail)
	return string(kept), int64(len(tail)) < o.total || len(kept) < len(valid)
}

func (o *Output) text() string {
	tail := lastBytes(o.tail, o.bounds.Tail)
	return validText(o.head) + omitted(o.total-int64(len(o.head)+len(tail))) + validText(tail)
}

// clip shortens valid text to its head and tail, if it is over limit.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := cut([]byte(text[:limit]), limit/2), lastBytes([]byte(text[len(text)-limit:]), limit/2)
	return string(head) + omitted(int64(len(text)-len(head)-len(tail))) + string(tail)
}

func omitted(n int64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("\n[… %d bytes omitted …]\n", n)
}

func validText(data []byte) string { return strings.ToValidUTF8(string(data), replacement) }

// cut returns the first n bytes of data, or fewer so as not to split a character.
func cut(data []byte, n int) []byte {
	if len(data) <= n {
		return data
	}
	return wholeRunes(data[:n])
}

// wholeRunes drops an unfinished character from the end of data.
func wholeRunes(data []byte) []byte {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}

// lastBytes returns the last n bytes of data, or fewer so as not to split a character.
func lastBytes(data []byte, n int) []byte {
	if len(data) < n {
		return data
	}
	data = data[len(data)-n:]
	for range utf8.UTFMax - 1 {
		if len(data) > 0 && !utf8.RuneStart(data[0]) {
			data = data[1:]
		}
	}
	return data
}
