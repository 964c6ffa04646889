package ignore

import "testing"

// The search package checks these rules against git itself.

func FuzzParseIgnore(f *testing.F) {
	f.Add("# c\n!/a/**/b\\ \r\n[[:alpha:]]{x}/", "a/b")
	f.Fuzz(func(t *testing.T, text, path string) {
		always := &Rules{rules: parseIgnore(text + "\n*\n")}
		(&Rules{rules: parseIgnore(text)}).Ignores(path, path, true)
		if !always.Ignores(path, "name", false) {
			t.Error("the last rule did not decide")
		}
	})
}
