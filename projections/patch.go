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
