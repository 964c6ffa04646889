package agent_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/host/config"
)

func summarises(r *scripted.Request) bool { return len(r.Tools) == 0 }

func TestALongRunCompactsBeforeItOverflows(t *testing.T) {
	t.Parallel()
	const window = 12000
	d := newDesk(t, config.Chat, scripted.Options{Window: window}, "[models.\"test/scripted\"]\ncontext = 12000")
	var steps atomic.Int32
	d.model.Respond(func(r *scripted.Request) scripted.Reply {
		switch {
		case summarises(r):
			return scripted.Say("Reading a file.")
		case steps.Add(1) < 20:
			return scripted.Reply{read("a.txt")}
		}
		return scripted.Say("Done.")
	})
	d.Write("a.txt", strings.Repeat("some words on a line of the file\n", 100))
	d.must("read it")
	compactions := len(logged[*event.ContextCompacted](d))
	d.requests(20 + compactions)
	if compactions == 0 || compactions > 4 {
		t.Errorf("%d compactions", compactions)
	}
	d.has(d.last().Messages[0].Text, "Reading a file.")
	d.has(d.last().Last().Text, "some words")
}

func TestAFullWindowOfUnknownSizeIsCompacted(t *testing.T) {
	d := chat(t, "")
	d.must("remember the number 41 " + strings.Repeat("and more ", 12000))
	d.model.Respond(func(r *scripted.Request) scripted.Reply {
		switch {
		case len(r.Body) > 30000:
			return scripted.Reply{scripted.Fail(400, "context length exceeded")}
		case summarises(r) && strings.Contains(r.Body, "number 41"):
			return scripted.Say("The number is 41.")
		}
		return scripted.Say("ok")
	})
	d.must("which number?")
	d.has(d.last().Last().Text, "The number is 41.", "which number?")
	d.replays()

	d.has(d.say(strings.Repeat("too long ", 5000)).Error, "Send a shorter message")
	d.must("a short one")
}

func TestAFailedCompactionChangesNothing(t *testing.T) {
	d := chat(t, "", scripted.Say("noted"), scripted.Reply{scripted.Fail(400, "no")}, scripted.Reply{})
	d.must("/compact")
	d.requests(0)
	d.must("one")
	for range 2 {
		if end := d.say("/compact"); end.Outcome != event.Failed {
			t.Errorf("ended as %+v", end)
		}
	}
	d.must("two")
	if users, replies := d.last().Texts("user"), d.last().Texts("assistant"); strings.Join(append(users, replies...), "|") != "one|two|noted" {
		t.Errorf("the context holds %q and %q", users, replies)
	}
}
