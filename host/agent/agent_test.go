package agent_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/wire"
)

// desk is a profile with one task, whose model is a strict scripted server.
type desk struct {
	*rig.Profile
	t     *testing.T
	model *scripted.Server
	task  string
}

func newDesk(t *testing.T, format config.Format, server scripted.Options, settings string, replies ...scripted.Reply) *desk {
	t.Helper()
	d := &desk{Profile: rig.New(t), t: t, model: server.Start(t, replies...)}
	d.Configure("mode = \"auto\"\n" + d.model.Config(format) + "\n" + settings)
	return d
}

func chat(t *testing.T, settings string, replies ...scripted.Reply) *desk {
	t.Helper()
	t.Parallel()
	return newDesk(t, config.Chat, scripted.Options{}, settings, replies...)
}

func (d *desk) command(args []string) []string {
	if d.task == "" {
		return append([]string{"run"}, args...)
	}
	return append([]string{"send", d.task}, args...)
}

// say sends a message, the first or a later one, and returns how its run ended.
func (d *desk) say(args ...string) *event.RunEnded {
	d.t.Helper()
	return d.follow(d.command(args)...)
}

func (d *desk) follow(args ...string) *event.RunEnded {
	d.t.Helper()
	result := d.Run(append(args, "--json")...)
	events := rig.Lines[event.Event](d.t, result.Stdout)
	ends := only[*event.RunEnded](events)
	if len(ends) == 0 {
		d.t.Fatalf("%q ended no run: %+v", args, result)
	}
	d.task = events[0].Task.String()
	return ends[len(ends)-1]
}

// must sends a message whose run has to complete.
func (d *desk) must(args ...string) {
	d.t.Helper()
	if end := d.say(args...); end.Outcome != event.Completed {
		d.t.Fatalf("%.80q ended as %+v", args, end)
	}
}

// detach sends a message without waiting.
func (d *desk) detach(args ...string) {
	d.t.Helper()
	d.task = rig.Lines[wire.Admission](d.t, d.Must(append(d.command(args), "--detach", "--json")...))[0].Task.String()
}

// await waits until the task's log has n events of a type, and returns the last.
func await[T event.Data](d *desk, n int) T {
	d.t.Helper()
	var found []T
	rig.Eventually(d.t, "the events", func() bool {
		found = logged[T](d)
		return len(found) >= n
	})
	return found[n-1]
}

func logged[T event.Data](d *desk) []T { return only[T](d.Events(d.task)) }

func only[T event.Data](events []event.Event) (found []T) {
	for _, e := range events {
		if data, ok := e.Data.(T); ok {
			found = append(found, data)
		}
	}
	return found
}

func (d *desk) last() *scripted.Request { return d.model.Await(d.t, len(d.model.Requests())) }

func (d *desk) has(text string, parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func (d *desk) lacks(text string, part string) {
	d.t.Helper()
	if strings.Contains(text, part) {
		d.t.Errorf("%q should not be in:\n%.3000s", part, text)
	}
}

func (d *desk) requests(want int) {
	d.t.Helper()
	if got := len(d.model.Requests()); got != want {
		d.t.Errorf("the model got %d requests, want %d", got, want)
	}
}

// replays checks that the log gives back every request as the model received it.
func (d *desk) replays() {
	d.t.Helper()
	for i, request := range d.model.Requests() {
		if got := d.Must("replay", d.task, "--request", strconv.Itoa(i+1)); got != request.Body {
			d.t.Errorf("step %d is rebuilt as\n%s\nbut was sent as\n%s", i+1, got, request.Body)
		}
	}
}

func read(path string) scripted.Step { return scripted.Call("read", rig.Object{"path": path}) }

const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89"

func TestRequestsAreRebuiltAcrossCompactionAndACrash(t *testing.T) {
	for _, format := range scripted.Formats {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, format, scripted.Options{}, "",
				scripted.Reply{scripted.Thought("hm"), scripted.Text("Looking <é>."), read("a.txt"), read("a.png")},
				scripted.Say("Read."), scripted.Say("The summary."),
				scripted.Reply{scripted.Text("half a sen"), scripted.Stall()}, scripted.Say("Whole."))
			d.Write("a.txt", "alpha & \u2028 beta")
			d.Write("a.png", png)
			d.must("--reasoning", "low", "the first message")
			d.must("/compact the names")
			d.has(d.last().System, "the names")
			d.has(d.last().Last().Text, "the first message", "alpha")
			d.detach("the second message")
			await[*event.TextDelta](d, 3)
			d.KillHost()
			d.Write("AGENTS.md", "Use tabs.")
			d.must("the third message")
			d.has(d.last().Body, "The summary.", "the second message", "half a sen", "Use tabs.")
			d.lacks(d.last().Body, "the first message")
			d.replays()
			task, _ := event.ParseID(d.task)
			c := d.Client(client.Options{Scopes: []wire.Scope{wire.Observe}})
			if got, err := client.Call(t.Context(), c, wire.GetRequest, wire.StepRequest{Task: task, Step: 5}); got.Body != d.last().Body {
				t.Errorf("the wire gives %.200q, %v", got.Body, err)
			}
			d.Must("stop")
			d.replays()
			if result := d.Run("replay", d.task, "--request", "6"); result.Code != 1 || !strings.Contains(result.Stderr, "made 5 requests") {
				t.Errorf("a step that there is not: %+v", result)
			}
		})
	}
}

