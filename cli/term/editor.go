package term

import (
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	readline "github.com/nyaosorg/go-readline-ny"
	"github.com/nyaosorg/go-readline-ny/keys"
)

const (
	prompt = "› "
	// A longer paste stands in the editor as a label.
	pasteBytes, pasteLines = 1000, 8
	editorRows             = 10
)

// Editor holds what a person is typing. The editing, kill buffer, undo and
// history are readline's. It runs as a coroutine with its own drawing
// discarded, because here the text shares the live region with a streaming run.
type Editor struct {
	history history
	pastes  []string // labels and their texts, in turn
	search  string   // what Ctrl-R looks for

	buffer *readline.Buffer
	key    string
	step   func() (struct{}, bool)
	stop   func()
}

type history []string

func (h *history) Len() int        { return len(*h) }
func (h *history) At(i int) string { return (*h)[i] }

// NewEditor returns an empty editor, which must be closed.
func NewEditor() *Editor {
	e := &Editor{stop: func() {}}
	e.Reset()
	return e
}

// Close ends the editor's coroutine.
func (e *Editor) Close() { e.stop() }

// Reset empties the editor.
func (e *Editor) Reset() {
	e.stop()
	e.step, e.stop = iter.Pull(func(yield func(struct{}) bool) {
		rl := readline.Editor{Writer: io.Discard, History: &e.history, Tty: feed{e, yield}}
		rl.AfterCommand = func(b *readline.Buffer) { e.buffer = b }
		_, _ = rl.ReadLine(context.Background()) // no key that ends it is ever fed
	})
	e.step()
	e.press(keys.CtrlE)
}

// feed is readline's terminal: endlessly wide, with keys from [Editor.press].
type feed struct {
	e     *Editor
	yield func(struct{}) bool
}

func (feed) IsOpen() bool              { return true }
func (feed) Open(func(int, int)) error { return nil }
func (feed) Close() error              { return nil }
func (feed) Size() (int, int, error)   { return math.MaxInt32, 1, nil }

func (f feed) GetKey() (string, error) {
	if !f.yield(struct{}{}) {
		return "", io.EOF
	}
	return f.e.key, nil
}

func (e *Editor) press(key keys.Code) {
	e.key = string(key)
	e.step()
}

// binding returns the readline key that does what the named key should.
// Ctrl-T is left out, because undoing it makes the library panic.
func binding(name string) keys.Code {
	switch name {
	case "left", "ctrl+b":
		return keys.CtrlB
	case "right", "ctrl+f":
		return keys.CtrlF
	case "alt+b", "alt+left", "ctrl+left":
		return keys.AltB
	case "alt+f", "alt+right", "ctrl+right":
		return keys.AltF
	case "backspace", "ctrl+h":
		return keys.Backspace
	case "delete", "ctrl+d":
		return keys.Delete
	case "ctrl+w":
		return keys.CtrlW
	case "alt+backspace":
		return keys.AltBackspace
	case "alt+d":
		return keys.AltD
	case "ctrl+k":
		return keys.CtrlK
	case "ctrl+u":
		return keys.CtrlU
	case "ctrl+y":
		return keys.CtrlY
	case "ctrl+_":
		return keys.CtrlUnderbar
	}
	return ""
}

// Key edits the text. It ignores a key that means nothing to it.
func (e *Editor) Key(key Key) {
	b := e.buffer
	if key.Name != "ctrl+r" {
		e.search = ""
	}
	switch start, end := e.line(b.Cursor); key.Name {
	case KeyPaste:
		e.paste(key.Text)
	case "ctrl+j", "alt+enter", "shift+enter":
		e.Insert("\n")
	case "home", "ctrl+a":
		b.Cursor = start
	case "end", "ctrl+e":
		b.Cursor = end
	case "up", "ctrl+p":
		e.toLine(start-1, b.Cursor-start, keys.CtrlP)
	case "down", "ctrl+n":
		e.toLine(end+1, b.Cursor-start, keys.CtrlN)
	case "ctrl+r":
		e.recall()
	default:
		if code := binding(key.Name); code != "" {
			e.press(code)
		} else if key.Text != "" {
			e.Insert(key.Text)
		}
	}
}

// line returns the bounds of the line that holds a position.
func (e *Editor) line(at int) (start, end int) {
	cells := e.buffer.Buffer
	for start = at; start > 0 && cells[start-1].String() != "\n"; {
		start--
	}
	for end = at; end < len(cells) && cells[end].String() != "\n"; {
		end++
	}
	return start, end
}

// toLine moves to the line that holds a position, or past the text into history.
func (e *Editor) toLine(at, column int, beyond keys.Code) {
	if at < 0 || at > len(e.buffer.Buffer) {
		e.press(beyond)
		return
	}
	start, end := e.line(at)
	e.buffer.Cursor = min(start+column, end)
}

