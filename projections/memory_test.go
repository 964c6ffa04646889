package projections_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
	"taskhost/projections"
)

// played is a task whose events come a second apart.
type played struct {
	projections.Context
	now time.Time
}

func (p *played) log(all ...event.Data) (last event.Event) {
	for _, data := range all {
		p.now = p.now.Add(time.Second)
		last = event.Event{Revision: p.State.Cursor.Revision + 1, Receipt: event.NewID(), Time: p.now, Data: data}
		p.Apply(last)
	}
	return last
}

// begin starts a run, and returns it with the part that is its message.
func (p *played) begin(typ event.MessageType, blocks ...event.Block) (event.ID, event.Part) {
	run := p.log(&event.MessageAdmitted{Type: typ, Blocks: blocks}).Receipt
	return run, event.Part{Row: p.log(&event.RunStarted{Run: run}).Revision}
}

func choose(o event.Options) event.Data { return &event.TaskChanged{Options: o} }

func TestEachEngineKeepsItsOptionsAndSession(t *testing.T) {
	var p played
	builtin := event.Options{Engine: "builtin", Model: "a/b", Reasoning: "high", Mode: event.ModeAsk}
	agent := event.Options{Engine: "agent", Mode: event.ModeAsk, Agent: map[string]string{"mode": "plan"}}
	session := &event.AgentConnected{Engine: "agent", Session: "s"}
	p.log(choose(builtin), choose(agent), session, &event.AgentConfigured{Settings: []event.Setting{{ID: "mode"}}})
	p.log(choose(event.Options{Engine: "builtin"}))
	logs.Same(t, "the built-in options", p.State.Options, builtin)
	logs.Same(t, "the agent's settings and session", []any{len(p.State.Settings), p.State.Session("agent")}, []any{0, session})

	p.log(choose(event.Options{Mode: event.ModeEdit}), choose(event.Options{Engine: "agent"}))
	agent.Mode = event.ModeEdit
	logs.Same(t, "back at the agent", []any{p.State.Options, p.State.Agent, len(p.State.Settings)}, []any{agent, session, 1})

	for _, parting := range []event.Data{&event.TaskRewound{Conversation: true}, &event.TaskCopied{}} {
		p.log(choose(event.Options{Engine: "agent"}), session, choose(event.Options{Engine: "builtin"}), parting)
		if p.State.Session("agent") != nil {
			t.Errorf("the session outlasted %s", parting.Kind())
		}
	}
}

func TestAnExclusionSaysWhatStillHoldsThePart(t *testing.T) {
	var p played
	says := func(part event.Part, want string) {
		t.Helper()
		if got := p.State.DescribeExclusion(part); !strings.Contains(got, want) {
			t.Errorf("row %d is %q, want %q in that", part.Row, got, want)
		}
	}
	exclude := func(part event.Part) { p.log(&event.ContextExcluded{Part: part, Excluded: true}) }
	p.log(choose(event.Options{Engine: "builtin"}))
	_, early := p.begin(event.MessagePrompt)
	_, late := p.begin(event.MessagePrompt)
	exclude(early)
	summary := event.Part{Row: p.log(&event.ContextCompacted{Through: late.Row}).Revision}
	exclude(late)
	says(early, "from context")
	says(late, "the summary")

	p.log(choose(event.Options{Engine: "agent"}), &event.AgentConnected{Engine: "agent", Session: "one"})
	exclude(summary)
	says(late, "from context")
	p.log(&event.AgentConnected{Engine: "agent", Session: "one"})
	says(summary, "agent may still have it")
	p.log(&event.AgentConnected{Engine: "agent", Session: "two"})
	says(summary, "from context")
}

func TestAnInterruptedRunNamesItsCallsAndEndsWhenItWasLastAlive(t *testing.T) {
	var p played
	run, _ := p.begin(event.MessagePrompt)
	crash := p.log(&event.ToolCalled{Call: "a", Name: "first"}, &event.ToolCalled{Call: "b", Name: "second"}, &event.ToolStarted{Call: "a"}).Time
	p.now = p.now.Add(time.Hour)
	p.log(append(p.State.Closing(event.ToolUnknown), &event.RunEnded{Run: run, Outcome: event.Interrupted})...)
	logs.Same(t, "the calls", p.State.Last.Unfinished, []projections.UnfinishedCall{{3, "first", "outcome unknown"}, {4, "second", "never started"}})
	logs.Same(t, "the end", p.State.Last.Ended, crash)
}

func TestAHandOverSaysWhoSaidWhatAndCarriesTheNewestImages(t *testing.T) {
	var p played
	image := event.Block{Type: event.BlockImage, MIME: "image/png", Payload: event.NewPayload([]byte("png"))}
	run, _ := p.begin(event.MessagePrompt, append(event.Text("look"), slices.Repeat([]event.Block{image}, 9)...)...)
	p.log(&event.RunEnded{Run: run, Outcome: event.Completed})
	shell, _ := p.begin(event.MessageShell, event.Text("ls")...)
	p.log(&event.TextDelta{Text: "a.go"}, &event.RunEnded{Run: shell, Outcome: event.Completed})

	text, images := p.HandOver(func(projections.Row) bool { return true }, 1<<20, true)
	if !strings.HasPrefix(text, "User: look\n\nUser: [An image, which is not attached.]\n\nUser: [Image 1,") || len(images) != 8 {
		t.Errorf("the hand-over is %q, with %d images", text, len(images))
	}
	text, _ = p.HandOver(func(row projections.Row) bool { return row.Run == shell }, 1<<20, true)
	logs.Same(t, "the shell turn", text, "<shell run-by=\"the user\">\nls\n</shell>\n\n<output>\na.go\n</output>")
}
