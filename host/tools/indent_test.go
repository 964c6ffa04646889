package tools

import (
	"strings"
	"testing"
)

func FuzzReindentChangesOnlyWhitespace(f *testing.F) {
	f.Add("if a {\n\tb()\n}\n", "if a {\n    b()\n}", "if a {\n    c()\n}")
	f.Add("\t\ta\n\t\tb\n", "a\n\tb \n", "")
	f.Add("  a", "a", "\n")
	squeeze := strings.NewReplacer(" ", "", "\t", "").Replace
	f.Fuzz(func(t *testing.T, text, from, to string) {
		found, replacement, err := reindent(text, from, to)
		if err != nil {
			return
		}
		sameLines := squeeze(found) == squeeze(from) || squeeze(found)+"\n" == squeeze(from)
		if !strings.Contains(text, found) || !sameLines || squeeze(replacement) != squeeze(to) {
			t.Errorf("got %q and %q", found, replacement)
		}
	})
}
