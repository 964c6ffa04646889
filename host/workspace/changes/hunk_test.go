package changes

import (
	"bytes"
	"slices"
	"testing"

	"taskhost/host/workspace/hunks"
	"taskhost/projections"
)

func FuzzUndoingEveryHunkGivesTheOldText(f *testing.F) {
	f.Add([]byte("a\nb\nc\n"), []byte("a\nB\nc"))
	f.Add([]byte(""), []byte("@@ -1 +1 @@\n\\ x\n"))
	f.Add([]byte("-\r\n+\n"), []byte(""))
	f.Add([]byte("0\n1\n2\n3\n4\n5\n6\n7\n8\n9"), []byte("1\n2\n3\n4\n5\n6\n7\n8\n9\n"))
	f.Fuzz(func(t *testing.T, before, after []byte) {
		hunks.Parse(string(after))
		patch, text := projections.Hunks(before, after), after
		for _, h := range slices.Backward(hunks.Parse(patch)) {
			var err error
			text, err = hunkOf(h).undo(text)
			if err != nil {
				t.Fatalf("%v:\n%s", err, patch)
			}
		}
		if !bytes.Equal(text, before) {
			t.Errorf("got %q from\n%s", text, patch)
		}
	})
}
