// Package secret finds the secrets that the host can know of, and masks them.
//
// One rule, in rule.go, says which values are secret. It serves the log, the
// model, diffs and traces alike. Masking guards against accidents: a command
// that encodes a secret before it prints it is not caught.
package secret

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/event"
)

// Mask replaces secrets by labels. A label holds 32 bits of a hash of its
// secret, so that the host can put the secret back. The zero Mask hides
// nothing. A Mask is never changed: its methods return another.
type Mask struct {
	entries []entry // longest first, so that a secret inside another leaves no remainder
	// salt returns what is hashed along with a short secret, which could
	// otherwise be guessed from its label.
	salt func() string
}

type entry struct {
	value, label []byte
}

var labelPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[masked key [0-9a-f]{8}\]`) })

func (m Mask) with(e entry) Mask {
	if slices.ContainsFunc(m.entries, func(known entry) bool { return bytes.Equal(known.value, e.value) }) {
		return m
	}
	m.entries = append(slices.Clip(m.entries), e)
	slices.SortStableFunc(m.entries, func(a, b entry) int { return len(b.value) - len(a.value) })
	return m
}

func (m Mask) withValue(value string) Mask {
	hashed := value
	if len(value) < longSecret && m.salt != nil {
		hashed += m.salt()
	}
	label := "[masked key " + event.Hash([]byte(hashed))[:8] + "]"
	return m.with(entry{value: []byte(value), label: []byte(label)})
}

// Merge returns a mask that also hides what other hides.
func (m Mask) Merge(other Mask) Mask {
	if other.salt != nil {
		m.salt = other.salt
	}
	for _, e := range other.entries {
		m = m.with(e)
	}
	return m
}

// In returns a mask of only those secrets that occur in data.
func (m Mask) In(data []byte) Mask {
	m.entries = slices.DeleteFunc(slices.Clone(m.entries), func(e entry) bool { return !bytes.Contains(data, e.value) })
	return m
}

// Bytes returns data with its secrets masked, which may be data itself.
func (m Mask) Bytes(data []byte) []byte {
	for _, e := range m.entries {
		if bytes.Contains(data, e.value) {
			data = bytes.ReplaceAll(data, e.value, e.label)
		}
	}
	return data
}

// Text returns text with its secrets masked, as valid UTF-8.
func (m Mask) Text(text string) string {
	if len(m.entries) > 0 {
		text = string(m.Bytes([]byte(text)))
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Replace puts one fixed word in the place of every secret in text.
func (m Mask) Replace(text, word string) string {
	for _, e := range m.entries {
		text = strings.ReplaceAll(text, string(e.value), word)
	}
	return text
}

// Restore undoes [Mask.Bytes].
func (m Mask) Restore(data []byte) []byte {
	for _, e := range m.entries {
		if bytes.Contains(data, e.label) {
			data = bytes.ReplaceAll(data, e.label, e.value)
		}
	}
	return data
}

// AddsLabel reports whether after has more labels in it than before.
func AddsLabel(before, after []byte) bool {
	return len(labelPattern().FindAllIndex(after, -1)) > len(labelPattern().FindAllIndex(before, -1))
}

// maxHeldBack bounds what [Mask.Settled] leaves for later. Only a secret that
// overlaps itself, such as a row of x's, can reach it.
const maxHeldBack = 4 << 10

// Settled returns how much of a stream's data can be masked without seeing what follows.
// That part never ends in the middle of a secret, or of something that may become one.
func (m Mask) Settled(data []byte) int {
	end := len(data)
	for moved := true; moved && len(data)-end < maxHeldBack; {
		moved = false
		for _, e := range m.entries {
			if start := e.startAcross(data, end); start < end {
				end, moved = start, true
			}
		}
	}
	return end
}

// startAcross returns the first place before end where the secret may start and run on past end. If there is none, it returns end.
func (e entry) startAcross(data []byte, end int) int {
	for i := max(0, end-len(e.value)+1); i < end; i++ {
		skipped := bytes.IndexByte(data[i:end], e.value[0])
		if skipped < 0 {
			break
		}
		i += skipped
		n := min(len(e.value), len(data)-i)
		if bytes.Equal(data[i:i+n], e.value[:n]) {
			return i
		}
	}
	return end
}
