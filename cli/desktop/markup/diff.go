package markup

import (
	"html"
	"path"
	"strconv"
	"strings"

	"taskhost/cli/syntax"
)

// maxDiffLines is how much of one file's diff is drawn. All of it is counted.
const maxDiffLines = 5000

// File is the change to one file.
type File struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	HTML    string `json:"html"`
}

// Diff renders the unified diff of one file as numbered, highlighted lines.
func Diff(name, unified string) File {
	file := File{Path: name}
	var out strings.Builder
	lines := 0
	for line := range syntax.DiffLines(unified) {
		lines++
		class := ""
		switch line.Mark {
		case '+':
			class, file.Added = ` class="ins"`, file.Added+1
		case '-':
			class, file.Removed = ` class="del"`, file.Removed+1
		}
		switch {
		case lines == 1 || lines > maxDiffLines: // The first hunk needs no header.
		case line.Mark == '@':
			out.WriteString(Gap(line.Text))
		default:
			writeLine(&out, name, class, line.Number, line.Text[1:])
		}
	}
	if lines > maxDiffLines {
		out.WriteString(Gap(strconv.Itoa(lines-maxDiffLines) + " more lines: taskhost diff prints them all"))
	} else if lines == 0 {
		out.WriteString(Gap("No lines to show"))
	}
	file.HTML = out.String()
	return file
}

// Line renders one line of a file, as an unchanged line of its diff would be.
func Line(name string, number int, text string) string {
	var out strings.Builder
	writeLine(&out, name, "", number, text)
	return out.String()
}

func writeLine(out *strings.Builder, name, attributes string, number int, text string) {
	out.WriteString(`<div` + attributes + ` data-line="` + strconv.Itoa(number) + `">`)
	highlight(out, strings.TrimPrefix(path.Ext(name), "."), text)
	out.WriteString("</div>")
}

// Gap returns a line of a diff that stands for what is not shown.
func Gap(why string) string { return `<div class="gap">` + html.EscapeString(why) + "</div>" }
