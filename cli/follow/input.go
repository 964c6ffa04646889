package follow

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"taskhost/cli/term"
	"taskhost/host/wire"
	"taskhost/projections"
)

func (c *conversation) key(key term.Key) {
	escaped := c.escaped
	c.escaped, c.candidates = false, nil
	if c.picker != nil {
		c.pickerKey(key)
		return
	}
	defer c.updateMenu()
	if c.menuKey(key) {
		return
	}
	switch key.Name {
	case term.KeyLine:
		c.prompted = false
		c.enter(key.Text, projections.Mentions(key.Text), false)
	case "enter", "ctrl+s":
		if strings.HasSuffix(c.editor.Before(), `\`) && key.Name == "enter" {
			c.editor.Replace(`\`, "\n")
			return
		}
		if c.dialog == nil { // the person now waits for what comes
			c.lastTyped = time.Time{}
		}
		c.submit(key.Name == "ctrl+s")
	case "ctrl+c":
		c.editor.Take() // which keeps it in the history
	case "esc", "alt+esc": // two quick presses arrive as the latter
		c.escape(escaped || key.Name == "alt+esc")
	case "tab":
		c.focused = c.dialog != nil
		if !c.focused {
			c.complete()
		}
	case "shift+tab":
		c.change(wire.ChangeRequest{Options: nextMode(c.options().Mode)})
	case "ctrl+g":
		c.editElsewhere()
	case "ctrl+t":
		c.pickTask("")
	case "ctrl+v", "alt+v":
		c.pasteImage()
	case "ctrl+l", "ctrl+o":
		c.display.key(key)
	case term.KeyPaste:
		if !c.attachDropped(key.Text) {
			c.editor.Key(key)
		}
	default:
		c.editor.Key(key)
	}
}

// escape cancels the run. With no run and nothing typed, the second press in a row edits the last message.
func (c *conversation) escape(again bool) {
	switch {
	case !c.current().IsZero():
		c.cancelRun("")
	case c.editor.Text() != "", c.state.Messages == 0:
	case again:
		c.editLast()
	default:
		c.escaped = true
	}
}

// pick lets the person choose among items, and calls picked with the value of the choice.
func (c *conversation) pick(title, action string, items []term.Item, picked func(value string)) {
	c.picker, c.picked, c.pickingTask = term.NewPicker(title, action, items), picked, false
	if !c.screen.Capable() {
		c.screen.Print(c.picker.Numbered(c.screen)...)
	}
}

// choice is an item of a picker that has only a label.
func choice(value, label string) term.Item { return term.Item{Value: value, Cells: term.Cells(label)} }

// confirm asks before something that changes files. What it does should have been printed.
func (c *conversation) confirm(question, yes string, do func()) {
	items := []term.Item{choice("yes", "Yes, "+yes), choice("no", "No")}
	c.pick(question, "chooses", items, func(value string) {
		if value == "yes" {
			do()
		}
	})
}

func (c *conversation) pickerKey(key term.Key) {
	item, done := c.picker.Key(key)
	if !done {
		return
	}
	c.picker, c.pickingTask, c.prompted = nil, false, false
	if item != nil {
		c.picked(item.Value)
	}
}

// editElsewhere lets the person write the message in their own editor.
func (c *conversation) editElsewhere() {
	var text string
	var err error
	c.fail(c.keyboard.Lend(func(in *os.File) { text, err = c.runEditor(in, c.editor.Full()) }))
	if err != nil {
		c.complain(err)
		return
	}
	c.editor.Take()
	c.editor.Restore(strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), "\n"))
}

func (c *conversation) runEditor(in *os.File, text string) (string, error) {
	f, err := os.CreateTemp("", "taskhost-*.md")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	// As for git, the variable holds a shell command, such as "code --wait".
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"))
	words := []string{"sh", "-c", cmp.Or(editor, "vi") + ` "$1"`, "sh"}
	if runtime.GOOS == "windows" {
		words = strings.Fields(cmp.Or(strings.TrimSpace(editor), "notepad"))
	}
	cmd := exec.CommandContext(c.ctx, words[0], append(words[1:], f.Name())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, c.Stdout, c.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("the editor failed (%w), so the message is as it was; $VISUAL or $EDITOR chooses the editor", err)
	}
	edited, err := os.ReadFile(f.Name())
	return string(edited), err
}
