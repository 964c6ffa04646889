package term

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	xterm "golang.org/x/term"
)

// Key is one piece of input.
type Key struct {
	// Name is as in "enter", "ctrl+c" or "a", or one of the constants below.
	Name string
	Text string // what was typed, pasted or entered

	press uv.Key
}

// Is reports whether the key has one of these names.
func (k Key) Is(names ...string) bool { return slices.Contains(names, k.Name) }

// The input that is not a key press.
const (
	KeyPaste  = "<paste>"
	KeyLine   = "<line>" // a whole line, from a terminal that does its own editing
	KeyResize = "<resize>"
	KeyFocus  = "<focus>" // the terminal's window is the one in use, if it reports that
	KeyBlur   = "<blur>"
	KeyClosed = "<closed>" // there is no more input
)

// Keyboard reads a terminal, between [Keyboard.Grab] and [Keyboard.Release].
type Keyboard struct {
	in      *os.File
	screen  *Screen
	opened  bool
	keys    chan Key
	release func()
}

// OpenKeyboard returns the keyboard of the person who sees the screen, or nil
// if there is none. It is found even when standard input is a pipe.
func OpenKeyboard(stdin *os.File, screen *Screen) *Keyboard {
	if !Is(screen.notes) || !foreground(screen.notes) {
		return nil
	}
	if Is(stdin) {
		return &Keyboard{in: stdin, screen: screen}
	}
	tty, err := os.OpenFile(terminalDevice, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return &Keyboard{in: tty, screen: screen, opened: true}
}

// Keys returns the input, or nil while the keyboard is not grabbed.
func (k *Keyboard) Keys() <-chan Key {
	if k == nil {
		return nil
	}
	return k.keys
}

// Discard drops what was typed before the keyboard is grabbed, so that it
// cannot answer a question that the person has not seen.
func (k *Keyboard) Discard() {
	if k.keys == nil {
		discardInput(k.in)
	}
}

// Grab starts reading: key by key if the screen can show the editing, and otherwise line by line.
func (k *Keyboard) Grab() error {
	if k.keys != nil {
		return nil
	}
	restore := func() {}
	if k.screen.capable {
		fd := int(k.in.Fd())
		state, err := xterm.MakeRaw(fd)
		if err != nil {
			return err
		}
		_, _ = k.screen.notes.WriteString(ansi.SetModeBracketedPaste + ansi.SetModeFocusEvent)
		restore = func() {
			// After a hang-up there is no terminal left to restore.
			_, _ = k.screen.notes.WriteString(ansi.ResetModeBracketedPaste + ansi.ResetModeFocusEvent)
			_ = xterm.Restore(fd, state)
		}
	}
	reader, err := uv.NewCancelReader(k.in)
	if err != nil {
		restore()
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	keys := make(chan Key, 256)
	send := func(key Key) {
		select {
		case keys <- key:
		case <-ctx.Done():
		}
	}
	var reading sync.WaitGroup
	if k.screen.capable {
		events := make(chan uv.Event)
		reading.Go(func() {
			defer close(events)
			_ = uv.NewTerminalReader(reader, os.Getenv("TERM")).StreamEvents(ctx, events) // However it ends, translate sends KeyClosed.
		})
		reading.Go(func() { translate(events, send) })
		reading.Go(func() { watchSize(ctx, func() { send(Key{Name: KeyResize}) }) })
	} else {
		reading.Go(func() { readLines(bufio.NewReader(reader), send) })
	}
	k.keys, k.release = keys, func() {
		cancel()
		if reader.Cancel() { // a read that cannot be cancelled ends with the process
			reading.Wait()
		}
		_ = reader.Close()
		restore()
	}
	return nil
}

func translate(events <-chan uv.Event, send func(Key)) {
	for e := range events {
		switch e := e.(type) {
		case uv.KeyPressEvent:
			send(Key{e.String(), e.Text, uv.Key(e)})
		case uv.PasteEvent:
			text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(e.Content)
			send(Key{Name: KeyPaste, Text: strings.ToValidUTF8(text, "\uFFFD")})
		case uv.FocusEvent:
			send(Key{Name: KeyFocus})
		case uv.BlurEvent:
			send(Key{Name: KeyBlur})
		case uv.WindowSizeEvent:
			send(Key{Name: KeyResize})
		}
	}
	send(Key{Name: KeyClosed})
}

func readLines(lines *bufio.Reader, send func(Key)) {
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			send(Key{Name: KeyClosed})
			return
		}
		send(Key{Name: KeyLine, Text: strings.ToValidUTF8(strings.TrimRight(line, "\r\n"), "\uFFFD")})
	}
}

// Release stops reading and leaves the terminal as it was.
func (k *Keyboard) Release() {
	if k.keys != nil {
		k.release()
		k.keys = nil
	}
}

// Suspend stops the process as Ctrl-Z does, and returns when it is continued.
func (k *Keyboard) Suspend() error { return k.Lend(func(*os.File) { suspend() }) }

// Lend restores the terminal while use runs another program on it. Use gets the terminal's input.
func (k *Keyboard) Lend(use func(in *os.File)) error {
	k.screen.Title("")
	err := k.screen.Draw(Frame{})
	k.Release()
	use(k.in)
	return errors.Join(err, k.Grab())
}

// Close releases the keyboard for good.
func (k *Keyboard) Close() {
	k.Release()
	if k.opened {
		_ = k.in.Close()
	}
}
