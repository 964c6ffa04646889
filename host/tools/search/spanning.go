package search

import (
	"bytes"
	"iter"
	"regexp/syntax"
	"slices"
	"unicode"
)

// maxSpans bounds the matches that are looked for in one file. It is above any search's limit.
const maxSpans = 10_000

// spansLines reports whether a pattern asks for a newline. A class such as [^x]
// or \s merely allows one, and is matched within a line.
func spansLines(re *syntax.Regexp) bool {
	everything := re.Op == syntax.OpCharClass && slices.Equal(re.Rune, []rune{0, unicode.MaxRune}) // as in [\s\S]
	if everything || re.Op == syntax.OpAnyChar || re.Op == syntax.OpLiteral && slices.Contains(re.Rune, '\n') {
		return true
	}
	return slices.ContainsFunc(re.Sub, spansLines)
}

// spannedLines yields the offset of each line that a match touches. The data has LF endings.
func (p *Pattern) spannedLines(data []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		next := 0 // the first line that has not been yielded
		for _, match := range p.spanning.FindAllIndex(data, maxSpans) {
			start, end := match[0], max(match[1], match[0]+1)
			if start == len(data) {
				return // an empty match after the last line
			}
			if start > next {
				next += 1 + bytes.LastIndexByte(data[next:start], '\n')
			}
			for next < min(end, len(data)) {
				if !yield(next) {
					return
				}
				_, next = lineAt(data, next)
			}
		}
	}
}
