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

// isCommand reports whether m is a slash command. An agent recognises one only at the very start of a prompt.
func isCommand(m projections.Message) bool {
	name, _ := m.Command()
	return name != "" || m.Type == event.MessageCompact
}

// catchUp puts what the agent has missed ahead of a prompt: changes to its files, shell turns and the turns of other engines.
// It counts from the last prompt that the agent answered. A slash command does not count, since it carries no such news.
func (s *session) catchUp(prompt []acpv1.Content) ([]acpv1.Content, error) {
	var notes []string
	missed := map[event.ID]bool{}
	var past projections.State // a restored session reads the log from its start, and must find that prompt
	carried := 0               // how many of the notes the prompt of the run being read could carry
	err := s.task.Read(s.informed, func(e event.Event) error {
		past.Apply(e, nil)
		switch d := e.Data.(type) {
		case *event.RunStarted:
			carried = len(notes)
			if d.Options.Engine != s.name {
				missed[d.Run] = true
			}
		case *event.StepEnded:
			if run := past.Run; run != nil && run.Options.Engine == s.name && !isCommand(run.Message) {
				notes, carried = notes[carried:], 0
				clear(missed)
			}
		default:
			if note := projections.FilesNote(d); note != "" {
				notes = append(notes, note)
			}
		}
		return nil
	})
	if len(notes) > 0 {
		prompt = slices.Insert(prompt, 0, acpv1.Text(strings.Join(notes, "\n")+"\n\n"))
	}
	if err != nil || len(missed) == 0 {
		return prompt, err
	}
	var history projections.Context
	if err := history.CatchUp(s.task.Read); err != nil {
		return nil, err
	}
	transcript, err := s.transcript(&history, "This happened in the conversation since your last turn", func(row projections.Row) bool { return missed[row.Run] })
	return append(transcript, prompt...), err
}

// transcript returns the rows that the agent has not seen, with their images, to go ahead of a prompt.
func (s *session) transcript(history *projections.Context, introduction string, unseen func(projections.Row) bool) ([]acpv1.Content, error) {
	text, images := history.HandOver(unseen, maxTranscript, s.agent.Capabilities.Prompt.Image)
	if text == "" {
		return nil, nil
	}
	const closing = "The user's next message follows.\n\n"
	text = introduction + "; the actions in it have already happened.\n\n<transcript>\n" + text + "\n</transcript>\n\n"
	if len(images) == 0 {
		return []acpv1.Content{acpv1.Text(text + closing)}, nil
	}
	contents := []acpv1.Content{acpv1.Text(text)}
	for _, image := range images {
		content, err := acpv1.FromBlock(event.Block{Type: event.BlockImage, MIME: image.MIME, Payload: image.Image}, s.task.Payload)
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
	}
	return append(contents, acpv1.Text(closing)), nil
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
	if err != nil {
		return nil, err
	}
	earlier := func(row projections.Row) bool { return row.ID < attempt || row.Type == projections.RowSummary }
	transcript, err := s.transcript(&history, "You are taking over a conversation. This is its transcript so far", earlier)
	if err != nil || transcript == nil {
		return prompt, err
	}
	s.locked(func() { s.handedOver = true })
	why := "This task is new to " + s.name
	if len(s.rewound) > 0 {
		why = s.name + " goes on in a new session"
	}
	s.emit(&event.Notice{Text: cmp.Or(s.lost, why) + ", so it was given the transcript."})
	return append(transcript, prompt...), nil
}
