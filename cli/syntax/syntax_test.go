package syntax

import (
	"strings"
	"testing"
)

func marked(language, code string) string {
	lexer := For(language)
	var lines []string
	for line := range strings.SplitSeq(code, "\n") {
		var text strings.Builder
		for _, token := range lexer.Line(line) {
			if token.Kind == Plain {
				text.WriteString(token.Text)
			} else {
				text.WriteString(string(token.Kind[0]) + "‹" + token.Text + "›")
			}
		}
		lines = append(lines, text.String())
	}
	return strings.Join(lines, "\n")
}

func TestLine(t *testing.T) {
	for _, c := range [][3]string{
		{"Go", `if x1 := "a\"//"; 0x1F // iffy`, `k‹if› x1 := s‹"a\"//"›; n‹0x1F› c‹// iffy›`},
		{"go", "a /* b\nif */ go `\n`", "a c‹/* b›\nc‹if */› k‹go› s‹`›\ns‹`›"},
		{"rs", `fn f<'a, 'b>(c: &'a str) { '\n' }`, `k‹fn› f<'a, 'b>(c: &'a str) { s‹'\n'› }`},
		{"sh", `echo $# # count`, `echo $# c‹# count›`},
		{"py", "\"unclosed\npass", "s‹\"unclosed›\nk‹pass›"},
		{"sql", "SELECT 漢字", "k‹SELECT› 漢字"},
		{"diff", "-a\n+b", "r‹-a›\na‹+b›"},
		{"", "if 1", "if 1"},
	} {
		if got := marked(c[0], c[1]); got != c[2] {
			t.Errorf("%s gives %s, want %s", c[1], got, c[2])
		}
	}
}

func FuzzTokensAddUpToTheLine(f *testing.F) {
	f.Add(`"\`, "'")
	f.Add("/*", "*/\xff '")
	f.Fuzz(func(t *testing.T, first, second string) {
		for i := range languages {
			lexer := Lexer{language: &languages[i]}
			for _, line := range []string{first, second} {
				var whole strings.Builder
				for _, token := range lexer.Line(line) {
					whole.WriteString(token.Text)
				}
				if whole.String() != line {
					t.Errorf("%s: %q became %q", languages[i].names, line, whole.String())
				}
			}
		}
	})
}
