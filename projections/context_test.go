package projections_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted/story"
	"taskhost/projections"
)

// sketch writes the entries a line each.
func sketch(s *story.Story) string {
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
		if e.Text != "" {
			lines = append(lines, "model|"+e.Text)
		}
		for _, c := range e.Calls {
			lines = append(lines, c.Name+c.Input+pieces(c.Result()))
		}
		if len(e.Pieces) > 0 {
			lines = append(lines, "user"+pieces(e.Pieces))
		}
	}
	return strings.Join(lines, "\n")
}

func TestContext(t *testing.T) {
	for name, c := range map[string]struct {
		tell func(*story.Story)
		want string
	}{
		"an interrupted reply stays": {func(s *story.Story) {
			s.Prompt("one")
			s.Log(&event.StepStarted{}, &event.TextDelta{Text: "half a sen"})
			s.End(event.Interrupted)
			s.Prompt("two")
		}, "user|one\nmodel|half a sen\nuser|two"},
		"a retry adds no message": {func(s *story.Story) {
			s.Prompt("one")
			s.End(event.Cancelled)
			s.Retry()
		}, "user|one"},
		"a retry keeps the cut reply": {func(s *story.Story) {
			s.Prompt("one")
			s.Log(&event.StepStarted{}, &event.TextDelta{Text: "half"})
			s.End(event.Failed)
			s.Retry()
		}, `user|one|<reply of="your earlier attempt, which was cut off"> half </reply>`},
		"a cancelled request is not left standing": {func(s *story.Story) {
			s.Prompt("one")
			s.End(event.Cancelled)
			s.Prompt("two")
		}, "user|one|[The user cancelled that request.]|two"},
		"a shell turn": {func(s *story.Story) {
			s.Send(event.MessageShell, event.Text("make")...)
			s.Log(&event.ToolCalled{Call: "s", Name: "shell"}, &event.TextDelta{Text: "no rule"})
			s.End(event.Failed)
			s.Prompt("why?")
		}, `user|<shell run-by="the user"> make </shell>|<output> no rule </output>|[The command did not succeed: failed]|why?`},
		"an excluded shell turn": {func(s *story.Story) {
			row := s.Send(event.MessageShell, event.Text("env")...)
			s.Log(&event.TextDelta{Text: "secret"})
			s.End(event.Completed)
			s.Log(&event.ContextExcluded{Part: event.Part{Row: row}, Excluded: true})
		}, "user|[The user removed a message from the context.]"},
		"a revert": {func(s *story.Story) {
			s.Prompt("one")
			s.Log(&event.FileChanged{Path: "/a"})
			s.Reply("written")
			s.End(event.Completed)
			s.Log(&event.FileChanged{Path: "/a", Revert: event.NewID()})
		}, "user|one\nmodel|written\nuser|[The user reverted changes to /a. Read it again before you rely on it.]"},
		"an external agent's turn": {func(s *story.Story) {
			s.Prompt("one")
			s.Log(&event.ToolCalled{Call: "x", Name: "Read File"}, &event.ToolEnded{Call: "x", Status: event.ToolCompleted, Output: "text"})
			s.Log(&event.TextDelta{Text: "done"}, &event.StepEnded{})
			s.End(event.Completed)
			s.Prompt("two")
		}, "user|one|<tool name=\"Read File\" title=\"\"> text </tool>\nmodel|done\nuser|two"},
		"exclusion and putting back": {func(s *story.Story) {
			row := s.Send(event.MessagePrompt, event.Text("look")[0], story.Picture("a"), story.Picture("b"))
			call := s.Call("bash", "secret")
			for _, part := range []event.Part{{Row: row, Block: 2}, {Row: row, Block: 3}, {Row: call}} {
				s.Log(&event.ContextExcluded{Part: part, Excluded: true})
			}
			s.Log(&event.ContextExcluded{Part: event.Part{Row: row, Block: 3}})
		}, "user|look|[The user removed an attachment from the context.]|image b\nbash{}|[The user removed this call and its result from the context.]"},
		"compaction keeps the unanswered message": {func(s *story.Story) {
			s.Prompt("one")
			s.Reply("first")
			s.End(event.Completed)
			s.Prompt("two")
			s.Log(&event.StepStarted{Compaction: true}, &event.StepEnded{}, &event.ContextCompacted{Summary: "so far", Through: s.Cut(0)})
		}, `user|<summary of="the conversation so far"> so far </summary>|two`},
		"compaction keeps the newest steps that fit": {func(s *story.Story) {
			s.Prompt("one")
			s.Call("read", strings.Repeat("x", 1000))
			s.Call("grep", "short")
			s.Log(&event.ContextCompacted{Summary: "so far", Through: s.Cut(100)})
		}, "user|<summary of=\"the conversation so far\"> so far </summary>\ngrep{\"a\":1}|short"},
		"a note from the engine": {func(s *story.Story) {
			s.Prompt("one")
			s.Log(&event.StepStarted{}, &event.TextDelta{Text: "half"}, &event.StepEnded{}, &event.ContextNoted{Text: "Go on."})
		}, "user|one\nmodel|half\nuser|<note from=\"taskhost\"> Go on. </note>"},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.New()
			c.tell(s)
			if sketch(s) != c.want {
				t.Errorf("got\n%s\nwant\n%s", sketch(s), c.want)
			}
		})
	}
}

