package term

import (
	"os"
	"strings"

	xterm "golang.org/x/term"

	"taskhost/cli/syntax"
)

// Is reports whether f is a terminal.
func Is(f *os.File) bool { return xterm.IsTerminal(int(f.Fd())) }

// Capable reports whether f is a terminal that understands escape sequences.
func Capable(f *os.File) bool { return Is(f) && os.Getenv("TERM") != "dumb" && enableSequences(f) }

// Columns returns the width of the terminal f, or 0 if it is not one.
func Columns(f *os.File) int {
	width, _, _ := xterm.GetSize(int(f.Fd()))
	return width
}

// Style colours text. The style false leaves text as it is. Colours come from the
// terminal's own palette, so they suit a light or a dark background.
type Style bool

// StyleFor returns the style for what is written to f. It honours NO_COLOR.
func StyleFor(f *os.File) Style { return Style(os.Getenv("NO_COLOR") == "" && Capable(f)) }

func (s Style) paint(on, off, text string) string {
	if !s || text == "" {
		return text
	}
	return "\x1b[" + on + "m" + text + "\x1b[" + off + "m"
}

// Bold marks what matters most.
func (s Style) Bold(text string) string { return s.paint("1", "22", text) }

// Dim marks detail.
func (s Style) Dim(text string) string { return s.paint("2", "22", text) }

// Red marks a failure or a removal.
func (s Style) Red(text string) string { return s.paint("31", "39", text) }

// Green marks a success or an addition.
func (s Style) Green(text string) string { return s.paint("32", "39", text) }

// Yellow marks what needs attention.
func (s Style) Yellow(text string) string { return s.paint("33", "39", text) }

// Cyan marks names, code and what the person said.
func (s Style) Cyan(text string) string { return s.paint("36", "39", text) }

// code colours the next line of some code.
func (s Style) code(lexer *syntax.Lexer, line string) string {
	if !s {
		return line
	}
	var out strings.Builder
	for _, token := range lexer.Line(line) {
		switch token.Kind {
		case syntax.Plain:
			out.WriteString(token.Text)
		case syntax.Comment:
			out.WriteString(s.Dim(token.Text))
		case syntax.String, syntax.Added:
			out.WriteString(s.Green(token.Text))
		case syntax.Removed:
			out.WriteString(s.Red(token.Text))
		case syntax.Number:
			out.WriteString(s.Yellow(token.Text))
		case syntax.Keyword:
			out.WriteString(s.paint("35", "39", token.Text))
		}
	}
	return out.String()
}
