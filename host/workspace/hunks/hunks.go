// Package hunks reads unified diffs.
package hunks

import (
	"strconv"
	"strings"
)

// The marks of a hunk's lines.
const (
	Kept    = ' '
	Removed = '-'
	Added   = '+'
)

// Line is a line of a hunk. Its text ends in a newline if the file's line does.
type Line struct {
	Mark byte
	Text string
}

// Hunk is a stretch of lines in which two texts differ.
type Hunk struct {
	// Old and New are how many lines precede it in each text.
	Old, New int
	Lines    []Line
}

// Before returns the hunk's lines in the old text.
func (h Hunk) Before() []string { return h.without(Added) }

// After returns the hunk's lines in the new text.
func (h Hunk) After() []string { return h.without(Removed) }

func (h Hunk) without(mark byte) (texts []string) {
	for _, line := range h.Lines {
		if line.Mark != mark {
			texts = append(texts, line.Text)
		}
	}
	return texts
}

// Parse returns the hunks of a patch, and passes over its headers.
func Parse(patch string) (all []Hunk) {
	var h *Hunk // nil between hunks
	for line := range strings.Lines(patch) {
		header, isHeader := strings.CutPrefix(line, "@@ -")
		switch mark := line[0]; {
		case isHeader:
			oldRange, newRange, _ := strings.Cut(header, " +")
			all = append(all, Hunk{Old: linesBefore(oldRange), New: linesBefore(newRange)})
			h = &all[len(all)-1]
		case h == nil:
		case mark == Kept || mark == Removed || mark == Added:
			h.Lines = append(h.Lines, Line{mark, line[1:]})
		case mark == '\n': // Git can be set to leave the mark off an empty line.
			h.Lines = append(h.Lines, Line{Kept, line})
		case mark == '\\' && len(h.Lines) > 0: // "\ No newline at end of file"
			last := &h.Lines[len(h.Lines)-1]
			last.Text = strings.TrimSuffix(last.Text, "\n")
		default:
			h = nil
		}
	}
	return all
}

// linesBefore reads "LINE" or "LINE,COUNT". Lines count from 1, and an empty range names the line before it.
func linesBefore(text string) int {
	text, _, _ = strings.Cut(text, " ")
	first, count, _ := strings.Cut(text, ",")
	line, _ := strconv.Atoi(first)
	if count != "0" {
		line--
	}
	return max(line, 0)
}
