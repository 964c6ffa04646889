package markup

import (
	"html"
	"regexp"
	"strings"
	"sync"
)

// escapes matches a terminal's control sequences, an unfinished last one too.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]?|\][^\a\x1b\n]*(\a|\x1b\\)?|[ -/]*[0-~]?)`)
})

// output renders what a program printed as a terminal would leave it, without colour.
func output(out *strings.Builder, text string) {
	if text == "" {
		return
	}
	if strings.Contains(text, "\x1b") {
		text = escapes().ReplaceAllLiteralString(text, "")
	}
	out.WriteString("<div>")
	for line := range strings.Lines(text) {
		content := strings.TrimRight(line, "\r\n")
		out.WriteString(html.EscapeString(content[strings.LastIndexByte(content, '\r')+1:]))
		if strings.HasSuffix(line, "\n") {
			out.WriteByte('\n')
		}
	}
	out.WriteString("</div>")
}
