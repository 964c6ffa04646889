package term

import (
	"strings"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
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

// Line returns text made safe and joined into one line.
func Line(text string) string { return Safe(strings.Join(strings.Fields(text), " ")) }

// Width returns how many columns safe text of one line takes.
func Width(text string) int { return displaywidth.String(text) }

// Truncate shortens safe text of one line to at most width columns.
func Truncate(text string, width int) string {
	return displaywidth.TruncateString(text, max(width, 1), "…")
}
