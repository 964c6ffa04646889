package markup

import (
	"html"
	"path"
	"strconv"
	"strings"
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
	language := strings.TrimPrefix(path.Ext(name), ".")
	var out strings.Builder
	var before, after, lines int
	for line := range strings.Lines(unified) {
		line = strings.TrimRight(line, "\r\n")
		class, number := "", after
		switch {
		case strings.HasPrefix(line, "@@ "):
			before, after = hunkStart(line, " -"), hunkStart(line, " +")
			lines++
			if lines > 1 && lines <= maxDiffLines {
				out.WriteString(Gap(line))
			}
			continue
		case lines == 0 || line == "" || line[0] == '\\':
			continue
		case line[0] == '+':
			class, after, file.Added = ` class="ins"`, after+1, file.Added+1
		case line[0] == '-':
			class, number, before, file.Removed = ` class="del"`, before, before+1, file.Removed+1
		default:
			before, after = before+1, after+1
		}
		lines++
		if lines <= maxDiffLines {
			out.WriteString(`<div` + class + ` data-line="` + strconv.Itoa(number) + `">`)
			highlight(&out, language, line[1:])
			out.WriteString("</div>")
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

// Gap returns a line of a diff that stands for what is not shown.
func Gap(why string) string { return `<div class="gap">` + html.EscapeString(why) + "</div>" }

// hunkStart reads the first line number of one side from a hunk's header.
func hunkStart(header, side string) int {
	_, rest, _ := strings.Cut(header, side)
	n, _ := strconv.Atoi(rest[:len(rest)-len(strings.TrimLeft(rest, "0123456789"))])
	return n
}
