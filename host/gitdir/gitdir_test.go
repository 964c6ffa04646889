package gitdir

import (
	"slices"
	"testing"
)

func FuzzSettings(f *testing.F) {
	f.Add("[core] hooksPath = \"a b\" ; c\r\n[submodule \"x\"]\n\tpath=d")
	f.Fuzz(func(t *testing.T, text string) {
		got := Settings(text+"\n[Core]\nhookspath = last\n[other]\nhooksPath = not", "core", "hooksPath")
		if slices.Contains(got, "") || len(got) == 0 || got[len(got)-1] != "last" {
			t.Errorf("got %q", got)
		}
	})
}
