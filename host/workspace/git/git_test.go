package git

import (
	"slices"
	"strings"
	"testing"
)

func TestApplyEdits(t *testing.T) {
	lines := func(text string) []string { return slices.Collect(strings.Lines(text)) }
	for name, c := range map[string]struct {
		edits []edit
		want  string // empty for a conflict
	}{
		"neighbours":              {[]edit{{1, 2, lines("B\n")}, {0, 1, lines("A\n")}}, "A\nB\nc\n"},
		"an insertion beside one": {[]edit{{1, 2, lines("B\n")}, {1, 1, lines("x\n")}}, "a\nx\nB\nc\n"},
		"the same edit":           {[]edit{{1, 2, nil}, {1, 2, nil}, {2, 3, lines("C\n")}}, "a\nC\n"},
		"one line":                {[]edit{{0, 2, nil}, {1, 2, lines("B\n")}}, ""},
		"an insertion inside":     {[]edit{{0, 2, nil}, {1, 1, lines("x\n")}}, ""},
		"two insertions":          {[]edit{{0, 0, lines("x\n")}, {0, 0, lines("y\n")}}, ""},
		"perhaps one line twice":  {[]edit{{0, 1, lines("A\nx\n")}, {1, 1, lines("x\n")}}, ""},
		"a lost newline":          {[]edit{{2, 3, lines("c")}, {3, 3, lines("d\n")}}, ""},
	} {
		if got, ok := applyEdits(lines("a\nb\nc\n"), c.edits); got != c.want || ok != (c.want != "") {
			t.Errorf("%s: got %q, %v", name, got, ok)
		}
	}
}
