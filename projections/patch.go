package projections

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"taskhost/eventlog/event"
)

// Hunks returns the unified diff of two texts from its first "@@" line on, or
// "" if they are the same. It is an anchored diff, which takes O(n log n) time
// however many lines differ.
func Hunks(before, after []byte) string {
	if _, hunks, differ := strings.Cut(string(diff.Diff("a", before, "b", after)), "\n@@ "); differ {
		return "@@ " + hunks
	}
	return ""
}

// HunksOf returns the [Hunks] of a tool's diff.
func HunksOf(d event.Diff) string {
	var before []byte
	if d.Old != nil {
		before = []byte(*d.Old)
	}
	return Hunks(before, []byte(d.New))
}

// DiffContext is how many unchanged lines a diff shows around a change.
const DiffContext = 3

// Excerpt returns the lines in which two texts differ, with some lines of context on either side.
func Excerpt(before, after string, context int) (string, string) {
	start, end := CommonEnds(before, after)
	start, end = widen(before, start, end, context)
	return before[start : len(before)-end], after[start : len(after)-end]
}

// CommonEnds returns how many bytes a and b share at the start, and how many more at the end.
func CommonEnds(a, b string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for end < shorter-start && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// widen gives back enough of the common ends for whole lines of context.
func widen(text string, start, end, lines int) (int, int) {
	stop := len(text) - end
	for range lines + 1 {
		start = max(0, strings.LastIndexByte(text[:start], '\n'))
		line, _, _ := strings.Cut(text[stop:], "\n")
		stop = min(len(text), stop+len(line)+1)
	}
	if start > 0 {
		start++
	}
	return start, len(text) - stop
}
