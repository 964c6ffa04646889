package agent_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/config"
)

func (d *desk) notices() string {
	var texts []string
	for _, notice := range logged[*event.Notice](d) {
		texts = append(texts, notice.Text)
	}
	return strings.Join(texts, "\n")
}

func eachFormat(t *testing.T, test func(*testing.T, config.Format)) {
	t.Parallel()
	for _, format := range scripted.Formats {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			test(t, format)
		})
	}
}

func TestOnlyARequestWithoutOutputIsSentAgain(t *testing.T) {
	d := chat(t, "",
		scripted.Reply{{Status: 429, Error: "slow down", RetryAfter: "1"}}, scripted.Reply{scripted.Cut()}, scripted.Say("ok"),
		scripted.Reply{scripted.Fail(400, "no")},
		scripted.Reply{{Status: 429, Error: "quota", RetryAfter: "86400"}},
		scripted.Reply{scripted.Fail(401, "bad key")}, scripted.Say("at last"))
	d.must("one")
	retries := logged[*event.StepRetried](d)
	if len(retries) != 2 || retries[0].DelayMS != 1000 || retries[1].Attempt != 2 || len(logged[*event.StepStarted](d)) != 1 {
		t.Errorf("retries: %+v", retries)
	}
	end := d.say("two")
	for n := 4; n <= 6; n++ {
		d.requests(n)
		if end.Outcome != event.Failed || (end.Reason == event.ReasonAuthRequired) != (n == 6) {
			t.Errorf("request %d ended as %+v", n, end)
		}
		end = d.follow("retry", d.task)
	}
	if users := d.last().Texts("user"); end.Outcome != event.Completed || !slices.Equal(users, []string{"one", "two"}) {
		t.Errorf("the retry ended as %+v with the messages %q", end, users)
	}
}

func TestALongWaitIsShownAndCanBeCancelled(t *testing.T) {
	limited := scripted.Reply{scripted.Fail(429, "Rate limit reached. Please try again in 2h30m0s.")}
	d := chat(t, "", limited, limited)
	editor := d.Editor(`{}`)
	session := editor.New()
	prompt := editor.Send("session/prompt", rig.Prompt(session, "go"))
	editor.Await("session/update", "retrying in 2h30m0s")
	editor.Notify("session/cancel", rig.Object{"sessionId": session})
	d.has(editor.Result(prompt).Raw, "cancelled")

	terminal := d.Start("run", "go")
	terminal.Stderr.Await("retrying in 2h30m0s")
	if err := terminal.Cmd.Process.Signal(os.Interrupt); err != nil {
		t.Skip("this system has no interrupt signal")
	}
	if result := terminal.Wait(); result.Code != 130 {
		t.Errorf("the terminal ended as %+v", result)
	}
	d.requests(2)
}

func TestACutReplyIsContinuedByANewRequest(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		half := scripted.Step{Call: "bash", Args: rig.Object{"command": "touch ran"}, Half: true}
		d := newDesk(t, format, scripted.Options{}, "",
			scripted.Reply{scripted.Text("First, "), scripted.Bash("touch ran"), half, scripted.Cut()},
			scripted.Reply{scripted.Text("second, "), scripted.Fail(529, "Overloaded")},
			scripted.Say("third."))
		d.must("count")
		d.requests(3)
		if said := d.last().Texts("assistant"); !slices.Equal(said, []string{"First, ", "second, "}) {
			t.Errorf("the model is shown %q", said)
		}
		d.has(d.last().Last().Text, "cut off")
		d.has(d.notices(), "go on (1 of 3)", "go on (2 of 3)", "Overloaded")
		if calls := logged[*event.ToolCalled](d); len(calls) != 0 {
			t.Errorf("a call of a cut reply was logged: %+v", calls[0])
		}
		d.replays()
	})
}

