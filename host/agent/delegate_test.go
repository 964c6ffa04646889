package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
)

func start(prompt string, more rig.Object) scripted.Step {
	more["action"], more["prompt"] = "start", prompt
	return scripted.Call("delegate", more)
}

// child returns the desk of the task's nth delegate.
func (d *desk) child(n int) *desk {
	child := *d
	child.task = await[*event.DelegateStarted](d, n).Task.String()
	return &child
}

func TestADelegatesQuestionsAreAnsweredInTheParent(t *testing.T) {
	work := scripted.Prompt(scripted.Reply{scripted.Bash("echo one > a")}, scripted.Reply{scripted.Bash("echo two > b")}, scripted.Say("Both are written."))
	d := chat(t, "", scripted.Reply{start(work, rig.Object{"mode": "auto"})})
	d.detach("--mode", "ask", "hand it over")
	child := d.child(1)
	d.has(await[*event.QuestionAsked](d, 1).Text, child.task, "echo one")
	d.Must("answer", d.task, "allow")
	await[*event.QuestionAsked](d, 2)
	d.Must("answer", child.task, "allow")
	await[*event.QuestionWithdrawn](d, 1)
	await[*event.RunEnded](d, 1)

	d.has(d.last().Last().Text, "completed", "Both are written.")
	d.has(d.Read("a")+d.Read("b"), "one", "two")
	d.has(logged[*event.ToolDelta](d)[0].Text, "echo one", "completed")
	if created := logged[*event.TaskCreated](child)[0]; created.Parent.String() != d.task || logged[*event.QuestionAnswered](child)[0].By.Client != "terminal" {
		t.Errorf("the child was created as %+v, or has lost who answered", created)
	}
	if slices.Contains(d.model.Await(t, 2).Tools, "delegate") {
		t.Error("a delegate can delegate")
	}

	d.model.Add(scripted.Reply{
		scripted.Call("delegate", rig.Object{"action": "send", "task": child.task, "prompt": scripted.Prompt(scripted.Say("Again."))}),
		scripted.Call("delegate", rig.Object{"action": "list"}),
		scripted.Call("delegate", rig.Object{"action": "send", "task": d.task, "prompt": "to itself"}),
	})
	d.must("once more")
	d.has(strings.Join(d.last().Texts("tool")[1:], "\n"), "Again.", "Agents: builtin", "one of your delegates")
}

func TestADelegateFollowsItsParentsModeDown(t *testing.T) {
	work := scripted.Prompt(scripted.Reply{scripted.Gate("g"), scripted.Call("write", rig.Object{"path": "a", "content": "one"})})
	d := chat(t, "", scripted.Reply{start(work, rig.Object{})})
	d.detach("hand it over")
	d.model.AwaitGate(t, "g")
	d.Must("set", d.task, "--mode", "read-only")
	d.model.Open("g")
	if ended := await[*event.ToolEnded](d.child(1), 1); ended.Status != event.ToolDenied {
		t.Errorf("the child's write ended as %+v", ended)
	}
}

func TestDelegatesAreLimitedAndCancelledWithTheParent(t *testing.T) {
	stall := start(scripted.Prompt(scripted.Reply{scripted.Stall()}), rig.Object{"background": true})
	d := chat(t, "", slices.Repeat(scripted.Reply{stall}, 5))
	d.detach("fan out")
	await[*event.ToolStarted](d, 6) // the run has nothing left to do but wait
	if ends := logged[*event.ToolEnded](d); !slices.ContainsFunc(ends, func(e *event.ToolEnded) bool { return strings.Contains(e.Output, "4 delegates are running") }) {
		t.Errorf("no start was refused: %+v", ends)
	}

	d.detach("--steer", scripted.Prompt(scripted.Reply{scripted.Call("delegate", rig.Object{"action": "cancel", "task": d.child(1).task})}))
	await[*event.RunEnded](d.child(1), 1)
	d.Must("cancel", d.task)
	for n := 1; n <= 4; n++ {
		if end := await[*event.RunEnded](d.child(n), 1); end.Outcome != event.Cancelled || (end.By.Client == "terminal") != (n > 1) {
			t.Errorf("delegate %d ended as %+v", n, end)
		}
	}
}

func TestAnExternalDelegateInTheBackgroundIsCollected(t *testing.T) {
	agent := rig.Program(t, "./fixtures/acpagent/scripted-agent")
	d := chat(t, fmt.Sprintf("[agents.other]\ncommand = [%q]", agent),
		scripted.Reply{start("a word for you", rig.Object{"agent": "other", "background": true})})
	d.detach("--mode", "edit", "hand it over")
	d.has(await[*event.QuestionAsked](d, 1).Text, "the agent other")
	d.Must("answer", d.task, "allow")
	await[*event.RunEnded](d, 1)
	d.has(d.last().Body, d.child(1).task+": completed", logged[*event.TextDelta](d.child(1))[0].Text)
}

func TestAnEmptyTaskArgumentIsNoTask(t *testing.T) {
	d := chat(t, "", scripted.Reply{start(scripted.Prompt(scripted.Say("Here.")), rig.Object{"task": "", "agent": "", "mode": ""})})
	d.must("hand it over")
	d.has(d.last().Last().Text, "completed", "Here.")
}
