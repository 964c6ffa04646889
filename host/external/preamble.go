package external

import (
	"cmp"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/rpc/acpv1"
	"taskhost/projections"
)

// maxTranscript is about 50,000 tokens, which leaves room in any current model.
const maxTranscript = 200 << 10

// isCommand reports whether the agent would miss a command in m if anything came before it.
func isCommand(m projections.Message) bool {
	name, _ := m.Command()
	return name != "" || m.Type == event.MessageCompact
}

// afterReverts puts a line ahead of a prompt for each revert since the agent
// last answered a message that could carry such lines.
func (s *session) afterReverts(prompt []acpv1.Content) ([]acpv1.Content, error) {
	var notes []string
	var past projections.State // only a read from the start finds such answers
	err := s.task.Read(s.informed, func(e event.Event) error {
		past.Apply(e, nil)
		switch d := e.Data.(type) {
		case *event.StepEnded:
			if past.Run != nil && !isCommand(past.Run.Message) {
				notes = nil
			}
		default:
			if note := cmp.Or(projections.RevertNote(d), projections.WorktreeNote(d)); note != "" {
				notes = append(notes, note)
			}
		}
		return nil
	})
	if len(notes) > 0 {
		prompt = slices.Insert(prompt, 0, acpv1.Text(strings.Join(notes, "\n")+"\n\n"))
	}
	return prompt, err
}

// handOver puts what the task held before this run, if anything, ahead of a new session's first prompt.
func (s *session) handOver(prompt []acpv1.Content) ([]acpv1.Content, error) {
	var history projections.Context
	// A retried message is the prompt, so its earlier attempts are no history.
	var attempt int64
	retries := map[event.ID]bool{}
	err := history.CatchUp(func(after int64, apply func(event.Event) error) error {
		return s.task.Read(after, func(e event.Event) error {
			switch d := e.Data.(type) {
			case *event.MessageRetried:
				retries[e.Receipt] = true
			case *event.RunStarted:
				if !retries[d.Run] {
					attempt = e.Revision
				}
			}
			return apply(e)
		})
	})
	transcript := history.Transcript(attempt-1, maxTranscript)
	if err != nil || transcript == "" {
		return prompt, err
	}
	s.mu.Lock()
	s.handedOver = true
	s.mu.Unlock()
	why := "This task is new to " + s.name
	if len(s.rewound) > 0 {
		why = s.name + " goes on in a new session"
	}
	s.emit(&event.Notice{Text: cmp.Or(s.lost, why) + ", so it was given the transcript."})
	return slices.Insert(prompt, 0, acpv1.Text("You are taking over a conversation. This is its transcript so far; "+
		"the actions in it have already happened.\n\n<transcript>\n"+transcript+"\n</transcript>\n\nThe user's next message follows.\n\n")), nil
}