// strict says what a strict provider would refuse in a request.
func strict(entries []*projections.Entry) error {
	blank := func(s string) bool { return strings.TrimSpace(s) == "" || !utf8.ValidString(s) }
	legal := func(s string, n int) bool {
		return s != "" && len(s) <= n && strings.Trim(strings.ToLower(s), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
	}
	ids := map[string]bool{}
	for i, e := range entries {
		switch {
		case e.Replied() == (i == 0), !e.Answered():
			return fmt.Errorf("entry %d is out of turn", i)
		case e.Text != "" && blank(e.Text):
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
	}
	if len(entries) == 0 {
		return errors.New("the model has nothing to answer")
	}
	return nil
}

// improvise returns a story whose context was strict at each request.
func improvise(t *rapid.T) *story.Story {
	s := story.New()
	for range rapid.IntRange(1, 4).Draw(t, "runs") {
		s.Improvise(t, func() json.RawMessage {
			if err := strict(s.Entries()); err != nil {
				t.Fatalf("%v:\n%s", err, sketch(s))
			}
			return json.RawMessage(`{}`)
		})
	}
	return s
}

func TestEntriesDoNotDependOnWhenTheyAreAskedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, given := story.New(), map[*projections.Entry]string{}
		for _, e := range improvise(t).Events[1:] {
			s.Events = append(s.Events, e)
			s.Apply(e)
			if rapid.Bool().Draw(t, "skip") {
				continue
			}
			if fresh := story.New(s.Events...); !reflect.DeepEqual(s.Entries(), fresh.Entries()) {
				t.Fatalf("after %s:\n%s\nnot\n%s", e.Data.Kind(), sketch(s), sketch(fresh))
			}
			size := 0
			for _, e := range s.Entries() {
				if given[e] == "" {
					given[e] = fmt.Sprint(*e)
				}
				size += len(e.Text) + 6000*len(e.Images())
				for _, p := range e.Pieces {
					size += len(p.Text)
				}
				for _, c := range e.Calls {
					size += len(c.Input) + len(c.Output)
				}
			}
			if s.Size() != size {
				t.Fatalf("the size is %d, not %d", s.Size(), size)
			}
		}
		for e, was := range given {
			if fmt.Sprint(*e) != was {
				t.Fatalf("the entry %s became %v", was, *e)
			}
		}
	})
}

func TestContextIsValidAfterACutAtEveryEvent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := improvise(t)
		if merged := story.New(event.Merge(whole.Events)...); !reflect.DeepEqual(merged.Entries(), whole.Entries()) {
			t.Fatalf("merged deltas give\n%s\nnot\n%s", sketch(merged), sketch(whole))
		}
		for n := range whole.Events {
			for _, outcome := range []event.Outcome{event.Cancelled, event.Interrupted} {
				s := story.New(whole.Events[:n+1]...)
				open := s.State.Run
				s.End(outcome)
				retried := story.New(s.Events...)
				s.Prompt("next")
				checked := []*story.Story{s}
				if open != nil && open.Message.Type == event.MessagePrompt {
					if _, compacts := open.Message.Compacts(); !compacts {
						retried.Retry()
						checked = append(checked, retried)
					}
				}
				for _, s := range checked {
					if err := strict(s.Entries()); err != nil {
						t.Fatalf("%s after event %d: %v:\n%s", outcome, n+1, err, sketch(s))
					}
				}
			}
		}
	})
}

func TestTranscriptFitsItsLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := story.New()
		s.Prompt("the first request")
		for range rapid.IntRange(0, 40).Draw(t, "steps") {
			s.Call("read", strings.Repeat("世", rapid.IntRange(1, 2000).Draw(t, "size")))
		}
		s.Reply("the last reply")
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

func TestImagesAreTakenAwayInBatches(t *testing.T) {
	large := story.Picture(strings.Repeat("x", 2*projections.MaxImageBytes))
	for _, c := range []struct {
		tool       string
		image      event.Block
		most, left int
	}{
		{projections.ComputerTools + "look", story.Picture("a"), 30, 3},
		{"read", story.Picture("a"), 40, 10},
		{"read", large, 10, 5},
	} {
		s := story.New()
		s.Send(event.MessagePrompt, story.Picture("the person's"))
		for calls := 1; calls <= c.most+1; calls++ {
			s.Call(c.tool, "ok", c.image)
			shown, want := 0, calls
			for _, e := range s.Entries()[1:] {
				shown += len(e.Images())
			}
			if calls > c.most {
				want = c.left
			}
			if shown != want {
				t.Fatalf("after %d calls of %s, %d images are shown", calls, c.tool, shown)
			}
		}
		if entries := s.Entries(); len(entries[0].Images()) != 1 || entries[1].Calls[0].Output != "ok\n[An older image is no longer shown.]" {
			t.Errorf("the context begins %+v, %+v", entries[0], entries[1])
		}
	}
}
