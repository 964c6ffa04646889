package syntax

import (
	"fmt"
	"iter"
	"strings"
)

// DiffLine is a line of a unified diff.
type DiffLine struct {
	// Mark is the first byte of Text: '+', '-', a space, or '@' for the header of a hunk.
	Mark byte
	Text string
	// Number counts in the old file for a removed line, and otherwise in the new one.
	Number int
}

// DiffLines reads the hunks of one file's unified diff. It skips the file's header and remarks on the last newline.
func DiffLines(unified string) iter.Seq[DiffLine] {
	return func(yield func(DiffLine) bool) {
		var before, after int
		begun := false
		for text := range strings.Lines(unified) {
			text = strings.TrimRight(text, "\r\n")
			number := after
			switch {
			case strings.HasPrefix(text, "@@ "):
				before, after, begun = hunkStart(text, " -"), hunkStart(text, " +"), true
			case !begun || text == "" || text[0] == '\\':
				continue
			case text[0] == '+':
				after++
			case text[0] == '-':
				number, before = before, before+1
			default:
				before, after = before+1, after+1
			}
			if !yield(DiffLine{text[0], text, number}) {
				return
			}
		}
	}
}

// hunkStart reads the first line number of one side from a hunk's header.
func hunkStart(header, side string) (n int) {
	_, rest, _ := strings.Cut(header, side)
	_, _ = fmt.Sscanf(rest, "%d", &n) // A header without a number counts from 0.
	return n
}
