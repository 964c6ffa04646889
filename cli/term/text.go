package term

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Safe returns text with every character that could command a terminal, or
// reorder what it shows, replaced by a visible sign: ESC becomes ␛. Newlines
// and tabs stay, and carriage returns go. Each character is judged by itself,
// so a stream is safe however it is split.
func Safe(text string) string { return strings.Map(harmless, text) }

func harmless(r rune) rune {
	switch {
	case r == '\n' || r == '\t':
		return r
	case r == '\r':
		return -1
	case r < ' ':
		return '␀' + r
	case r == 0x7f:
		return '␡'
	case 0x80 <= r && r <= 0x9f, 0x202a <= r && r <= 0x202e, 0x2066 <= r && r <= 0x2069:
		return utf8.RuneError
	}
	return r
}

// Line returns text made safe and joined into one line. Text that is so already is not copied.
func Line(text string) string {
	for i, r := range text {
		if ' ' < r && r < 0x7f {
			continue
		}
		singleSpace := r == ' ' && i > 0 && i < len(text)-1 && text[i+1] != ' '
		if !singleSpace && (unicode.IsSpace(r) || harmless(r) != r || r == utf8.RuneError) {
			return Safe(strings.Join(strings.Fields(text), " "))
		}
	}
	return text
}

// Width returns how many columns safe text of one line takes, painted or not.
func Width(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return ansi.StringWidth(text)
		}
	}
	return len(text)
}

// Truncate shortens safe text of one line to at most width columns.
func Truncate(text string, width int) string { return ansi.Truncate(text, max(width, 1), "…") }

// TruncateLeft is like [Truncate], but keeps the end.
func TruncateLeft(text string, width int) string {
	if excess := Width(text) - width; excess > 0 {
		return ansi.TruncateLeft(text, excess+1, "…")
	}
	return text
}

// untab replaces tabs, whose width depends on where they land.
func untab(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// wrap breaks a safe line into rows at spaces. Rows after the first start with
// indent. A width of 0 is no limit.
func wrap(line, indent string, width int) []string {
	if width <= len(indent)+1 {
		return []string{line}
	}
	var rows []string
	row, used := "", 0
	for word := range strings.SplitAfterSeq(untab(line), " ") {
		size := Width(strings.TrimSuffix(word, " "))
		// A link stays whole, for the terminal to fold and a person to click.
		split := size > width-len(indent) && !strings.Contains(word, "://")
		if size > 0 && used+size > width && used > len(indent) && (!split || used+2 > width) {
			rows, row, used = append(rows, strings.TrimRight(row, " ")), indent, len(indent)
		}
		row, used = row+word, used+Width(word)
		if split {
			broken := breakRows(row, width)
			rows, row = append(rows, broken[:len(broken)-1]...), broken[len(broken)-1]
			used = Width(row)
		}
	}
	return append(rows, row)
}

// breakRows breaks a safe line wherever it reaches width.
func breakRows(line string, width int) []string {
	return strings.Split(ansi.Hardwrap(untab(line), width, true), "\n")
}