func TestFourRepliesInARowThatComeToNothingFailTheRun(t *testing.T) {
	asText := scripted.Say("I will look.\n<tool_call>\n{\"name\": \"read\", \"arguments\": {}}\n</tool_call>")
	tooLong := scripted.Reply{{Call: "write", Args: rig.Object{"content": "a lot"}, Half: true}, {Finish: "length"}}
	d := chat(t, "",
		scripted.Reply{}, asText, tooLong, scripted.Reply{read(".")},
		scripted.Reply{scripted.Thought("hm")}, scripted.Reply{scripted.Text("par"), scripted.Cut()}, scripted.Reply{}, asText,
		scripted.Say("Done."))
	if end := d.say("go"); end.Outcome != event.Failed || !strings.Contains(end.Error, "tool call as text") {
		t.Errorf("ended as %+v", end)
	}
	d.requests(8)
	for n, guidance := range map[int]string{2: "was empty", 3: "as text", 4: "smaller calls", 6: "was empty", 7: "cut off"} {
		d.has(d.model.Await(t, n).Last().Text, guidance)
	}
	d.must("again")
}

func TestAModelThatRepeatsAFailingCallIsToldAndThenStopped(t *testing.T) {
	d := chat(t, "")
	d.model.Respond(func(*scripted.Request) scripted.Reply { return scripted.Reply{read("missing")} })
	if end := d.say("go"); end.Outcome != event.Failed || end.Reason != event.ReasonNoProgress {
		t.Errorf("ended as %+v", end)
	}
	d.requests(7)
	d.has(d.model.Await(t, 5).Last().Text, "repeating")
	d.model.Add(scripted.Reply{read("missing")}, scripted.Say("It is not there."))
	d.must("a hint")
}

func TestAReplyThatFillsTheWindowIsContinuedAfterACompaction(t *testing.T) {
	d := chat(t, "[models.\"test/scripted\"]\ncontext = 20000",
		scripted.Reply{scripted.Text("As I was say"), {Finish: "length"}, {Input: 19000, Output: 1000}},
		scripted.Reply{scripted.Text("The model began "), scripted.Cut()}, scripted.Say("to speak."), scripted.Say("ing."))
	d.must("speak")
	d.has(d.model.Await(t, 3).Last().Text, "The model began")
	d.has(d.last().Body, "The model began to speak.", "cut off")
	d.replays()
}

func TestAWindowIsLearnedFromARefusalThatStatesNone(t *testing.T) {
	d := chat(t, "", scripted.Say("ok"), scripted.Reply{scripted.Fail(400, "Your input exceeds the context window of this model")})
	d.must(strings.Repeat("many words ", 10000))
	d.must("more")
	measured := logged[*event.WindowMeasured](d)
	if before, after := measured[0], measured[len(measured)-1]; before.Size != 0 || after.Size < before.Used || after.Size > before.Used+100 {
		t.Errorf("the window went from %+v to %+v", before, after)
	}
}

func TestTheRepositoryIsDescribedOnce(t *testing.T) {
	d := chat(t, "", scripted.Reply{scripted.Bash("touch later.txt")})
	d.Write("filtered.txt", "a")
	d.Write(".gitattributes", "filtered.txt filter=trap\n")
	for _, args := range []string{
		"init --initial-branch topic", "add .", "-c user.name=n -c user.email=n@example.com commit --message first",
		"config filter.trap.clean ./trap", "config filter.trap.required true",
	} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = d.Dir, d.Env
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	d.Write("filtered.txt", "b")
	d.Write("new.txt", "")
	d.must("one")
	d.Must("stop")
	d.must("two")
	first := d.model.Await(t, 1)
	d.has(first.Last().Text, "## topic", "M filtered.txt", "?? new.txt")
	if last := d.last(); strings.Count(last.Body, "## topic") != 1 || last.System != first.System || last.Messages[0].Text != first.Last().Text {
		t.Errorf("the last request is %s", last.Body)
	}
}
