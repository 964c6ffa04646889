package term

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"
)

const (
	prompt     = "› "
	editorRows = 10
	// A paste past these limits is shown in the editor as a label.
	pasteBytes, pasteLines = 1000, 8
	// A recalled message has higher limits, because it is recalled in order to be edited.
	recalledBytes, recalledLines = 10000, 200
	// tabSign stands for a tab, which the text area would turn into spaces.
	tabSign = "⇥"
)

// Editor holds what a person is typing. The text, the cursor, the editing keys
// and the wrapping are those of a Bubbles text area. The editor adds history,
// undo, the kill buffer and labels for long pastes.
type Editor struct {
	area   textarea.Model
	pastes []string // pairs of a label and its text, as [strings.NewReplacer] takes them

	history  []string // oldest first
	recalled int      // how many entries back the text is from; 0 for the draft
	draft    string   // what was there before the first recall
	search   string   // what Ctrl-R looks for

	undo   []snapshot
	typing bool   // the last key added to a word; one undo takes back a whole word
	killed string // what Ctrl-Y puts back

	// The last frame is cached, because a streaming reply redraws the screen far more often than the text changes.
	// A drawnWidth of 0 means that it is out of date.
	drawn      Frame
	drawnWidth int
}

// snapshot is the text on either side of the cursor.
type snapshot struct{ before, after string }

// NewEditor returns an empty editor.
func NewEditor() *Editor {
	area := textarea.New()
	area.Prompt, area.ShowLineNumbers, area.MaxWidth, area.MaxHeight = "", false, 0, editorRows
	area.DynamicHeight = true
	area.SetStyles(textarea.Styles{})
	area.SetVirtualCursor(false)
	keys := &area.KeyMap
	for _, unused := range []*key.Binding{
		&keys.InsertNewline, &keys.Paste, &keys.CopySelection, &keys.SelectAll, &keys.SelectLineUp, &keys.SelectLineDown,
		&keys.SelectCharacterForward, &keys.SelectCharacterBackward, &keys.SelectWordForward, &keys.SelectWordBackward,
	} {
		unused.Unbind()
	}
	area.Focus()
	return &Editor{area: area}
}

// Key edits the text. It ignores a key that means nothing to it.
func (e *Editor) Key(k Key) {
	old := e.snapshot()
	if k.Name != "ctrl+r" {
		e.search = ""
	}
	switch row := e.area.LineInfo(); {
	case k.Name == "ctrl+_":
		e.undoOne()
		return
	case k.Name == KeyPaste:
		e.paste(k.Text)
	case k.Is("ctrl+j", "alt+enter", "shift+enter"):
		e.Insert("\n")
	case k.Name == "ctrl+y":
		e.Insert(e.killed)
	case k.Name == "ctrl+r":
		e.searchHistory()
	case k.Is("up", "ctrl+p") && e.area.Line() == 0 && row.RowOffset == 0:
		e.recall(e.recalled + 1)
	case k.Is("down", "ctrl+n") && e.area.Line() == e.area.LineCount()-1 && row.RowOffset >= row.Height-1:
		e.recall(e.recalled - 1)
	case k.Text != "":
		e.Insert(k.Text)
	default:
		e.area, _ = e.area.Update(tea.KeyPressMsg(k.press)) // its commands only blink a cursor
	}
	e.noteEdit(k, old)
}

// noteEdit records what a key changed, for undo and for Ctrl-Y.
func (e *Editor) noteEdit(k Key, old snapshot) {
	e.drawnWidth = 0
	now, was := e.snapshot(), old.before+old.after
	inWord := k.Name != KeyPaste && strings.TrimSpace(k.Text) != ""
	if now.before+now.after != was && (!e.typing || !inWord) {
		e.undo = append(e.undo, old)
	}
	e.typing = inWord
	if end := len(was) - len(now.after); end > len(now.before) && k.Is("ctrl+k", "ctrl+u", "ctrl+w", "alt+d", "alt+backspace") {
		e.killed = was[len(now.before):end]
	}
}

func (e *Editor) undoOne() {
	if last := len(e.undo) - 1; last >= 0 {
		e.show(e.undo[last])
		e.undo, e.typing = e.undo[:last], false
	}
}

func (e *Editor) snapshot() snapshot {
	text, before := e.Text(), 0
	for range e.area.Line() {
		before += strings.IndexByte(text[before:], '\n') + 1
	}
	for range e.area.Column() {
		_, size := utf8.DecodeRuneInString(text[before:])
		before += size
	}
	return snapshot{text[:before], text[before:]}
}

func (e *Editor) show(s snapshot) {
	e.area.SetValue(s.after)
	e.area.MoveToBegin()
	e.Insert(s.before)
}

// recall shows the entry that is a number of steps back in the history.
func (e *Editor) recall(back int) {
	if back < 0 || back > len(e.history) {
		return
	}
	if e.recalled == 0 {
		e.draft = e.Text()
	}
	e.recalled = back
	if back == 0 {
		e.show(snapshot{before: e.draft})
	} else {
		e.show(snapshot{before: e.history[len(e.history)-back]})
	}
}

