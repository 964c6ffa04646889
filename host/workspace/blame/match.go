package blame

import (
	"slices"
	"strings"

	"taskhost/host/workspace/hunks"
	"taskhost/projections"
)

// maxTable bounds the table with which the lines of one hunk are matched exactly.
const maxTable = 1 << 20

// matchLines returns, for each line of after, its index in before, or -1 if it is new.
//
// The anchored diff is fast on any input, but it pairs only lines that are
// unique or next to a unique one. So each hunk of it is matched again exactly.
func matchLines(before, after []string) (sources []int) {
	old := 0
	keepUntil := func(end int) {
		for ; len(sources) < end; old++ {
			sources = append(sources, old)
		}
	}
	start, end := commonEnds(before, after)
	for _, h := range hunks.Parse(projections.Hunks(joinLines(before[start:len(before)-end]), joinLines(after[start:len(after)-end]))) {
		keepUntil(start + h.New)
		for _, mark := range marksOf(h) {
			switch mark {
			case hunks.Added:
				sources = append(sources, -1)
			case hunks.Removed:
				old++
			default:
				keepUntil(len(sources) + 1)
			}
		}
	}
	keepUntil(len(after))
	return sources
}

func joinLines(lines []string) []byte {
	if len(lines) == 0 {
		return nil
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

// commonEnds counts the equal lines at the start and at the end. Most changes
// are small, and leaving these out makes blame several times faster.
func commonEnds(before, after []string) (start, end int) {
	most := min(len(before), len(after))
	for start < most && before[start] == after[start] {
		start++
	}
	for start+end < most && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	return start, end
}

// marksOf returns the marks of a hunk's lines. Unless the hunk is too large, as many lines as possible count as kept.
func marksOf(h hunks.Hunk) (marks []byte) {
	before, after := h.Before(), h.After()
	if len(before)*len(after) > maxTable {
		for _, line := range h.Lines {
			marks = append(marks, line.Mark)
		}
		return marks
	}
	width := len(after) + 1
	// longest[i*width+j] is the length of the longest common subsequence of before[i:] and after[j:].
	longest := make([]int32, (len(before)+1)*width)
	for i, was := range slices.Backward(before) {
		for j, is := range slices.Backward(after) {
			if was == is {
				longest[i*width+j] = longest[(i+1)*width+j+1] + 1
			} else {
				longest[i*width+j] = max(longest[(i+1)*width+j], longest[i*width+j+1])
			}
		}
	}
	for i, j := 0, 0; i < len(before) || j < len(after); {
		switch {
		case i < len(before) && j < len(after) && before[i] == after[j]:
			marks = append(marks, hunks.Kept)
			i, j = i+1, j+1
		case j == len(after) || i < len(before) && longest[(i+1)*width+j] >= longest[i*width+j+1]:
			marks = append(marks, hunks.Removed)
			i++
		default:
			marks = append(marks, hunks.Added)
			j++
		}
	}
	return marks
}
