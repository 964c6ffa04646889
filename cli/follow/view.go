// Package follow shows a task live and takes the person's input: one message's
// run, a whole task, or a conversation.
//
// One goroutine owns a [View] and does all drawing. Updates, keys and the
// results of requests reach it over channels, so a slow request never freezes
// the keyboard. Requests are made one at a time, in the order of the keys.
package follow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// ErrInterrupt is the cause with which a context's end counts as Ctrl-C. Any other end only detaches.
var ErrInterrupt = errors.New("interrupt")

// View is one terminal's view of a task. Use it for one of its methods.
type View struct {
	Client                *client.Client
	Stdin, Stdout, Stderr *os.File
	JSON                  bool // print events instead of text
	Notices               <-chan wire.Notice

	// Interrupted says afterwards that the person pressed Ctrl-C.
	Interrupted bool

	screen     *term.Screen
	transcript *term.Transcript
	keyboard   *term.Keyboard // nil if there is nobody to ask
	state      projections.State

	ctx         context.Context // outlives an interrupt, which still has to cancel the run
	workers     sync.WaitGroup
	updates     chan delivery
	unsubscribe func()
	requests    []func() // the first is under way
	results     chan func()

	live       bool // the subscription has caught up
	mine       map[event.ID]bool
	cancelling event.ID
	leaving    bool
	err        error

	questions
	goal      *goal
	talk      *conversation
	untilIdle bool
}

type delivery struct {
	wire.Update
	err error
}

// run calls start, and then serves the view until it leaves.
func (v *View) run(signals context.Context, start func()) error {
	var cancel context.CancelFunc
	v.ctx, cancel = context.WithCancel(context.WithoutCancel(signals))
	v.screen = term.NewScreen(v.Stdout, v.Stderr)
	v.transcript = term.NewTranscript(v.screen, &v.state)
	v.results, v.mine, v.unsubscribe = make(chan func(), 1), map[event.ID]bool{}, func() {}
	if !v.JSON {
		v.keyboard = term.OpenKeyboard(v.Stdin, v.screen)
	}
	if v.keyboard != nil {
		defer v.keyboard.Close()
	}
	defer v.workers.Wait()
	defer cancel()

	start()
	v.serve(signals)
	v.closeDialog()
	v.transcript.Close()
	v.farewell()
	if err := v.screen.Draw(term.Frame{}); v.err == nil && signals.Err() == nil {
		return err
	}
	return v.err
}

func (v *View) serve(signals context.Context) {
	const frameInterval = 100 * time.Millisecond
	signalled := signals.Done()
	for v.err == nil && (!v.leaving || len(v.requests) > 0) {
		link, linkChanged := v.Client.Link()
		var tick <-chan time.Time
		if len(v.updates) == 0 && len(v.keyboard.Keys()) == 0 {
			v.ask()
			v.listen()
			if v.leaving && len(v.requests) == 0 {
				return
			}
			frame, moving := v.frame(link)
			v.fail(v.screen.Draw(frame))
			if v.err != nil {
				return
			}
			if moving {
				tick = time.After(frameInterval)
			}
		}
		select {
		case d := <-v.updates:
			v.update(d)
		case key := <-v.keyboard.Keys():
			v.key(key)
		case done := <-v.results:
			done()
		case notice := <-v.Notices:
			v.notice(notice)
		case <-signalled:
			signalled = nil
			if !errors.Is(context.Cause(signals), ErrInterrupt) {
				v.fail(context.Cause(signals))
			} else if v.interrupt(); v.talk != nil {
				v.leaving = true // the next one would end the process unannounced
			}
		case <-linkChanged:
		case <-tick:
		}
	}
}

func (v *View) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// request queues a call. When its turn comes, prepare runs on the view's
// goroutine, what it returns runs beside it, and done runs on it again.
func request[R any](v *View, prepare func() func() (R, error), done func(R, error)) {
	v.requests = append(v.requests, func() {
		perform := prepare()
		v.workers.Go(func() {
			result, err := perform()
			v.results <- func() {
				done(result, err)
				v.requests = v.requests[1:]
				if len(v.requests) > 0 {
					v.requests[0]()
				}
			}
		})
	})
	if len(v.requests) == 1 {
		v.requests[0]()
	}
}

// call queues a request whose parameters are known already.
func call[P, R any](v *View, m wire.Method[P, R], params P, done func(R)) {
	request(v, func() func() (R, error) {
		return func() (R, error) { return client.Call(v.ctx, v.Client, m, params) }
	}, func(result R, err error) {
		if err != nil {
			v.complain(err)
		} else if done != nil {
			done(result)
		}
	})
}

// after queues work that has no result.
func (v *View) after(work func() error, done func()) {
	request(v, func() func() (wire.None, error) {
		return func() (wire.None, error) { return wire.None{}, work() }
	}, func(_ wire.None, err error) {
		if err != nil {
			v.complain(err)
		} else {
			done()
		}
	})
}

// admit queues a request that happens once.
func admit[P any, O interface {
	*P
	wire.Once
}](v *View, m wire.Method[P, wire.Admission], params P, refused func(error)) {
	request(v, func() func() (wire.Admission, error) {
		return func() (wire.Admission, error) { return client.Admit[P, O](v.ctx, v.Client, m, params) }
	}, func(_ wire.Admission, err error) {
		if err != nil {
			refused(err)
		}
	})
}

// complain shows an error in a conversation, and otherwise ends the view with it.
func (v *View) complain(err error) {
	if v.talk == nil || v.leaving {
		v.fail(err)
		return
	}
	v.transcript.Say(v.screen.Red, err.Error())
}

func (v *View) sayf(format string, args ...any) {
	v.transcript.Say(v.screen.Dim, fmt.Sprintf(format, args...))
}

// farewell says how to come back to a task that is left.
func (v *View) farewell() {
	if v.talk != nil {
		if draft := v.talk.editor.Take(); strings.TrimSpace(draft) != "" {
			v.sayf("Not sent:\n%s", draft)
		}
		v.talk.editor.Close()
	}
	switch {
	case v.err != nil, v.state.Task.IsZero(), v.goal != nil && v.goal.outcome != "", v.only != nil:
	case v.state.Run != nil || v.goal != nil:
		v.sayf("Detached; the work goes on. Come back with: taskhost attach %s", v.id())
	case v.talk != nil:
		v.sayf("Go on with: taskhost attach %s", v.id())
	}
}
