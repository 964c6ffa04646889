package blame

import (
	"fmt"
	"slices"
	"strings"

	"taskhost/projections"
)

// maxTable bounds the table with which the lines of one hunk are matched exactly.
const maxTable = 1 << 20

// matchLines returns, for each line of after, its index in before, or -1 if it is new.
//
// The anchored diff is fast on any input, but it pairs only lines that are
// unique or next to a unique one. So each hunk of it is matched again exactly.
func matchLines(before, after []string) []int {
	sources := make([]int, len(after))
	old, next := 0, 0
	keepUntil := func(end int) {
		for ; next < end; old, next = old+1, next+1 {
			sources[next] = old
		}
	}
	start, end := commonEnds(before, after)
	for _, h := range hunks(before[start:len(before)-end], after[start:len(after)-end]) {
		keepUntil(start + h.start)
		was, is := before[old:old+h.oldCount], after[next:next+h.count]
		if len(was)*len(is) <= maxTable {
			h.sources = commonLines(was, is)
		}
		for i, source := range h.sources {
			sources[next+i] = -1
			if source >= 0 {
				sources[next+i] = old + source
			}
		}
		old, next = old+h.oldCount, next+h.count
	}
	keepUntil(len(after))
	return sources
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

// hunk is a stretch of lines that differs between two texts.
type hunk struct {
	start    int // its first index in the new text
	count    int
	oldCount int
	sources  []int // as in matchLines, but counted from the start of the hunk
}

func hunks(before, after []string) []hunk {
	join := func(lines []string) []byte {
		if len(lines) == 0 {
			return nil
		}
		return []byte(strings.Join(lines, "\n") + "\n")
	}
	var all []hunk
	for line := range strings.Lines(projections.Hunks(join(before), join(after))) {
		if line[0] == '@' {
			var start int
			_, header, _ := strings.Cut(line, "+")
			_, _ = fmt.Sscan(strings.Replace(header, ",", " ", 1), &start) // The diff always writes a number here.
			all = append(all, hunk{start: max(start-1, 0)})
			continue
		}
		h := &all[len(all)-1]
		switch line[0] {
		case '-':
			h.oldCount++
		case '+':
			h.sources = append(h.sources, -1)
			h.count++
		default:
			h.sources = append(h.sources, h.oldCount)
			h.oldCount++
			h.count++
		}
	}
	return all
}

// commonLines is matchLines by a longest common subsequence.
func commonLines(before, after []string) []int {
	width := len(after) + 1
	// longest[i*width+j] is the length for before[i:] and after[j:].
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
	sources := make([]int, len(after))
	for i, j := 0, 0; j < len(after); {
		switch {
		case i < len(before) && before[i] == after[j]:
			sources[j] = i
			i, j = i+1, j+1
		case i < len(before) && longest[(i+1)*width+j] >= longest[i*width+j+1]:
			i++
		default:
			sources[j] = -1
			j++
		}
	}
	return sources
}
