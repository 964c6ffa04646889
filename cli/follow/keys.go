package follow

import (
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// interrupt is Ctrl-C: it cancels what this client started, and otherwise leaves.
func (v *View) interrupt() {
	v.Interrupted = true
	message := v.current()
	if v.goal != nil {
		message = v.goal.message
	}
	link, _ := v.Client.Link()
	switch {
	case v.leaving:
		v.requests = nil
	case v.mine[message] && v.cancelling != message && link.State != client.Lost:
		v.cancel(message)
	default:
		v.leaving = true
	}
}

// cancel names the run that was shown, so it can never stop the one after.
func (v *View) cancel(message event.ID) {
	v.cancelling = message
	request(v, func() func() (wire.CancelResult, error) {
		req := wire.CancelRequest{Task: v.state.Task, Message: message} // by now a send has made the task
		return func() (wire.CancelResult, error) { return client.Call(v.ctx, v.Client, wire.Cancel, req) }
	}, func(result wire.CancelResult, err error) {
		if err != nil {
			v.complain(err)
		} else if g := v.goal; g != nil && g.run != g.message && result.Effect == wire.CancelNothing {
			v.leaving = true // a steer that has joined someone else's run
		}
	})
}

// current names the run that is shown, or the message just sent whose run is about to be.
func (v *View) current() event.ID {
	if v.state.Run == nil && v.talk != nil {
		return v.talk.starting
	}
	return v.state.Run.ID()
}

// listen takes the keyboard while there is a use for it. Another program in a
// pipeline may want it the rest of the time.
func (v *View) listen() {
	switch {
	case v.keyboard == nil:
	case v.talk != nil:
		v.fail(v.keyboard.Grab())
	case v.dialog != nil, v.screen.Rich() && term.Is(v.Stdin):
		v.keyboard.Discard()
		v.fail(v.keyboard.Grab())
	default:
		v.keyboard.Release()
	}
}

func (v *View) key(key term.Key) {
	switch {
	case key.Name == term.KeyResize:
	case key.Name == term.KeyClosed:
		v.leaving = true
	case key.Name == "ctrl+z":
		v.fail(v.keyboard.Suspend())
	case key.Name == "ctrl+c" && (v.talk == nil || v.answering() || v.talk.editor.Text() == ""):
		v.interrupt()
	case key.Name == "ctrl+d" && (v.talk == nil || v.talk.editor.Text() == ""):
		v.leaving = true
	case v.leaving:
	case v.answering() && !v.dialog.Stray(key):
		v.answer(key)
	default:
		v.focused, v.lastTyped = false, time.Now()
		if v.talk != nil {
			v.typed(key)
		}
	}
}
