package term

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
)

// Screen writes a transcript, which scrolls away like any output, and below it
// a live region that each [Screen.Draw] replaces. Output is buffered until the next
// draw, or until there is a lot of it, so a burst of events costs one write.
//
// When standard output and standard error are both terminals the screen is
// rich, and lays everything out on one. Otherwise a reply's text goes to
// standard output as it came, and the rest to standard error.
type Screen struct {
	Style
	text, notes *os.File
	rich        bool
	capable     bool // notes can have a live region
	guard       bool // text may end up on a terminal, so it must be made safe
	steady      bool // see [Screen.Steady]

	columns, height int
	pending         bytes.Buffer
	pendingFor      *os.File
	live            string // what the live region shows
	above           []int  // the widths of its rows above the cursor
	column          int    // of the cursor
	title           string
	redrawing       bool
	err             error
}

const flushAt = 64 << 10

// NewScreen returns a screen on standard output and standard error.
func NewScreen(stdout, stderr *os.File) *Screen {
	s := &Screen{text: stdout, notes: stderr, capable: Capable(stderr) && foreground(stderr)}
	info, err := stdout.Stat()
	file := err == nil && info.Mode().IsRegular()
	s.guard = Is(stdout) || Is(stderr) && !file
	s.rich = s.capable && Capable(stdout)
	if s.rich {
		s.notes = stdout
	}
	s.steady = s.rich || s.capable && file
	s.Style = StyleFor(s.notes)
	s.Measure()
	return s
}

// NewPage returns a screen with no live region, which writes everything to f.
func NewPage(f *os.File) *Screen {
	s := &Screen{Style: StyleFor(f), text: f, notes: f, guard: true}
	s.Measure()
	return s
}

// Rich reports whether everything is laid out on one terminal.
func (s *Screen) Rich() bool { return s.rich }

// Capable reports whether the screen can have a live region.
func (s *Screen) Capable() bool { return s.capable }

// Steady reports whether the live region may stay up while text streams. It may
// not if the text is piped to another program, which could print it over the live region.
func (s *Screen) Steady() bool { return s.steady }

// Width returns how many columns a row may take, or 0 for no limit. The last
// column stays empty, since terminals differ on where that leaves the cursor.
func (s *Screen) Width() int { return max(s.columns-1, 0) }

// Height returns how many rows the live region may take.
func (s *Screen) Height() int { return max(s.height-1, 1) }

// Measure reads the size of the terminal, for what is laid out next.
func (s *Screen) Measure() {
	var err error
	s.columns, s.height, err = xterm.GetSize(int(s.notes.Fd()))
	if err == nil && s.columns < 4 {
		s.columns, s.height = 80, 24 // a terminal that nobody gave a size
	}
}

// Print adds safe lines to the transcript.
func (s *Screen) Print(lines ...string) {
	for _, line := range lines {
		s.erase()
		s.write(s.notes, line+s.newline())
	}
}

// paragraph lays out any text under a painted prefix.
func (s *Screen) paragraph(prefix string, paint func(string) string, text string) []string {
	var rows []string
	indent := strings.Repeat(" ", Width(prefix))
	for line := range strings.SplitSeq(Safe(strings.TrimRight(text, "\r\n")), "\n") {
		for _, row := range wrap(line, "", s.Width()-len(indent)) {
			rows, prefix = append(rows, prefix+paint(row)), indent
		}
	}
	return rows
}

// Text adds a piece of a reply to standard output, on a screen that is not rich.
func (s *Screen) Text(text string) {
	if s.guard {
		text = Safe(text)
	}
	s.erase()
	s.write(s.text, text)
}

// JSON adds a line of JSON to standard output.
func (s *Screen) JSON(v any) error {
	s.write(s.text, "")
	return WriteJSON(&s.pending, v)
}

// newline returns a line ending that works whether or not the terminal is in raw mode.
func (s *Screen) newline() string {
	if s.capable {
		return "\r\n"
	}
	return "\n"
}

// Frame is the content of the live region.
type Frame struct {
	Lines []string
	// Cursor is where typing goes, or nil.
	Cursor *Point
}

// Point is a position in a [Frame], on a line that fits the screen.
type Point struct{ Line, Column int }

// Lines returns a frame with no cursor.
func Lines(lines ...string) Frame { return Frame{Lines: lines} }

// AddApart appends another frame after an empty line, unless that frame is empty.
func (f *Frame) AddApart(more Frame) {
	if len(more.Lines) > 0 {
		f.Lines = append(f.Lines, "")
		f.Add(more)
	}
}

