package tools

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/event"
)

const (
	// minSecret spares short keys, which are placeholders such as "ollama" and also ordinary words.
	minSecret   = 16
	replacement = "\uFFFD"
)

// Mask replaces keys by labels. A label holds 32 bits of its key's hash, so
// that whoever has the key can put it back. The zero Mask hides nothing.
type Mask struct {
	keys [][]byte // longest first, so that a key inside another leaves no remainder
}

var labelPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[masked key [0-9a-f]{8}\]`) })

func label(key []byte) []byte { return []byte("[masked key " + event.Hash(key)[:8] + "]") }

// With returns a mask that also hides these secrets.
func (m Mask) With(secrets ...string) Mask {
	keys := slices.Clone(m.keys)
	for _, secret := range secrets {
		if len(secret) >= minSecret && !slices.ContainsFunc(keys, func(key []byte) bool { return string(key) == secret }) {
			keys = append(keys, []byte(secret))
		}
	}
	slices.SortStableFunc(keys, func(a, b []byte) int { return len(b) - len(a) })
	return Mask{keys}
}

// Bytes returns data with its keys masked, which may be data itself.
func (m Mask) Bytes(data []byte) []byte {
	for _, key := range m.keys {
		if bytes.Contains(data, key) {
			data = bytes.ReplaceAll(data, key, label(key))
		}
	}
	return data
}

// Text returns text with its keys masked, as valid UTF-8.
func (m Mask) Text(text string) string {
	if len(m.keys) > 0 {
		text = string(m.Bytes([]byte(text)))
	}
	return strings.ToValidUTF8(text, replacement)
}

// Restore undoes [Mask.Bytes].
func (m Mask) Restore(data []byte) []byte {
	for _, key := range m.keys {
		data = bytes.ReplaceAll(data, label(key), key)
	}
	return data
}

// AddsLabel reports whether after has more labels in it than before.
func AddsLabel(before, after []byte) bool {
	return len(labelPattern().FindAllIndex(after, -1)) > len(labelPattern().FindAllIndex(before, -1))
}

// settled returns how much of data can be masked without seeing what follows:
// it stops short of anything that may be the start of a key, and splits none.
func (m Mask) settled(data []byte) int {
	end := len(data)
	// Only a key that overlaps itself, such as a row of x's, can push the end back this far.
	for moved := true; moved && len(data)-end < 4<<10; {
		moved = false
		for _, key := range m.keys {
			for i := max(0, end-len(key)+1); i < end; i++ {
				if n := min(len(key), len(data)-i); bytes.Equal(data[i:i+n], key[:n]) {
					end, moved = i, true
				}
			}
		}
	}
	return end
}
