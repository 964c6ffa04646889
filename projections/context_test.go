package projections_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// story writes a task's log the way that the host and its engines do.
type story struct {
	projections.Context
	events []event.Event
}

func newStory(events ...event.Event) *story {
	s := &story{events: slices.Clip(events)}
	for _, e := range events {
		s.Apply(e)
	}
	if len(events) == 0 {
		s.log(&event.TaskCreated{Folder: "/project"})
	}
	return s
}

func (s *story) log(data ...event.Data) (last event.Event) {
	for _, d := range data {
		last = event.Event{Revision: int64(len(s.events) + 1), Receipt: event.NewID(), Data: d}
		s.events = append(s.events, last)
		s.Apply(last)
	}
	return last
}

// send starts a run and returns the id of its message's row.
func (s *story) send(typ event.MessageType, blocks ...event.Block) int64 {
	return s.log(&event.RunStarted{Run: s.log(&event.MessageAdmitted{Type: typ, Blocks: blocks}).Receipt}).Revision
}

func (s *story) prompt(text string) { s.send(event.MessagePrompt, event.Text(text)...) }

func (s *story) retry() {
	s.log(&event.RunStarted{Run: s.log(&event.MessageRetried{Message: s.State.Last.ID()}).Receipt})
}

func (s *story) end(outcome event.Outcome) {
	if s.State.Run != nil {
		s.log(s.State.Closing(event.ToolUnknown)...)
		s.log(&event.RunEnded{Run: s.State.Run.ID(), Outcome: outcome})
	}
}

func (s *story) reply(text string) {
	s.log(&event.StepStarted{}, &event.TextDelta{Text: text}, &event.StepEnded{})
}

// call logs a step with one call and returns the id of the call's row.
func (s *story) call(name, output string, images ...event.Block) int64 {
	row := s.log(&event.StepStarted{}, &event.ToolCalled{Call: "c", Name: name, ToolDetail: event.ToolDetail{Input: `{"a":1}`}}).Revision
	s.log(&event.StepEnded{}, &event.ToolStarted{Call: "c"}, &event.ToolEnded{Call: "c", Status: event.ToolCompleted, Output: output, Images: images})
	return row
}

// sketch writes the entries a line each.
func (s *story) sketch() string {
	var lines []string
	pieces := func(pieces []projections.Piece) (line string) {
		for _, p := range pieces {
			if p.Image != nil {
				p.Text = "image " + string(p.Image.Data)
			}
			line += "|" + strings.ReplaceAll(p.Text, "\n", " ")
		}
		return line
	}
	for _, e := range s.Entries() {
		if !e.Reply {
			lines = append(lines, "user"+pieces(e.Pieces))
		} else if e.Text != "" {
			lines = append(lines, "model|"+e.Text)
		}
		for _, c := range e.Calls {
			lines = append(lines, c.Name+c.Input+pieces(append([]projections.Piece{{Text: c.Output}}, c.Images...)))
		}
	}
	return strings.Join(lines, "\n")
}

func picture(name string) event.Block {
	return event.Block{Type: event.BlockImage, MIME: "image/png", Payload: event.NewPayload([]byte(name))}
}