// Add appends another frame.
func (f *Frame) Add(more Frame) {
	if more.Cursor != nil {
		f.Cursor = &Point{len(f.Lines) + more.Cursor.Line, more.Cursor.Column}
	}
	f.Lines = append(f.Lines, more.Lines...)
}

// Draw writes what has gathered and replaces the live region. A frame that is
// too tall loses its top. Draw returns the first error of any write.
func (s *Screen) Draw(frame Frame) error {
	if s.capable {
		s.place(frame)
	}
	s.flush()
	return s.err
}

// Err returns the first error of any write.
func (s *Screen) Err() error { return s.err }

func (s *Screen) place(frame Frame) {
	var rows []string
	var cursor Point
	for i, line := range frame.Lines {
		if frame.Cursor != nil && frame.Cursor.Line == i {
			cursor = Point{len(rows), frame.Cursor.Column}
		}
		rows = append(rows, breakRows(line, s.Width())...)
	}
	if len(rows) == 0 {
		s.erase()
		return
	}
	if frame.Cursor == nil {
		cursor = Point{Line: len(rows) - 1, Column: Width(rows[len(rows)-1])}
	}
	cut := max(len(rows)-s.Height(), 0)
	rows, cursor.Line = rows[cut:], max(cursor.Line-cut, 0)
	live := strings.Join(rows, "\r\n")
	if up := len(rows) - 1 - cursor.Line; up > 0 {
		live += fmt.Sprintf("\x1b[%dA", up)
	}
	live += fmt.Sprintf("\x1b[%dG", cursor.Column+1)
	if live == s.live {
		return
	}
	s.erase()
	s.write(s.notes, live)
	s.live, s.column = live, cursor.Column
	for _, row := range rows[:cursor.Line] {
		s.above = append(s.above, Width(row))
	}
}

// erase removes the live region. A terminal that has become narrower has
// folded its rows, so they are counted at the present width.
func (s *Screen) erase() {
	if s.live == "" {
		return
	}
	s.Measure()
	columns := max(s.columns, 1)
	if os.Getenv("XTERM_VERSION") != "" && strings.HasPrefix(os.Getenv("TERM"), "xterm") {
		columns = math.MaxInt // xterm itself cuts rows off, and does not fold them
	}
	up := s.column / columns
	for _, width := range s.above {
		up += 1 + max(width-1, 0)/columns
	}
	s.write(s.notes, ansi.SetModeSynchronizedOutput) // This prevents flicker on terminals that support it.
	s.redrawing = true
	if up > 0 {
		s.write(s.notes, fmt.Sprintf("\x1b[%dA", up))
	}
	// Erasing from the top left corner would make some terminals save the screen as history.
	s.write(s.notes, "\x1b[2G\x1b[J"+eraseLine)
	s.live, s.above = "", s.above[:0]
}

// Clear empties the terminal.
func (s *Screen) Clear() {
	if s.capable {
		s.erase()
		s.write(s.notes, "\x1b[H\x1b[2J")
	}
}

// Bell asks for the person's attention.
func (s *Screen) Bell() {
	if s.capable {
		s.write(s.notes, "\a")
	}
}

// Title names the terminal's window. The empty title brings back the one that it had before.
func (s *Screen) Title(title string) {
	const save, restore = "\x1b[22;2t", "\x1b[23;2t"
	title = Line(title)
	if !s.rich || title == s.title {
		return
	}
	if s.title == "" {
		s.write(s.notes, save)
	}
	s.title = title
	s.write(s.notes, "\x1b]2;"+title+"\x1b\\") // An empty title is set too, for terminals that cannot restore the old one.
	if title == "" {
		s.write(s.notes, restore)
	}
}

// Write adds safe text with no newline, on a screen that has no live region.
func (s *Screen) Write(text string) { s.write(s.notes, text) }

func (s *Screen) write(f *os.File, text string) {
	if f != s.pendingFor || s.pending.Len() > flushAt {
		s.flush()
	}
	s.pendingFor = f
	s.pending.WriteString(text)
}

func (s *Screen) flush() {
	if s.pending.Len() == 0 {
		return
	}
	if s.redrawing {
		s.redrawing = false
		s.pending.WriteString(ansi.ResetModeSynchronizedOutput)
	}
	if _, err := s.pending.WriteTo(s.pendingFor); s.err == nil {
		s.err = err
	}
	s.pending.Reset()
}
