package search

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	_ "taskhost/fixtures/seeded"
	"taskhost/host/workspace/files"

	"taskhost/host/workspace/ignore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func put(t testing.TB, root, name, text string) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func joined(pieces string, most int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(strings.Split(pieces, "¦")), 1, most), func(p []string) string { return strings.Join(p, "") })
}

// agree compares the lines that we match with those that package regexp does.
func agree(t interface{ Fatalf(string, ...any) }, expression, text string) {
	pattern, err := Compile(expression, false)
	if err != nil {
		return
	}
	re := regexp.MustCompile(expression)
	var want []int
	offset := 0
	spans := regexp.MustCompile("(?m)"+expression).FindAllStringIndex(text, maxSpans)
	for line := range strings.Lines(text) {
		matches := re.MatchString(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		if pattern.spanning != nil {
			matches = slices.ContainsFunc(spans, func(span []int) bool {
				return span[0] < offset+len(line) && max(span[1], span[0]+1) > offset
			})
		}
		if matches {
			want = append(want, offset)
		}
		offset += len(line)
	}
	if got := slices.Collect(pattern.scanner().matches([]byte(text), func() bool { return false })); !slices.Equal(got, want) {
		t.Fatalf("%q in %.200q: got lines at %v, want %v", expression, text, got, want)
	}
}

func TestMatchesAgreeWithRegexp(t *testing.T) {
	expressions := joined(`a¦ab¦K¦s¦é¦É¦.¦*¦+¦?¦|¦(a|bk)¦(¦)¦^¦$¦\b¦\B¦\w¦\s¦[^a]¦(?i)¦{2}¦\n¦ ¦\x{FFFD}¦(?s)¦\z`, 6)
	texts := joined("a¦ab¦AB¦b¦k¦K¦\u212a¦s¦\u017f¦é¦É¦ ¦\n¦\r\n¦\xff¦@[`{", 30)
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			agree(t, expressions.Draw(t, "expression"), texts.Draw(t, "text"))
		}
	})
}

func TestMatchingSurvivesTooManyStates(t *testing.T) {
	var text strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&text, "%b\n", i*7919)
	}
	agree(t, `[01]*1[01]{14}0{5}$`, text.String())
}

func FuzzMatches(f *testing.F) {
	f.Add(`(?i)^func \w+|é$`, "FUNC a\r\ncafÉ")
	f.Fuzz(func(t *testing.T, expression, text string) { agree(t, expression, text) })
}

func names(t testing.TB, tree Tree) []string {
	t.Helper()
	files, err := Files(t.Context(), tree)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	return names
}

func TestIgnoringAgreesWithGit(t *testing.T) {
	root := files.RealPath(t.TempDir())
	git := func(args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = root, []string{"HOME=" + root, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Skipf("git: %v", err)
		}
		return string(out)
	}
	git("init")
	for _, folder := range []string{"", "a/", "a/a/", "a/b/", "b/", "b/a/b/"} {
		for _, name := range []string{"x", "x.o", "é y", "{x}", "#1", "ab"} {
			put(t, root, folder+name, "")
		}
	}
	patterns := joined(`a¦b¦x¦/¦/¦*¦**/¦/**¦.o¦?b¦[a-x]¦[!a]¦{x}¦\#1¦#1¦é\ y¦*[[:digit:]]`, 3)
	files := rapid.Custom(func(t *rapid.T) (text string) {
		for range rapid.IntRange(0, 4).Draw(t, "lines") {
			pattern := patterns.Filter(func(p string) bool { return !strings.Contains(p, "***") && !strings.Contains(p, "//") }).Draw(t, "pattern")
			text += rapid.SampledFrom([]string{"", "", "!"}).Draw(t, "sign") + pattern + rapid.SampledFrom([]string{"\n", "\r\n", " \n"}).Draw(t, "end")
		}
		return text
	})
	for seed := range 150 {
		var rules []string
		for i, name := range []string{".git/info/exclude", ".gitignore", "a/.gitignore"} {
			rules = append(rules, files.Example(3*seed+i))
			put(t, root, name, rules[i])
		}
		want := strings.FieldsFunc(git("ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		if got := names(t, Tree{Sources: ignore.Sources{Root: root}}); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Fatalf("with %q\n got %q\nwant %q", rules, got, want)
		}
		// A search of a folder that is not itself ignored obeys the rules above it.
		want = slices.DeleteFunc(want, func(name string) bool { return !strings.HasPrefix(name, "a/b/") })
		if len(want) > 0 {
			if got := names(t, Tree{Sources: ignore.Sources{Root: filepath.Join(root, "a", "b")}}); "a/b/"+strings.Join(got, " a/b/") != strings.Join(want, " ") {
				t.Fatalf("in a/b with %q\n got %q\nwant %q", rules, got, want)
			}
		}
	}
}

func TestGrepStopsAtTheSamePlaceEveryTime(t *testing.T) {
	root := files.RealPath(t.TempDir())
	put(t, root, "0 binary", "hit\x00")
	for i := range 50 {
		put(t, root, fmt.Sprintf("f%02d", i), "\uFEFFhit\n"+strings.Repeat("padding\n", 20000*(i%3))+"hit\n")
	}
	files, _ := Files(t.Context(), Tree{Sources: ignore.Sources{Root: root}})
	pattern, _ := Compile("^hit$", false)
	for limit, want := range map[int]string{5: "3 f02 [{1 hit true}] true", 100: "50 f49 [{1 hit true} {20002 hit true}] false"} {
		found, err := Grep(t.Context(), root, files, Query{Pattern: pattern, Limit: limit, Show: func(line []byte) string { return string(line) }})
		last := found.Hits[len(found.Hits)-1]
		if got := fmt.Sprintf("%d %s %v %v", len(found.Hits), last.Name, last.Lines, found.More); got != want || err != nil {
			t.Errorf("limit %d: got %s, %v", limit, got, err)
		}
	}
}
