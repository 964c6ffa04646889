package host

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/projections"
)

// maxRefusals is how many refusals a run's end lists. Each is also the result of its own call.
const maxRefusals = 50

// isUnattended reports whether the task, or the task that delegated its run, works without questions.
func (t *task) isUnattended() bool {
	if r := t.running.Load(); r != nil && r.sender.parent != nil && r.sender.parent.task.isUnattended() {
		return true
	}
	return t.state().Options.IsUnattended()
}

// refuse notes a question that nobody will be asked, and returns the error for
// its engine. A delegate's is noted in its parent too. Between runs, r is nil.
func (r *run) refuse(q *event.QuestionAsked) error {
	if r != nil {
		r.refused.add(q.Text)
		if parent := r.sender.parent; parent != nil {
			return parent.task.running.Load().refuse(q)
		}
	}
	return engine.ErrUnattended
}

// refusals lists what an unattended run would have asked. It is safe for concurrent use.
type refusals struct {
	mu        sync.Mutex
	questions []string
	more      int
}

func (f *refusals) add(question string) {
	question = projections.Clip(strings.Join(strings.Fields(question), " "), 300)
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case slices.Contains(f.questions, question):
	case len(f.questions) < maxRefusals:
		f.questions = append(f.questions, question)
	default:
		f.more++
	}
}

// report returns the notice for the run's end, if anything was refused.
func (f *refusals) report() []event.Data {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.questions) == 0 {
		return nil
	}
	text := "Refused, because the task is unattended:\n- " + strings.Join(f.questions, "\n- ")
	if f.more > 0 {
		text += fmt.Sprintf("\n- and %d more", f.more)
	}
	return []event.Data{&event.Notice{Warning: true, Text: text}}
}
