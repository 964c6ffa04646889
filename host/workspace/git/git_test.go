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

func FuzzOutput(f *testing.F) {
	f.Add(":100644 120000 aa bb T\x00link\x00:000000 100644 00 cc A\x00new\x00\x00diff --git a b\n@@ -1 +0,0 @@\n-a\ndiff --git a b\n@@ -0,0 +1 @@\n+b\n")
	f.Add(":100644 100644 aa bb M\x00a\x003\t4\ta\x00")
	f.Add("tree\x00100644 aa 1\ta\x00100644 bb 2\ta\x00100644 cc 3\tb\x00")
	f.Fuzz(func(t *testing.T, out string) {
		changes, rest := parseChanges(out)
		if !strings.HasSuffix(out, rest) || len(parseCounts(out)) != len(changes) {
			t.Errorf("got %v and %q", changes, rest)
		}
		var patches strings.Builder
		for _, c := range parsePatches(out, false) {
			patches.WriteString(c.Patch)
		}
		if !strings.Contains(rest+"\n", patches.String()) {
			t.Errorf("the patches %q are not in the output", patches.String())
		}
		_, conflicts := parseMerge(out)
		for _, c := range conflicts {
			if !strings.Contains(out, c.name) || !strings.Contains(out, c.theirs.ID) {
				t.Errorf("got %v", c)
			}
		}
		// Hunks that do not fit their file must be refused, or applied within it.
		applyEdits([]string{"a\n", "b\n"}, editsOf(out))
	})
}
