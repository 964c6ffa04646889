package projections

import (
	"slices"
	"strings"
	"testing"
)

func FuzzAMentionIsFoundAgain(f *testing.F) {
	for _, path := range []string{"a.go", "my notes/(a) @b", "\xff", `a"b`} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		got := Mentions("see " + Mention(path) + " please")
		canBeTyped := path != "" && !strings.ContainsAny(path, "\"\n\r\f")
		if canBeTyped && !slices.Equal(got, []string{path}) {
			t.Errorf("got %q", got)
		}
	})
}
