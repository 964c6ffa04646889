package hunks

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	const patch = "--- a\n+++ b\n@@ -3,0 +4 @@ func f() { // 1,0 +9\n+added\n@@ -7,2 +8,2 @@\n\n--- old\n+new\n\\ No newline at end of file\n" +
		"diff --git a b\n--- a\n+++ /dev/null\n@@ -1 +0,0 @@\n-gone\n"
	var got []string
	for _, h := range Parse(patch) {
		got = append(got, fmt.Sprintf("%d %q %d %q", h.Old, h.Before(), h.New, h.After()))
	}
	want := []string{`3 [] 3 ["added\n"]`, `6 ["\n" "-- old\n"] 7 ["\n" "new"]`, `0 ["gone\n"] 0 []`}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
