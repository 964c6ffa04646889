package markup

import (
	"html"
	"strings"

	"taskhost/cli/syntax"
)

// classes names each kind of token as the style sheet does.
var classes = map[syntax.Kind]string{
	syntax.Comment: "c", syntax.String: "s", syntax.Number: "n", syntax.Keyword: "k", syntax.Added: "a", syntax.Removed: "r",
}

// highlight writes code as HTML. Its language is given by name or by file extension.
func highlight(out *strings.Builder, language, code string) {
	lexer := syntax.For(language)
	for line := range strings.Lines(code) {
		text, ended := strings.CutSuffix(line, "\n")
		for _, token := range lexer.Line(text) {
			if class := classes[token.Kind]; class != "" {
				out.WriteString(`<span class="` + class + `">` + html.EscapeString(token.Text) + "</span>")
			} else {
				out.WriteString(html.EscapeString(token.Text))
			}
		}
		if ended {
			out.WriteByte('\n')
		}
	}
}
