package blame

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "taskhost/fixtures/seeded" // so that what is drawn is repeatable
)

func text(lines []string) []byte {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(line + "\n")
	}
	return []byte(out.String())
}

func TestMatchedLinesAreEqualAndInOrder(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"", "}", "a", "b", "@@ -1 +1 @@", "+x", "-x", `\`, "c", "d", "e"}), 0, 40)
	rapid.Check(t, func(t *rapid.T) {
		before, after := lines.Draw(t, "before"), lines.Draw(t, "after")
		last := -1
		for i, source := range matchLines(before, after) {
			if source < 0 {
				continue
			}
			if source <= last || before[source] != after[i] {
				t.Fatalf("line %d is matched with %d, after %d", i, source, last)
			}
			last = source
		}
	})
}

func TestEveryLineKeepsItsWriter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		file := newTrackedFile()
		var lines []string
		var want []origin
		for edit := range rapid.IntRange(1, 12).Draw(t, "edits") {
			by := origin(rapid.SampledFrom([]int{0, edit + 1}).Draw(t, "writer"))
			for place := range rapid.IntRange(1, 3).Draw(t, "places") {
				from := rapid.IntRange(0, len(lines)).Draw(t, "from")
				to := rapid.IntRange(from, min(from+2, len(lines))).Draw(t, "to")
				lines, want = slices.Delete(lines, from, to), slices.Delete(want, from, to)
				for i := range rapid.IntRange(0, 6).Draw(t, "added") {
					lines, want = slices.Insert(lines, from, fmt.Sprint("line ", edit, place, i)), slices.Insert(want, from, by)
				}
			}
			if by == nobody {
				file.editedOutside(text(lines))
			} else {
				file.written(text(lines), by)
			}
			if !slices.Equal(file.origins, want) {
				t.Fatalf("got %v, want %v", file.origins, want)
			}
		}
	})
}

func TestLinesThatComeBack(t *testing.T) {
	const long = "a distinctive line"
	for name, c := range map[string]struct {
		after func(f *trackedFile)
		want  []origin
	}{
		"a repeated line between two edits stays": {func(f *trackedFile) { f.written(text([]string{"x", "}", "}", "y"}), 2) }, []origin{2, 1, 1, 2}},
		"a person moves a line":                   {func(f *trackedFile) { f.editedOutside(text([]string{"}", "}", "end", "  " + long})) }, []origin{1, 1, 1, 1}},
		"a person copies a line":                  {func(f *trackedFile) { f.editedOutside(text([]string{long, "}", "}", "end", long})) }, []origin{1, 1, 1, 1, 0}},
		"a person types a short line again": {func(f *trackedFile) {
			f.editedOutside(text([]string{long}))
			f.editedOutside(text([]string{long, "}"}))
		}, []origin{1, 0}},
		"git brings a version back": {func(f *trackedFile) {
			f.editedOutside(nil)
			f.editedOutside(text([]string{long, "}", "}", "end"}))
		}, []origin{1, 1, 1, 1}},
	} {
		file := newTrackedFile()
		file.written(text([]string{long, "}", "}", "end"}), 1)
		c.after(file)
		if !slices.Equal(file.origins, c.want) {
			t.Errorf("%s: got %v, want %v", name, file.origins, c.want)
		}
	}
}
