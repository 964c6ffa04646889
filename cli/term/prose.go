package term

import (
	"slices"
	"strings"
	"unicode/utf8"

	"taskhost/cli/syntax"
)

// prose lays out streamed Markdown, a line at a time. It holds back only the
// end of the current line or table, so its cost does not grow with the reply.
// A copy can be changed without affecting the original.
type prose struct {
	style    Style
	verbatim bool   // the text is a command's output, not Markdown
	fence    string // the marker that opened the current code block
	code     syntax.Lexer
	table    []string // the lines so far of what may be a table

	raw     string // the part of the line that is not laid out yet
	row     string // the line's last row so far
	begun   bool   // part of the line is laid out
	indent  string
	heading bool
}

// How many bytes of an unfinished line are held back before its start is printed. The limit for code
// is higher, because a line that is printed whole is folded by the terminal, and is copied as one line.
const (
	proseHold = 400
	codeHold  = 2000
)

// add takes safe text and returns the rows that are now final.
func (p *prose) add(text string, width int) []string {
	var rows []string
	for p.raw += text; ; {
		hold := proseHold
		if p.literal() || !p.begun && strings.HasPrefix(p.raw, "|") {
			hold = codeHold
		}
		end := strings.IndexByte(p.raw[:min(len(p.raw), hold+1)], '\n')
		switch {
		case end >= 0:
			line, rest := p.raw[:end], p.raw[end+1:]
			rows, p.raw = append(rows, p.finishLine(line, width)...), rest
		case len(p.raw) > hold:
			rows, end = append(rows, p.endTable(width)...), cutPoint(p.raw, hold)
			laid := p.layOut(p.raw[:end], width)
			rows, p.row, p.raw = append(rows, laid[:len(laid)-1]...), laid[len(laid)-1], p.raw[end:]
			if len(p.row) > codeHold { // Spaces, combining marks and links can grow without ever filling a row.
				rows, p.row = append(rows, p.row), ""
			}
		default:
			return rows
		}
	}
}

// tail returns the rows that would follow if the text ended here.
func (p prose) tail(width int) []string {
	if p.raw == "" && !p.begun {
		return p.endTable(width)
	}
	rows := p.finishLine(p.raw, width)
	return append(rows, p.endTable(width)...)
}

func (p *prose) endTable(width int) []string {
	rows := p.grid(p.table, width)
	p.table = nil
	return rows
}

func (p *prose) literal() bool { return p.verbatim || p.fence != "" }

// finishLine takes the end of a line. A line that may belong to a table is held until the table ends.
func (p *prose) finishLine(line string, width int) (rows []string) {
	if p.begun || p.literal() || !strings.HasPrefix(strings.TrimSpace(line), "|") {
		rows = p.endTable(width)
		return append(rows, p.finishText(line, width)...)
	}
	if len(p.table) > 1 && !isTable(p.table) {
		rows = p.endTable(width)
	} else if len(p.table) == gridRows {
		rows, p.table = append(p.grid(p.table, width), ""), p.table[:2] // the next part repeats the header
	}
	p.table = append(slices.Clip(p.table), line)
	return rows
}

func (p *prose) finishText(line string, width int) []string {
	if !p.begun {
		bare := strings.TrimSpace(line)
		marker := fenceOf(bare)
		switch {
		case p.verbatim:
			return []string{line}
		case p.fence == "" && marker != "":
			language, _, _ := strings.Cut(strings.TrimSpace(bare[len(marker):]), " ")
			p.fence, p.code = marker, syntax.For(language)
			return []string{p.style.Dim(line)}
		case p.fence != "" && bare == marker && strings.HasPrefix(marker, p.fence):
			p.fence = ""
			return []string{p.style.Dim(line)}
		case p.fence != "":
			return []string{p.style.code(&p.code, line)}
		}
	}
	rows := p.layOut(line, width)
	p.row, p.begun, p.indent, p.heading = "", false, "", false
	return rows
}

func fenceOf(line string) string {
	for _, mark := range []string{"`", "~"} {
		rest := strings.TrimLeft(line, mark)
		if len(line)-len(rest) >= 3 && !strings.Contains(rest, "`") {
			return line[:len(line)-len(rest)]
		}
	}
	return ""
}

// layOut continues the current line with piece.
func (p *prose) layOut(piece string, width int) []string {
	first := !p.begun
	p.begun = true
	if p.literal() {
		return breakRows(p.row+piece, width)
	}
	if first {
		piece = untab(piece)
		bare := strings.TrimLeft(piece, " ")
		marker, _, spaced := strings.Cut(bare, " ")
		lead := len(piece) - len(bare)
		switch {
		case !spaced:
		case strings.Trim(marker, "#") == "":
			p.heading = true
		case marker == "-", marker == "*", marker == ">", len(marker) > 1 && strings.TrimLeft(marker, "0123456789") == ".":
			lead += len(marker) + 1
		}
		p.indent = strings.Repeat(" ", min(lead, width/2))
	}
	return wrap(p.row+p.inline(piece), p.indent, width)
}

// inline paints code and strong spans. Without colour their markers stay,
// since nothing else would set them apart.
func (p *prose) inline(text string) string {
	if !p.style {
		return text
	}
	if p.heading {
		return eachWord(p.style.Bold, text)
	}
	var out strings.Builder
	for {
		before, marker, inner, after := nextSpan(text)
		out.WriteString(before)
		switch marker {
		case "":
			return out.String()
		case "**":
			out.WriteString(eachWord(p.style.Bold, p.inline(inner)))
		default:
			out.WriteString(eachWord(p.style.Cyan, inner))
		}
		text = after
	}
}

// nextSpan finds the first span that opens and closes in text. Stars count
// only around whole words, which leaves 2**8 and src/**/*.go alone.
func nextSpan(text string) (before, marker, inner, after string) {
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		switch {
		case rest[0] == '`':
			marker = rest[:len(rest)-len(strings.TrimLeft(rest, "`"))]
		case strings.HasPrefix(rest, "**") && (i == 0 || strings.ContainsRune(" (", rune(text[i-1]))):
			marker = "**"
		default:
			continue
		}
		inner, after, closed := strings.Cut(rest[len(marker):], marker)
		if closed && inner != "" && (marker != "**" || strings.Trim(inner, " /") == inner) {
			return text[:i], marker, inner, after
		}
		i += len(marker) - 1
	}
	return text, "", "", ""
}

// eachWord paints words singly, so that a row can break between any two.
func eachWord(paint func(string) string, text string) string {
	words := strings.Split(text, " ")
	for i, word := range words {
		words[i] = paint(word)
	}
	return strings.Join(words, " ")
}

// cutPoint returns where to split a line that is longer than limit: after the
// last space outside a span, if there is one.
func cutPoint(line string, limit int) int {
	cut, code, strong := 0, false, false
	for i := range limit {
		switch {
		case line[i] == '`':
			code = !code
		case !code && strings.HasPrefix(line[i:], "**"):
			strong = !strong
		case line[i] == ' ' && (!code && !strong || cut < limit/4):
			cut = i + 1
		}
	}
	if cut == 0 {
		for cut = limit; !utf8.RuneStart(line[cut]); {
			cut--
		}
	}
	return cut
}