func TestContext(t *testing.T) {
	for name, c := range map[string]struct {
		tell func(*story)
		want string
	}{
		"an interrupted reply stays": {func(s *story) {
			s.prompt("one")
			s.log(&event.StepStarted{}, &event.TextDelta{Text: "half a sen"})
			s.end(event.Interrupted)
			s.prompt("two")
		}, "user|one\nmodel|half a sen\nuser|two"},
		"a retry adds no message": {func(s *story) {
			s.prompt("one")
			s.end(event.Cancelled)
			s.retry()
		}, "user|one"},
		"a retry keeps the cut reply": {func(s *story) {
			s.prompt("one")
			s.log(&event.StepStarted{}, &event.TextDelta{Text: "half"})
			s.end(event.Failed)
			s.retry()
		}, `user|one|<reply of="your earlier attempt, which was cut off"> half </reply>`},
		"a cancelled request is not left standing": {func(s *story) {
			s.prompt("one")
			s.end(event.Cancelled)
			s.prompt("two")
		}, "user|one|[The user cancelled that request.]|two"},
		"a shell turn": {func(s *story) {
			s.send(event.MessageShell, event.Text("make")...)
			s.log(&event.ToolCalled{Call: "s", Name: "shell"}, &event.TextDelta{Text: "no rule"})
			s.end(event.Failed)
			s.prompt("why?")
		}, `user|<shell run-by="the user"> make </shell>|<output> no rule </output>|[The command did not succeed: failed]|why?`},
		"an excluded shell turn": {func(s *story) {
			row := s.send(event.MessageShell, event.Text("env")...)
			s.log(&event.TextDelta{Text: "secret"})
			s.end(event.Completed)
			s.log(&event.ContextExcluded{Part: event.Part{Row: row}, Excluded: true})
		}, "user|[The user removed a message from the context.]"},
		"a revert": {func(s *story) {
			s.prompt("one")
			s.log(&event.FileChanged{Path: "/a"})
			s.reply("written")
			s.end(event.Completed)
			s.log(&event.FileChanged{Path: "/a", Revert: event.NewID()})
		}, "user|one\nmodel|written\nuser|[The user reverted changes to /a. Read it again before you rely on it.]"},
		"an external agent's turn": {func(s *story) {
			s.prompt("one")
			s.log(&event.ToolCalled{Call: "x", Name: "Read File"}, &event.ToolEnded{Call: "x", Status: event.ToolCompleted, Output: "text"})
			s.log(&event.TextDelta{Text: "done"}, &event.StepEnded{})
			s.end(event.Completed)
			s.prompt("two")
		}, "user|one|<tool name=\"Read File\" title=\"\"> text </tool>\nmodel|done\nuser|two"},
		"exclusion and putting back": {func(s *story) {
			row := s.send(event.MessagePrompt, event.Text("look")[0], picture("a"), picture("b"))
			call := s.call("bash", "secret")
			for _, part := range []event.Part{{Row: row, Block: 2}, {Row: row, Block: 3}, {Row: call}} {
				s.log(&event.ContextExcluded{Part: part, Excluded: true})
			}
			s.log(&event.ContextExcluded{Part: event.Part{Row: row, Block: 3}})
		}, "user|look|[The user removed an attachment from the context.]|image b\nbash{}|[The user removed this call and its result from the context.]"},
		"compaction keeps the unanswered message": {func(s *story) {
			s.prompt("one")
			s.reply("first")
			s.end(event.Completed)
			s.prompt("two")
			s.log(&event.StepStarted{Compaction: true}, &event.StepEnded{}, &event.ContextCompacted{Summary: "so far", Through: s.Cut(0)})
		}, `user|<summary of="the conversation so far"> so far </summary>|two`},
		"compaction keeps the newest steps that fit": {func(s *story) {
			s.prompt("one")
			s.call("read", strings.Repeat("x", 1000))
			s.call("grep", "short")
			s.log(&event.ContextCompacted{Summary: "so far", Through: s.Cut(100)})
		}, "user|<summary of=\"the conversation so far\"> so far </summary>\ngrep{\"a\":1}|short"},
		"the newest three screenshots": {func(s *story) {
			s.prompt("one")
			s.call("read", "r", picture("file"))
			s.call(projections.ComputerTools+"s", "1", picture("a"), picture("b"))
			s.call(projections.ComputerTools+"s", "2", picture("c"), picture("d"))
		}, "user|one\nread{\"a\":1}|r|image file\nmcp__computer__s{\"a\":1}|1 [An older image is no longer shown.]|image b\nmcp__computer__s{\"a\":1}|2|image c|image d"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			if c.tell(s); s.sketch() != c.want {
				t.Errorf("got\n%s\nwant\n%s", s.sketch(), c.want)
			}
		})
	}
}