// Recalling reports whether the text is an entry of the history, unchanged.
func (e *Editor) Recalling() bool {
	return e.recalled > 0 && e.Text() == e.history[len(e.history)-e.recalled]
}

// searchHistory recalls the next older entry that contains what was typed.
func (e *Editor) searchHistory() {
	from := e.recalled
	if e.search == "" {
		e.search, from = strings.ToLower(e.Text()), 0
	}
	for back := from + 1; back <= len(e.history); back++ {
		if strings.Contains(strings.ToLower(e.history[len(e.history)-back]), e.search) {
			e.recall(back)
			return
		}
	}
}

// Insert adds text at the cursor.
func (e *Editor) Insert(text string) {
	e.area.InsertString(Safe(strings.ReplaceAll(text, "\t", tabSign)))
	e.drawnWidth = 0
}

// Replace puts text in place of old, which must be the end of [Editor.Before].
func (e *Editor) Replace(old, text string) {
	s := e.snapshot()
	e.undo = append(e.undo, s)
	e.show(snapshot{strings.TrimSuffix(s.before, old) + text, s.after})
}

func (e *Editor) paste(text string) {
	if e.Before() == "" && strings.HasPrefix(text, "!") {
		e.Insert(" ") // only a "!" that was typed makes a command
	}
	e.Insert(e.abridge(text, pasteBytes, pasteLines))
}

// abridge returns text as the editor holds it. Text that is too long, or that
// has characters which cannot be shown, becomes a label that [Editor.Full] expands.
func (e *Editor) abridge(text string, maxBytes, maxLines int) string {
	lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	if len(text) <= maxBytes && lines <= maxLines && Safe(text) == text && !strings.ContainsAny(text, tabSign+"\uFFFD") {
		return strings.ReplaceAll(text, "\t", tabSign)
	}
	if i := slices.Index(e.pastes, text); i%2 == 1 {
		return e.pastes[i-1]
	}
	label := fmt.Sprintf("[text %d: %s, %s]", len(e.pastes)/2+1, Count(lines, "line"), Bytes(int64(len(text))))
	e.pastes = append(e.pastes, label, text)
	return label
}

// Text returns what the editor shows.
func (e *Editor) Text() string { return e.area.Value() }

// Before returns what the editor shows before the cursor.
func (e *Editor) Before() string { return e.snapshot().before }

// Full returns the text with its pastes in full.
func (e *Editor) Full() string {
	return strings.NewReplacer(append(slices.Clip(e.pastes), tabSign, "\t")...).Replace(e.Text())
}

// Take returns the full text, remembers it and empties the editor.
func (e *Editor) Take() string {
	text := e.Full()
	e.remember(e.Text())
	e.Reset()
	return text
}

// Reset empties the editor.
func (e *Editor) Reset() {
	e.show(snapshot{})
	e.undo, e.typing, e.recalled = nil, false, 0
}

// Restore puts a message back to be edited. If the editor is not empty, the message goes into the history instead.
func (e *Editor) Restore(text string) {
	if e.Text() == "" {
		e.Insert(e.abridge(text, recalledBytes, recalledLines))
	} else {
		e.Remember(text)
	}
}

// Remember adds messages, given oldest first, at the new end of the history.
func (e *Editor) Remember(texts ...string) {
	for _, text := range texts {
		e.remember(e.abridge(text, recalledBytes, recalledLines))
	}
}

// RememberOlder adds messages, given newest first, at the old end of the history.
func (e *Editor) RememberOlder(texts ...string) {
	for _, text := range texts {
		shown := e.abridge(text, recalledBytes, recalledLines)
		if strings.TrimSpace(shown) != "" && !slices.Contains(e.history, shown) {
			e.history = slices.Insert(e.history, 0, shown)
		}
	}
}

func (e *Editor) remember(shown string) {
	if strings.TrimSpace(shown) != "" {
		e.history = append(slices.DeleteFunc(e.history, func(old string) bool { return old == shown }), shown)
	}
}

// Frame draws the text, or a safe placeholder if there is none.
func (e *Editor) Frame(s *Screen, placeholder string) Frame {
	margin := Width(prompt)
	if e.area.LineCount() == 1 && e.area.Length() == 0 {
		return Frame{[]string{s.Fit(s.Cyan(prompt) + s.Dim(placeholder))}, &Point{0, margin}}
	}
	if e.drawnWidth == s.Width() {
		return e.drawn
	}
	e.area.SetWidth(max(s.Width()-margin, 2))
	e.area, _ = e.area.Update(nil) // This scrolls to the cursor.
	rows := strings.Split(e.area.View(), "\n")
	for i, row := range rows {
		rows[i] = "  " + strings.TrimRight(row, " ")
	}
	rows[0] = s.Cyan(prompt) + rows[0][2:]
	cursor := e.area.Cursor()
	e.drawn, e.drawnWidth = Frame{rows, &Point{cursor.Y, margin + cursor.X}}, s.Width()
	return e.drawn
}