func TestSteersJoinTheNextStep(t *testing.T) {
	d := chat(t, "",
		scripted.Reply{scripted.Gate("call"), scripted.Bash("echo hi")},
		scripted.Reply{scripted.Text("Finished."), scripted.Gate("end")}, scripted.Say("And that."))
	d.detach("start")
	for _, gate := range []string{"call", "end"} {
		d.model.AwaitGate(t, gate)
		d.detach("--steer", "before the "+gate)
		d.model.Open(gate)
	}
	if end := await[*event.RunEnded](d, 1); end.Outcome != event.Completed || len(logged[*event.SteerDelivered](d)) != 2 {
		t.Errorf("ended as %+v", end)
	}
	d.has(d.model.Await(t, 2).Last().Text, "before the call")
	d.has(d.model.Await(t, 3).Last().Text, "before the end")
	d.replays()
}

func TestLimitsStopALoop(t *testing.T) {
	for limit, reason := range map[string]event.Reason{"steps = 3": event.ReasonMaxSteps, "tokens = 2500": event.ReasonMaxTokens} {
		t.Run(limit, func(t *testing.T) {
			d := chat(t, "[limits]\n"+limit)
			d.model.Respond(func(*scripted.Request) scripted.Reply { return scripted.Reply{read("."), {Input: 900, Output: 100}} })
			for _, total := range []int{3, 6} {
				if end := d.say("loop"); end.Reason != reason || !strings.Contains(end.Error, "limits."+strings.Fields(limit)[0]) {
					t.Errorf("ended as %+v", end)
				}
				d.requests(total)
			}
		})
	}
}

func TestEndingsUsageAndCost(t *testing.T) {
	d := chat(t, "[models.\"test/scripted\"]\ncontext = 50000\nprice = { input = 2, output = 10 }",
		scripted.Reply{scripted.Text("a"), {Finish: "length"}, {Input: 1000, Output: 100}}, scripted.Reply{{Finish: "refusal"}})
	for _, want := range []event.Reason{event.ReasonMaxTokens, event.ReasonRefusal} {
		if end := d.say("go"); end.Outcome != event.Completed || end.Reason != want {
			t.Errorf("ended as %+v, want the reason %q", end, want)
		}
	}
	if got := logged[*event.StepEnded](d)[0].Usage; got != (event.Usage{Input: 1000, Output: 100, Cost: 0.003}) {
		t.Errorf("usage: %+v", got)
	}
	if got := *logged[*event.WindowMeasured](d)[0]; got != (event.WindowMeasured{Used: 1100, Size: 50000}) {
		t.Errorf("window: %+v", got)
	}
	d.has(logged[*event.Notice](d)[0].Text, "refused", "content filter")
}

func TestReadsRunTogetherAndWritesInOrder(t *testing.T) {
	d := chat(t, "")
	outside := t.TempDir()
	d.model.Add(scripted.Reply{
		read(outside + "/a"), read(outside + "/b"),
		scripted.Call("write", rig.Object{"path": "c", "content": "written"}), read("c"), scripted.Call("nonesuch", "{"),
	})
	d.detach("--mode", "edit", "go")
	// Each read waits for permission, so two open questions are two reads at once.
	await[*event.QuestionAsked](d, 2)
	if started := logged[*event.ToolStarted](d); len(started) != 0 {
		t.Errorf("%s started before the reads had ended", started[0].Name)
	}
	for _, e := range d.Events(d.task) {
		if _, ok := e.Data.(*event.QuestionAsked); ok {
			d.Must("answer", d.task, "--question", e.Receipt.String(), "reject")
		}
	}
	results := d.model.Await(t, 2).Texts("tool")
	d.has(results[3], "written")
	d.has(results[4], `no tool named "nonesuch"`)
}

func TestSkillsAreListedAndLoaded(t *testing.T) {
	d := chat(t, "", scripted.Reply{scripted.Call("skill", rig.Object{"name": "ship"})})
	d.Write(".agents/skills/ship/SKILL.md", "---\ndescription: Cut a release\n---\nTag it first.")
	d.must("release")
	first := d.model.Await(t, 1)
	d.has(first.System, "ship: Cut a release")
	d.lacks(first.Body, "Tag it first.")
	d.has(d.last().Last().Text, "Tag it first.")
	d.must("/ship 1.2")
	d.has(d.last().Last().Text, "/ship 1.2", "Tag it first.")
	if lists := logged[*event.CommandsUpdated](d); len(lists) != 1 || !slices.Contains(lists[0].Commands, event.Command{Name: "ship", Description: "Cut a release"}) {
		t.Errorf("commands: %+v", lists)
	}
	if d.last().System != first.System || d.last().Get("tools").Raw != first.Get("tools").Raw {
		t.Error("the prefix of the requests changed")
	}
}

func TestExcludedRowsLeaveTheRequest(t *testing.T) {
	for _, format := range scripted.Formats {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, format, scripted.Options{}, "",
				scripted.Reply{scripted.Thought("hm"), scripted.Text("private words"), scripted.Bash("echo private output")}, scripted.Say("ok"))
			d.must("--reasoning", "low", "a private message")
			for _, e := range d.Events(d.task) {
				if text, ok := e.Data.(*event.TextDelta); ok && text.Text != "ok" || e.Data.Kind() == "run.started" || e.Data.Kind() == "tool.called" {
					d.Must("exclude", d.task, strconv.FormatInt(e.Revision, 10))
				}
			}
			d.must("next")
			d.lacks(d.last().Body, "private")
			d.replays()
		})
	}
}

func TestAnEditorHearsOfALimitAsAStopReason(t *testing.T) {
	d := chat(t, "[limits]\nsteps = 1", scripted.Reply{read(".")})
	editor := d.Editor(`{}`)
	d.has(editor.Must("session/prompt", rig.Prompt(editor.New(), "loop")).Raw, "max_turn_requests")
}