// strict says what a strict provider would refuse in a request.
func strict(entries []projections.Entry) error {
	blank := func(s string) bool { return strings.TrimSpace(s) == "" || !utf8.ValidString(s) }
	legal := func(s string, n int) bool {
		return s != "" && len(s) <= n && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
	}
	ids, modelsTurn := map[string]bool{}, false
	for i, e := range entries {
		switch {
		case e.Reply && !modelsTurn, !e.Reply && i > 0 && !entries[i-1].Reply:
			return fmt.Errorf("entry %d is out of turn", i)
		case !e.Reply && len(e.Pieces) == 0, e.Reply && blank(e.Text) && (e.Text != "" || len(e.Calls) == 0):
			return fmt.Errorf("entry %d is blank", i)
		case slices.ContainsFunc(e.Pieces, func(p projections.Piece) bool { return p.Image == nil && blank(p.Text) }):
			return fmt.Errorf("entry %d has a blank piece", i)
		}
		for _, c := range e.Calls {
			var input map[string]any
			if ids[c.ID] || !legal(c.ID, 40) || !legal(c.Name, 64) || blank(c.Output) || json.Unmarshal([]byte(c.Input), &input) != nil || input == nil {
				return fmt.Errorf("entry %d has the call %+v", i, c)
			}
			ids[c.ID] = true
		}
		modelsTurn = !e.Reply || len(e.Calls) > 0
	}
	if !modelsTurn {
		return fmt.Errorf("the %d entries leave the model nothing to answer", len(entries))
	}
	return nil
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

// improvise logs one run of any kind, and checks the context wherever a request would be made.
func (s *story) improvise(t *rapid.T) {
	words := func() string { return pick(t, "text", "é世界", " \n", "", "/compact") }
	blocks := func() []event.Block {
		return pick(t, event.Text(words()), nil, []event.Block{picture("a")}, []event.Block{{Type: event.BlockLink}, picture("")})
	}
	s.log(&event.FileChanged{Path: "a", Revert: pick(t, event.ID{}, event.ID{1})})
	if s.State.Last != nil && s.State.Last.End.Outcome != event.Completed && pick(t, true, false) {
		s.retry()
	} else {
		s.send(pick(t, event.MessagePrompt, event.MessagePrompt, event.MessageShell, event.MessageCompact), blocks()...)
	}
	message, external := s.State.Run.Message, pick(t, false, false, true)
	_, compacts := message.Compacts()
	for more := !compacts; more; {
		s.log(&event.ContextExcluded{Part: event.Part{Row: rapid.Int64Range(1, int64(len(s.events))).Draw(t, "row"), Block: pick(t, 0, 0, 1)}, Excluded: pick(t, true, false)})
		if message.Type == event.MessageShell {
			s.log(&event.TextDelta{Text: words()})
			break
		}
		if !external {
			if cut := s.Cut(pick(t, 0, 20, 10000)); cut != 0 && pick(t, false, false, true) {
				s.log(&event.StepStarted{Compaction: true}, &event.StepEnded{}, &event.ContextCompacted{Summary: "summary", Through: cut})
			}
			if err := strict(s.Entries()); err != nil {
				t.Fatalf("%v:\n%s", err, s.sketch())
			}
			s.log(&event.StepStarted{})
		}
		for range pick(t, 0, 1, 3) {
			s.log(pick[event.Data](t, &event.TextDelta{Text: words()}, &event.ThoughtDelta{Text: words()}, &event.Notice{}))
		}
		calls := pick(t, nil, []string{"a"}, []string{"a", "b.1:2", strings.Repeat("c", 41)})
		for _, id := range calls {
			s.log(&event.ToolCalled{Call: id, Name: pick(t, "bash", "no such", ""), ToolDetail: event.ToolDetail{Input: pick(t, "{}", "", `{"a":`, "[1]", "null")}})
		}
		s.log(&event.StepEnded{})
		for _, id := range calls {
			s.log(&event.ToolStarted{Call: id}, &event.ToolDelta{Call: id, Text: words()})
			s.log(&event.ToolEnded{Call: id, Status: pick(t, event.ToolCompleted, event.ToolDenied), Output: words(), Images: pick(t, nil, []event.Block{picture("b")})})
		}
		if more = len(calls) > 0; pick(t, false, false, true) {
			s.log(&event.SteerDelivered{Message: s.log(&event.MessageAdmitted{Type: event.MessageSteer, Blocks: event.Text("steer")}).Receipt})
			more = true
		}
		if more && pick(t, false, true) {
			break
		}
	}
	s.end(pick(t, event.Completed, event.Failed, event.Cancelled))
}

func TestContextIsValidAfterACutAtEveryEvent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := newStory()
		for range rapid.IntRange(1, 4).Draw(t, "runs") {
			whole.improvise(t)
		}
		if merged := newStory(event.Merge(whole.events)...); !reflect.DeepEqual(merged.Entries(), whole.Entries()) {
			t.Fatalf("merged deltas give\n%s\nnot\n%s", merged.sketch(), whole.sketch())
		}
		for n := range whole.events {
			for _, outcome := range []event.Outcome{event.Cancelled, event.Interrupted} {
				s := newStory(whole.events[:n+1]...)
				open := s.State.Run
				s.end(outcome)
				retried := newStory(s.events...)
				s.prompt("next")
				checked := []*story{s}
				if open != nil && open.Message.Type == event.MessagePrompt {
					if _, compacts := open.Message.Compacts(); !compacts {
						retried.retry()
						checked = append(checked, retried)
					}
				}
				for _, s := range checked {
					if err := strict(s.Entries()); err != nil {
						t.Fatalf("%s after event %d: %v:\n%s", outcome, n+1, err, s.sketch())
					}
				}
			}
		}
	})
}

func TestTranscriptFitsItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStory()
		s.prompt("the first request")
		for range rapid.IntRange(0, 40).Draw(t, "steps") {
			s.call("read", strings.Repeat("世", rapid.IntRange(1, 2000).Draw(t, "size")))
		}
		s.reply("the last reply")
		limit := rapid.IntRange(1000, 100000).Draw(t, "limit")
		text := s.Transcript(s.State.Cursor.Revision, limit)
		if len(text) > limit || !utf8.ValidString(text) || !strings.HasPrefix(text, "User: the first request") || !strings.HasSuffix(text, "Assistant: the last reply") {
			t.Fatalf("%d bytes for a limit of %d:\n%s", len(text), limit, text)
		}
		if whole := s.Transcript(s.State.Cursor.Revision, 1<<30); len(whole)+2 <= limit && text != whole {
			t.Fatalf("a transcript of %d bytes was cut for a limit of %d", len(whole), limit)
		}
	})
}
