package search

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxNeedles bounds the needles of a pattern. Each takes a pass over the file, and with more the automaton alone is faster.
const maxNeedles = 12

// needle is text that a match must contain. Searching for it runs at the speed
// of memory, and spares the automaton almost every line.
type needle struct {
	text []byte
	fold bool // text is lower-case ASCII, and stands for either case
	rare int  // the index of its least common byte
}

// needles returns texts of which every match holds at least one, or nil if it knows of none.
func needles(re *syntax.Regexp) []needle {
	switch re.Op {
	case syntax.OpLiteral:
		return literalNeedle(re)
	case syntax.OpCapture, syntax.OpPlus:
		return needles(re.Sub[0])
	case syntax.OpConcat:
		var best []needle
		for _, sub := range re.Sub {
			if found := needles(sub); found != nil && (best == nil || shortest(found) > shortest(best)) {
				best = found
			}
		}
		return best
	case syntax.OpAlternate:
		var all []needle
		for _, sub := range re.Sub {
			found := needles(sub)
			all = append(all, found...)
			if found == nil || len(all) > maxNeedles {
				return nil
			}
		}
		return all
	}
	return nil
}

func shortest(set []needle) int {
	return len(slices.MinFunc(set, func(a, b needle) int { return len(a.text) - len(b.text) }).text)
}

// literalNeedle takes the longest stretch of a literal that can be found by its bytes.
func literalNeedle(re *syntax.Regexp) []needle {
	n := needle{fold: re.Flags&syntax.FoldCase != 0}
	for part := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool {
		return r == utf8.RuneError || n.fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}) {
		if len(part) > len(n.text) {
			n.text = []byte(part)
		}
	}
	if len(n.text) == 0 {
		return nil
	}
	if n.fold {
		n.text = lowerASCII(nil, n.text)
	}
	// Roughly the bytes of source code, from the least common. Any other is rarer still.
	const commonness = "zjqkwyb:{}=vh\"xgm/_.pd)(ulfc10,oasinrte\n\t "
	for i, c := range n.text {
		if strings.IndexByte(commonness, c) < strings.IndexByte(commonness, n.text[n.rare]) {
			n.rare = i
		}
	}
	return []needle{n}
}

// index returns where the needle next occurs from an offset on, or len(data).
func (n *needle) index(data []byte, from int) int {
	for i, misses := from, 0; i+len(n.text) <= len(data); i, misses = i+1, misses+1 {
		if misses > 16+(i-from)/16 { // the byte is not rare here
			if at := bytes.Index(data[i:], n.text); at >= 0 {
				return i + at
			}
			break
		}
		skip := bytes.IndexByte(data[i+n.rare:], n.text[n.rare])
		if skip < 0 {
			break
		}
		i += skip
		if bytes.HasPrefix(data[i:], n.text) {
			return i
		}
	}
	return len(data)
}

// foldsToASCII reports whether data has a long s or a Kelvin sign. No other characters outside ASCII match its letters when case is ignored.
func foldsToASCII(data []byte) bool {
	return bytes.Contains(data, []byte("\u017f")) || bytes.Contains(data, []byte("\u212a"))
}

// lowerASCII copies data into buffer with A to Z lowered, eight bytes at a time.
func lowerASCII(buffer, data []byte) []byte {
	const ones = 0x0101010101010101
	out := slices.Grow(buffer[:0], len(data))[:len(data)]
	i := 0
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i : i+8])
		low := word & (0x7f * ones)
		capitals := (low + (0x80-'A')*ones) &^ (low + (0x7f-'Z')*ones) &^ word & (0x80 * ones)
		binary.LittleEndian.PutUint64(out[i:i+8], word|capitals>>2)
	}
	for ; i < len(data); i++ {
		out[i] = data[i]
		if 'A' <= data[i] && data[i] <= 'Z' {
			out[i] += 'a' - 'A'
		}
	}
	return out
}
