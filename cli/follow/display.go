package follow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// mode is what differs between the ways of following a task. A display has a
// default for every method, so a mode embeds one and replaces what it needs to.
type mode interface {
	// shows reports whether the rows of a run belong on the screen.
	shows(run event.ID) bool
	// restore shows a snapshot, and apply an event.
	restore(*projections.Timeline)
	apply(event.Event)
	// caughtUp is called after each update once the subscription is current.
	caughtUp()
	// lost is called when the client has given up reconnecting.
	lost(error)
	notice(wire.Notice)

	// key handles a key that is not meant for a question, and interrupt handles Ctrl-C.
	key(term.Key)
	interrupt()
	// occupied reports whether the person is in the middle of typing or choosing something.
	occupied() bool

	// prepare is called before each frame.
	prepare()
	// footer returns the bottom of the live region.
	footer(client.Link) term.Frame
	// complain reports a request that failed.
	complain(error)
	// farewell says, on leaving, how to come back.
	farewell()
}

// display is a task on a terminal.
type display struct {
	*View
	mode mode

	screen     *term.Screen
	transcript *term.Transcript
	keyboard   *term.Keyboard // nil if there is nobody to ask
	state      projections.State
	questions

	ctx         context.Context // does not end at an interrupt, because the run must then still be cancelled
	workers     sync.WaitGroup
	updates     chan delivery
	unsubscribe func()
	requests    []func() // the first is under way
	results     chan func()

	live       bool     // the subscription has caught up
	cancelling event.ID // the message that a cancel was sent for
	inView     bool     // the terminal has said that its window is the one in use
	leaving    bool
	err        error
}

func (v *View) display() *display {
	d := &display{View: v, screen: term.NewScreen(v.Stdout, v.Stderr), results: make(chan func(), 1), unsubscribe: func() {}}
	d.transcript = term.NewTranscript(d.screen, &d.state)
	return d
}

// run calls start, and then serves a mode until it leaves.
func (d *display) run(signals context.Context, m mode, start func()) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(signals))
	d.ctx, d.mode = ctx, m
	if !d.JSON {
		d.keyboard = term.OpenKeyboard(d.Stdin, d.screen)
	}
	if d.keyboard != nil {
		defer d.keyboard.Close()
	}
	defer d.workers.Wait()
	defer cancel()

	start()
	d.serve(signals)
	d.closeDialog()
	d.transcript.Close()
	m.farewell()
	d.screen.Title("")
	err := d.screen.Draw(term.Frame{})
	if d.err == nil && signals.Err() == nil {
		return err
	}
	return d.err
}

func (d *display) serve(signals context.Context) {
	const frameInterval = 100 * time.Millisecond
	signalled := signals.Done()
	for !d.done() {
		link, linkChanged := d.Client.Link()
		var tick <-chan time.Time
		if len(d.updates) == 0 && len(d.keyboard.Keys()) == 0 { // a burst is drawn once
			d.mode.prepare()
			d.draw(link)
			if d.done() {
				return
			}
			if d.moving(link) {
				tick = time.After(frameInterval)
			}
		}
		select {
		case update := <-d.updates:
			d.update(update)
		case key := <-d.keyboard.Keys():
			d.press(key)
		case done := <-d.results:
			done()
		case notice := <-d.Notices:
			d.mode.notice(notice)
		case <-signalled:
			signalled = nil
			d.signal(context.Cause(signals))
		case <-linkChanged:
		case <-tick:
		}
	}
}

// done reports whether to stop. Leaving waits for the requests that were made.
func (d *display) done() bool { return d.err != nil || d.leaving && len(d.requests) == 0 }

func (d *display) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *display) complain(err error) { d.fail(err) }

func (d *display) sayf(format string, args ...any) {
	d.transcript.Say(d.screen.Dim, fmt.Sprintf(format, args...))
}

func (d *display) id() string { return term.ShortID(d.state.Task) }

func (d *display) farewell() {
	if d.err == nil && d.state.Run != nil {
		d.sayDetached()
	}
}

func (d *display) sayDetached() {
	d.sayf("Detached; the work goes on. Come back with: %s attach %s", d.Program, d.id())
}

// prepare asks the open questions, and takes the keyboard only while there is a
// use for it. Another program in a pipeline may want it the rest of the time.
func (d *display) prepare() {
	d.ask(d.state.Questions())
	d.listen()
}

func (d *display) listen() {
	switch {
	case d.keyboard == nil:
	case d.dialog != nil, d.screen.Rich() && term.Is(d.Stdin):
		d.keyboard.Discard()
		d.fail(d.keyboard.Grab())
	default:
		d.keyboard.Release()
	}
}

// press handles the keys that mean the same in every mode, and passes on the rest.
func (d *display) press(key term.Key) {
	empty := !d.mode.occupied()
	switch {
	case key.Name == term.KeyResize:
	case key.Is(term.KeyFocus, term.KeyBlur):
		d.inView = key.Name == term.KeyFocus
	case key.Name == term.KeyClosed, key.Name == "ctrl+d" && empty:
		d.leaving = true
	case key.Name == "ctrl+z":
		d.fail(d.keyboard.Suspend())
	case key.Name == "ctrl+c" && (empty || d.answering()):
		d.ctrlC()
	case d.leaving:
	case d.answering() && !d.dialog.Stray(key):
		d.answer(key)
	default:
		d.focused, d.lastTyped = false, time.Now()
		d.mode.key(key)
	}
}

func (d *display) key(key term.Key) {
	switch {
	case key.Name == "ctrl+l":
		d.screen.Clear()
	case key.Name == "ctrl+o":
		d.transcript.Expand()
	case key.Name == "shift+tab" && d.dialog != nil:
		call(d, wire.Change, wire.ChangeRequest{Task: d.state.Task, Options: nextMode(d.permissionMode())}, nil)
	}
}

func (d *display) occupied() bool { return false }

// permissionMode returns the mode that the open run is in.
func (d *display) permissionMode() event.Mode {
	if d.state.Options.Mode == "" && d.state.Run != nil {
		return d.state.Run.Options.Mode
	}
	return d.state.Options.Mode
}

func (d *display) signal(cause error) {
	if !errors.Is(cause, ErrInterrupt) {
		d.fail(cause)
		return
	}
	d.ctrlC()
	if _, talking := d.mode.(*conversation); talking {
		d.leaving = true // a second signal would end the process with the terminal still raw
	}
}

func (d *display) ctrlC() {
	d.Interrupted = true
	if d.leaving {
		d.requests = nil
	} else {
		d.mode.interrupt()
	}
}

func (d *display) interrupt() { d.leaving = true }

// cancelOrLeave handles Ctrl-C for a message that was sent from here. The first press cancels, and the second leaves.
func (d *display) cancelOrLeave(message event.ID, done func(wire.CancelResult)) {
	if link, _ := d.Client.Link(); d.cancelling == message || link.State == client.Lost {
		d.leaving = true
	} else {
		d.cancel(message, done)
	}
}

// cancel stops one message. It names the message, so that it can never stop a later one by mistake.
func (d *display) cancel(message event.ID, done func(wire.CancelResult)) {
	d.cancelling = message
	request(d, func() func() (wire.CancelResult, error) { // A request ahead of this one may create the task.
		return calling(d, wire.Cancel, wire.CancelRequest{Task: d.state.Task, Message: message})
	}, orComplain(d, done))
}