// recall replaces the text by the next older message that contains what was typed.
func (e *Editor) recall() {
	from := len(e.history)
	if e.search == "" {
		e.search = strings.ToLower(e.Text())
	} else if i := slices.Index(e.history, e.Text()); i >= 0 {
		from = i
	}
	for _, entry := range slices.Backward(e.history[:from]) {
		if strings.Contains(strings.ToLower(entry), e.search) {
			e.buffer.Cursor = len(e.buffer.Buffer)
			e.buffer.ReplaceAndRepaint(0, entry)
			return
		}
	}
}

// Insert adds text at the cursor.
func (e *Editor) Insert(text string) { e.buffer.InsertAndRepaint(text) }

func (e *Editor) paste(text string) {
	if e.buffer.Cursor == 0 && strings.HasPrefix(text, "!") {
		e.Insert(" ") // only a "!" that was typed makes a command
	}
	e.Insert(e.abridge(text))
}

// abridge returns text, or if that is long a label that [Editor.Take] expands.
func (e *Editor) abridge(text string) string {
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if len(text) <= pasteBytes && lines <= pasteLines {
		return text
	}
	if i := slices.Index(e.pastes, text); i%2 == 1 {
		return e.pastes[i-1]
	}
	label := fmt.Sprintf("[text %d: %s, %s]", len(e.pastes)/2+1, Count(lines, "line"), Bytes(int64(len(text))))
	e.pastes = append(e.pastes, label, text)
	return label
}

// Text returns what the editor shows.
func (e *Editor) Text() string { return e.buffer.String() }

// Before returns the text before the cursor.
func (e *Editor) Before() string { return e.buffer.SubString(0, e.buffer.Cursor) }

// Take returns the text with its pastes in full, remembers it and empties the editor.
func (e *Editor) Take() string {
	shown := e.Text()
	e.remember(shown)
	e.Reset()
	return strings.NewReplacer(e.pastes...).Replace(shown)
}

// Restore puts back a text that was not sent: into the history, if something new has been typed.
func (e *Editor) Restore(text string) {
	if e.Text() == "" {
		e.Insert(e.abridge(text))
	} else {
		e.Remember(text)
	}
}

// Remember adds earlier messages to the history.
func (e *Editor) Remember(texts ...string) {
	for _, text := range texts {
		e.remember(e.abridge(text))
	}
	draft := e.Text()
	e.Reset() // readline counts the history when it starts
	e.Insert(draft)
}

func (e *Editor) remember(shown string) {
	if strings.TrimSpace(shown) != "" {
		e.history = append(slices.DeleteFunc(e.history, func(old string) bool { return old == shown }), shown)
	}
}

// Frame draws the text, or a safe placeholder if there is none.
func (e *Editor) Frame(s *Screen, placeholder string) Frame {
	cells, margin := e.buffer.Buffer, Width(prompt)
	if len(cells) == 0 {
		return Frame{[]string{s.Fit(s.Cyan(prompt) + s.Dim(placeholder))}, &Point{0, margin}}
	}
	room := max(s.Width()-margin-1, 2) // one more column takes the space after a word
	rows, used, cursor := []string{""}, 0, Point{}
	for i := 0; i <= len(cells); i++ {
		var text string
		if i < len(cells) {
			text = untab(Safe(cells[i].String()))
		}
		if used > 0 && (text != " " || used > room) && text != "\n" && used+e.wordWidth(i, room) > room {
			rows, used = append(rows, ""), 0
		}
		if i == e.buffer.Cursor {
			cursor = Point{len(rows) - 1, margin + used}
		}
		if text == "\n" {
			rows, used = append(rows, ""), 0
		} else {
			rows[len(rows)-1] += text
			used = Width(rows[len(rows)-1]) // cells may join into one character
		}
	}
	for i := range rows {
		rows[i] = "  " + rows[i]
	}
	rows[0] = s.Cyan(prompt) + rows[0][2:]
	top := max(cursor.Line-editorRows+1, 0)
	cursor.Line -= top
	return Frame{rows[top:min(len(rows), top+editorRows)], &cursor}
}

// wordWidth returns the room that the cell at i needs: for its whole word if it
// starts one that can fit in a row, and otherwise for itself.
func (e *Editor) wordWidth(i, room int) int {
	cells := e.buffer.Buffer
	width := func(i int) int { return Width(untab(Safe(cells[i].String()))) }
	blank := func(i int) bool { return strings.TrimSpace(cells[i].String()) == "" }
	if i == len(cells) {
		return 0
	}
	word := 0
	for j := i; i > 0 && blank(i-1) && j < len(cells) && !blank(j) && word <= room; j++ {
		word += width(j)
	}
	if word == 0 || word > room {
		return width(i)
	}
	return word
}
