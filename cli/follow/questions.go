package follow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/remote"
	"taskhost/host/wire"
	"taskhost/projections"
)

// typingPause is how long the keyboard must have been still before a question
// takes it, so that a key meant for something else cannot answer.
const typingPause = 600 * time.Millisecond

// questions is the part of a display that asks the person questions.
type questions struct {
	dialog    *term.Dialog
	focused   bool // keys go to the dialog
	lastTyped time.Time
	handled   []event.ID // open questions that were answered here, or whose commands were printed
}

// ask brings the dialog in line with the questions that are open.
func (d *display) ask(open []projections.Question) {
	settled := func(id event.ID) bool {
		return !slices.ContainsFunc(open, func(q projections.Question) bool { return q.ID == id })
	}
	d.handled = slices.DeleteFunc(d.handled, settled)
	if d.dialog != nil && settled(d.dialog.Question.ID) {
		d.closeDialog()
		d.lastTyped = time.Now() // the next key may be on its way to the question that has gone
	}
	for _, q := range open {
		switch {
		case !d.live, d.leaving, d.dialog != nil, slices.Contains(d.handled, q.ID):
		case d.keyboard == nil:
			d.handled = append(d.handled, q.ID)
			d.screen.Print(Instructions(d.Program, d.screen, &d.state, q)...)
		default:
			d.dialog, d.focused = term.NewDialog(d.screen, &d.state, q), false
			d.showPlainDialog()
			d.screen.Bell()
		}
	}
}

// showPlainDialog prints the dialog where there is no live region to hold it.
func (d *display) showPlainDialog() {
	if !d.screen.Capable() {
		d.screen.Print(d.dialog.Frame(0, d.dialog.Help()).Lines...)
	}
}

func (d *display) closeDialog() { d.dialog = nil }

// answering reports whether keys go to the dialog. The dialog never takes the keyboard while a
// message is half written, however long the pause, because the person may only be thinking.
func (d *display) answering() bool {
	still := !d.mode.occupied() && time.Since(d.lastTyped) > typingPause
	d.focused = d.dialog != nil && (d.focused || still || !d.screen.Capable())
	return d.focused
}

func (d *display) dialogHelp() string {
	switch {
	case d.mode.occupied() && !d.answering():
		return "tab answers this, and keeps your message"
	case d.dialog.Question.IsForm():
		return d.dialog.Help()
	}
	return term.Join(d.dialog.Help(), "shift+tab: "+string(nextMode(d.permissionMode()).Mode)+" mode")
}

func (d *display) answer(key term.Key) {
	answer := d.dialog.Key(key)
	if answer == nil {
		d.showPlainDialog()
		return
	}
	q := d.dialog.Question
	d.closeDialog()
	d.handled = append(d.handled, q.ID)
	req := wire.AnswerRequest{Task: d.state.Task, Question: q.ID, Answer: *answer}
	queue(d, func() (wire.Admission, error) { return client.Admit(d.ctx, d.Client, wire.Answer, req) }, func(_ wire.Admission, err error) {
		if err != nil && !errors.Is(err, wire.Settled) { // If someone else answered first, the transcript shows that.
			d.transcript.Say(d.screen.Red, err.Error())
			d.handled = slices.DeleteFunc(d.handled, func(id event.ID) bool { return id == q.ID })
		}
	})
}

// Instructions shows a question with the commands that answer it.
func Instructions(program string, screen *term.Screen, state *projections.State, q projections.Question) []string {
	lines := term.Asked(screen, state, q)
	offer := func(label, answer string) {
		lines = append(lines, "  "+term.Line(label)+":",
			fmt.Sprintf("    %s answer %s --question %s %s", program, state.Task, term.ShortID(q.ID), answer))
	}
	for i, word := range term.Words(q.Choices) {
		offer(q.Choices[i].Label, word)
	}
	if !q.IsForm() {
		return lines
	}
	fields, err := term.Fields(q.Schema)
	pairs := []string{"--values '{}'"}
	for i, f := range fields {
		need := map[bool]string{true: "required", false: "optional"}[f.Required]
		lines = append(lines, "  "+term.Line(f.Name+": "+term.Join(f.Title, f.Description, f.Kind(), need)))
		pairs = append(pairs[:i], remote.Quote(term.Line(f.Name))+"=VALUE")
	}
	if err == nil {
		offer("Fill it in", strings.Join(pairs, " "))
	}
	offer("Decline", "--decline")
	return lines
}
