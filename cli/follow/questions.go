package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// typingPause is how long the keyboard must have been still before a question
// takes it, so that a key meant for something else cannot answer. Someone in
// the middle of a message may only be thinking, and gets longer.
const (
	typingPause   = 600 * time.Millisecond
	draftingPause = 3 * time.Second
)

// questions is the part of a view that puts questions to the person.
type questions struct {
	dialog    *term.Dialog
	picked    func(*event.Answer) // set if the dialog is the view's own and not the task's
	focused   bool
	lastTyped time.Time
	answered  time.Time
	handled   []event.ID // open questions that were answered here, or whose commands were printed
	only      *event.ID  // leave once this question is settled
}

// Answer puts one of a task's open questions to the person.
func (v *View) Answer(ctx context.Context, state projections.State, question event.ID) error {
	return v.run(ctx, func() {
		v.state, v.only = state, &question
		v.subscribe(wire.FollowRequest{Task: state.Task, From: &state.Cursor})
	})
}

// ask brings the dialog in line with the task's open questions.
func (v *View) ask() {
	open := v.state.Questions()
	settled := func(id event.ID) bool {
		return !slices.ContainsFunc(open, func(q projections.Question) bool { return q.ID == id })
	}
	v.handled = slices.DeleteFunc(v.handled, settled)
	v.leaving = v.leaving || v.only != nil && settled(*v.only)
	if v.dialog != nil && v.picked == nil && settled(v.dialog.Question.ID) {
		v.closeDialog()
		v.lastTyped = time.Now() // the next key may be on its way to the question that has gone
	}
	for _, q := range open {
		switch {
		case !v.live, v.leaving, v.dialog != nil, slices.Contains(v.handled, q.ID), v.only != nil && *v.only != q.ID:
		case v.keyboard == nil:
			v.handled = append(v.handled, q.ID)
			v.screen.Print(Instructions(v.screen, &v.state, q)...)
		default:
			v.openDialog(q)
			v.screen.Bell()
		}
	}
}

func (v *View) openDialog(q projections.Question) {
	v.dialog, v.focused = term.NewDialog(v.screen, &v.state, q), false
	v.showPlainDialog()
}

// showPlainDialog prints the dialog where there is no live region to hold it.
func (v *View) showPlainDialog() {
	if !v.screen.Capable() {
		v.screen.Print(v.dialog.Frame(0).Lines...)
	}
}

func (v *View) closeDialog() {
	if v.dialog != nil {
		v.dialog.Close()
	}
	v.dialog, v.picked = nil, nil
}

// answering reports whether keys go to the dialog.
func (v *View) answering() bool {
	pause := typingPause
	if v.dialog != nil && v.talk != nil && v.talk.editor.Text() != "" {
		pause = draftingPause
	}
	v.focused = v.dialog != nil && (v.focused || !v.screen.Capable() || time.Since(v.lastTyped) > pause)
	return v.focused
}

func (v *View) answer(key term.Key) {
	if (key.Name == "enter" || key.Name == "ctrl+j") && time.Since(v.answered) < typingPause {
		return // it followed a "y" out of habit, and is not meant for the next question
	}
	answer := v.dialog.Key(key)
	v.answered = time.Time{}
	if answer == nil {
		v.showPlainDialog()
		return
	}
	q, picked := v.dialog.Question, v.picked
	v.closeDialog()
	if key.Name == "y" || key.Name == "n" {
		v.answered = time.Now()
	}
	if picked != nil {
		picked(answer)
		return
	}
	v.handled = append(v.handled, q.ID)
	req := wire.AnswerRequest{Task: v.state.Task, Question: q.ID, Answer: *answer}
	admit(v, wire.Answer, req, func(err error) {
		if !errors.Is(err, wire.Settled) { // the log says who was first
			v.transcript.Say(v.screen.Red, err.Error())
			v.handled = slices.DeleteFunc(v.handled, func(id event.ID) bool { return id == q.ID })
		}
	})
}

// Instructions shows a question with the commands that answer it.
func Instructions(screen *term.Screen, state *projections.State, q projections.Question) []string {
	lines := term.Asked(screen, state, q)
	offer := func(label, answer string) {
		lines = append(lines, "  "+term.Line(label)+":",
			fmt.Sprintf("    taskhost answer %s --question %s %s", state.Task, term.ShortID(q.ID), answer))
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
		pairs = append(pairs[:i], quote(term.Line(f.Name))+"=VALUE")
	}
	if err == nil {
		offer("Fill it in", strings.Join(pairs, " "))
	}
	offer("Decline", "--decline")
	return lines
}

// quote makes a word that a POSIX shell takes as it is.
func quote(word string) string {
	if strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
