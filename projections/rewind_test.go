package projections_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
	"taskhost/projections"
)

// rewoundTask logs turns and rewinds, with one context that catches up after each.
type rewoundTask struct {
	events  []event.Event
	past    projections.Rewinds
	context projections.Context
}

func (r *rewoundTask) log(receipt event.ID, data event.Data) {
	e := event.Event{Revision: int64(len(r.events) + 1), Receipt: receipt, Data: data}
	r.events = append(r.events, e)
	r.past.Apply(e)
}

func (r *rewoundTask) turn(text string, compact bool) {
	run := event.NewID()
	r.log(run, &event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text(text)})
	r.log(event.NewID(), &event.RunStarted{Run: run})
	if compact {
		r.log(event.NewID(), &event.ContextCompacted{Through: int64(len(r.events) - 1), Summary: "before " + text})
	}
	for _, data := range []event.Data{
		&event.StepStarted{}, &event.TextDelta{Text: "re " + text}, &event.StepEnded{},
		&event.PlanUpdated{Entries: []event.PlanEntry{{Text: text}}}, &event.RunEnded{Run: run, Outcome: event.Completed},
	} {
		r.log(event.NewID(), data)
	}
}

func (r *rewoundTask) rewind(to *projections.Waypoint, files bool) {
	head := int64(len(r.events))
	d := &event.TaskRewound{To: to.Revision, From: head, Files: files}
	to.Conversation(d, head)
	r.log(event.NewID(), d)
}

// known returns what the model is shown, and the plan.
func (r *rewoundTask) known() string {
	_ = r.context.CatchUp(func(after int64, fn func(event.Event) error) error {
		for _, e := range r.events[after:] {
			_ = fn(e)
		}
		return nil
	})
	return fmt.Sprint(r.context.Transcript(1<<30, 1<<20), r.context.State.Plan)
}

func TestARewindGivesBackTheContextOfThatMoment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var r rewoundTask
		r.log(event.NewID(), &event.TaskCreated{})
		var admissions []int64
		before, beforeRewind := map[int64]string{}, ""
		for i := range rapid.IntRange(1, 25).Draw(t, "moves") {
			now := r.known()
			switch move := rapid.IntRange(0, 4).Draw(t, "move"); {
			case move == 0 && len(admissions) > 0:
				at := rapid.SampledFrom(admissions).Draw(t, "message")
				r.rewind(r.past.BeforeMessageAt(at+int64(rapid.IntRange(0, 5).Draw(t, "within its turn"))), true)
				logs.Same(t, "after a rewind", r.known(), before[at])
				beforeRewind = now
			case move == 1 && r.past.BeforeLastRewind() != nil:
				r.rewind(r.past.BeforeLastRewind(), true)
				logs.Same(t, "after an undo", r.known(), beforeRewind)
				beforeRewind = now
			default:
				admissions = append(admissions, int64(len(r.events)+1))
				before[int64(len(r.events)+1)] = now
				r.turn(fmt.Sprint("turn ", i), move == 2)
			}
		}
		afresh := rewoundTask{events: slices.Clone(r.events)}
		logs.Same(t, "a context that reads the whole log at once", afresh.known(), r.known())
	})
}

func TestRewindingAgainGoesFurtherBackAndKeptFilesAreMentioned(t *testing.T) {
	var r rewoundTask
	r.log(event.NewID(), &event.TaskCreated{})
	for _, text := range []string{"one", "two", "three"} {
		r.turn(text, false)
	}
	r.rewind(r.past.BeforeLastMessage(), true)
	to := r.past.BeforeLastMessage()
	logs.Same(t, "the last message, and how many leave", []any{to.Message.Typed(), r.past.Leaving(to)}, []any{"two", 1})
	r.rewind(to, false)
	if known := r.known(); strings.Contains(known, "two") || !strings.Contains(known, "re one") || !strings.Contains(known, "kept the files") {
		t.Errorf("the model knows %q", known)
	}
}
