//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/hinshun/vt10x"
	"golang.org/x/sys/unix"
	xterm "golang.org/x/term"

	"taskhost/fixtures/rig"
)

const (
	ctrlC, ctrlD, ctrlS        = "\x03", "\x04", "\x13"
	enter, esc, up             = "\r", "\x1b", "\x1b[A"
	ctrlG, ctrlO, ctrlT, ctrlV = "\x07", "\x0f", "\x14", "\x16"
	shiftTab                   = "\x1b[Z"
	ready                      = "Ask for something"
)

// terminal is a command on a pseudo-terminal, and what a person would see of it.
type terminal struct {
	*rig.Process
	t       testing.TB
	pty     *os.File
	initial *xterm.State
	tty     *os.File
	pause   time.Duration // between two looks at the screen

	mu     sync.Mutex
	screen vt10x.Terminal
	raw    []byte
	shown  int
}

func onTerminal(t testing.TB, p *rig.Profile, args ...string) *terminal {
	t.Helper()
	return startOnTerminal(t, p.Command(args...))
}

// startOnTerminal gives a command the terminal for each stream that it has none for.
func startOnTerminal(t testing.TB, cmd *exec.Cmd) *terminal {
	t.Helper()
	return startAtWidth(t, cmd, 80)
}

const rows = 60

func startAtWidth(t testing.TB, cmd *exec.Cmd, columns int) *terminal {
	t.Helper()
	blocking, tty, err := pty.Open()
	check(t, err)
	check(t, pty.Setsize(blocking, &pty.Winsize{Cols: uint16(columns), Rows: rows}))
	// Only a file that Go polls can be closed in the middle of a read, as a hang-up needs.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	check(t, err)
	check(t, blocking.Close())
	check(t, unix.SetNonblock(fd, true))
	term := &terminal{t: t, pty: os.NewFile(uintptr(fd), "pty"), tty: tty, pause: 5 * time.Millisecond, screen: vt10x.New(vt10x.WithSize(columns, rows))}
	term.initial, err = xterm.GetState(int(tty.Fd()))
	check(t, err)
	if cmd.Stdin == nil {
		cmd.Stdin = tty
	}
	if cmd.Stdout == nil {
		cmd.Stdout = tty
	}
	cmd.Stderr, cmd.Env = tty, append([]string{"TERM=xterm-256color"}, cmd.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	term.Process = rig.Start(t, cmd)
	var reading sync.WaitGroup
	reading.Go(term.read)
	t.Cleanup(func() {
		term.hangUp()
		reading.Wait()
		check(t, tty.Close())
	})
	return term
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (term *terminal) read() {
	for chunk := make([]byte, 32<<10); ; {
		n, err := term.pty.Read(chunk)
		if err != nil {
			return
		}
		term.mu.Lock()
		term.raw = append(term.raw, chunk[:n]...)
		taken, _ := term.screen.Write(term.raw[term.shown:]) // it leaves half a character for later
		term.shown += taken
		term.mu.Unlock()
	}
}

func (term *terminal) resize(columns int) {
	term.mu.Lock()
	defer term.mu.Unlock()
	term.screen.Resize(columns, rows)
	check(term.t, pty.Setsize(term.tty, &pty.Winsize{Cols: uint16(columns), Rows: rows}))
}

// wrote waits until the command has written some bytes, such as an escape sequence.
func (term *terminal) wrote(raw string) {
	term.t.Helper()
	term.until(fmt.Sprintf("the bytes %q", raw), func(string) bool { return strings.Contains(term.bytes(), raw) })
}

func (term *terminal) hangUp() { _ = term.pty.Close() }

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	var lines []string
	for line := range strings.Lines(term.screen.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n") + "\n"
}

func (term *terminal) bytes() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return string(term.raw)
}

func (term *terminal) press(keys string) {
	term.t.Helper()
	_, err := term.pty.WriteString(keys)
	check(term.t, err)
}

func (term *terminal) paste(text string) { term.press("\x1b[200~" + text + "\x1b[201~") }

func (term *terminal) until(what string, holds func(screen string) bool) {
	term.t.Helper()
	for deadline := time.Now().Add(rig.Patience); !holds(term.text()); time.Sleep(term.pause) {
		if time.Now().After(deadline) {
			term.t.Fatalf("gave up waiting for %s; the screen:\n%s", what, term.text())
		}
	}
}

// see waits until all of the texts are on the screen.
func (term *terminal) see(texts ...string) {
	term.t.Helper()
	term.until(fmt.Sprintf("%q", texts), func(screen string) bool {
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

func (term *terminal) seeNo(text string) {
	term.t.Helper()
	term.until(text+" to go", func(screen string) bool { return !strings.Contains(screen, text) })
}

// exits waits for the command to end with a code, and to leave the terminal as it found it.
func (term *terminal) exits(code int) {
	term.t.Helper()
	if got := term.Wait().Code; got != code {
		term.t.Fatalf("exit code %d, want %d; the screen:\n%s", got, code, term.text())
	}
	// macOS revokes a terminal when its session ends.
	if state, err := xterm.GetState(int(term.tty.Fd())); err == nil && *state != *term.initial {
		term.t.Error("the terminal's modes were not restored")
	}
}
