package acp_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
)

func gated(before, gate, after string) scripted.Reply {
	return scripted.Reply{scripted.Text(before), scripted.Gate(gate), scripted.Text(after)}
}

func TestLeavingDetachesAndAnotherEditorJoinsInMidTurn(t *testing.T) {
	p, model := start(t, gated("first half, ", "g", "second half."), scripted.Say(" Next."), scripted.Say(" Last."))
	first := p.Editor(bare)
	session := first.New()
	prompt(first, session, "begin")
	first.Await(update, "first half")
	loader, resumer := p.Editor(bare), p.Editor(capable)
	loader.Must("session/load", loader.Setup(session))
	resumer.Must("session/resume", resumer.Setup(session))
	equal(t, "frames up to the answer of a resume", len(resumer.Frames), 2)
	equal(t, "exit code", first.Close().Code, 0)

	queued := prompt(resumer, session, "queued")
	resumer.Await(update, "Queued")
	model.Open("g")
	stops(t, resumer, queued, "end_turn")
	equal(t, "reply after a resume", resumer.Text("agent_message"), "second half. Next.")
	p.Must("send", session, "from the terminal")
	loader.Await(update, "Last.")
	equal(t, "reply after a load", loader.Text("agent_message"), "first half, second half. Next. Last.")
	equal(t, "messages", loader.Text("user_message"), "beginqueuedfrom the terminal")
}

func TestRequestsBeforeTheEndOfInputAreServed(t *testing.T) {
	p, _ := start(t)
	e := p.Editor(bare)
	session := e.New()
	prompt(e, session, "one")
	prompt(e, session, "two")
	list := e.Send("session/list", object{})
	if err := e.Stdin.Close(); err != nil {
		t.Fatal(err)
	}
	e.Result(list)
	equal(t, "exit code", e.Wait().Code, 0)
	awaitLogged(t, p, session, "run.ended", 2)
	for i, end := range logged(p, session, "run.ended") {
		equal(t, "outcome", end.Data.(*event.RunEnded).Outcome, event.Completed)
		equal(t, "order", event.PlainText(logged(p, session, "message.admitted")[i].Data.(*event.MessageAdmitted).Blocks), []string{"one", "two"}[i])
	}
}

func TestCancelNamesItsTarget(t *testing.T) {
	p, model := start(t, gated("theirs", "never", ""), gated("ours", "never", ""), gated("later", "later", " done"))
	e, other := p.Editor(bare), p.Editor(bare)
	session := e.New()
	theirs := prompt(other, session, "theirs")
	e.Await(update, `"agent_message_chunk"`)

	// A queued prompt is withdrawn, and the run ahead of it goes on.
	queued := prompt(e, session, "queued")
	cancel(e, session)
	stops(t, e, queued, "cancelled")
	equal(t, "runs ended", len(logged(p, session, "run.ended")), 0)

	// With no prompt open, it is the run on the screen.
	cancel(e, session)
	stops(t, other, theirs, "cancelled")

	// Two open prompts both go, and another client's, queued behind them, stays.
	ours, second := prompt(e, session, "ours"), prompt(e, session, "second")
	model.Await(t, 2)
	awaitLogged(t, p, session, "message.admitted", 4)
	later := prompt(other, session, "later")
	awaitLogged(t, p, session, "message.admitted", 5)
	cancel(e, session)
	stops(t, e, ours, "cancelled")
	stops(t, e, second, "cancelled")
	model.AwaitGate(t, "later")
	model.Open("later")
	stops(t, other, later, "end_turn")
	equal(t, "requests", len(model.Requests()), 3)

	model.Add(gated("withdrawn", "never", ""))
	id := prompt(e, session, "by request id")
	e.Notify("$/cancel_request", object{"requestId": id})
	stops(t, e, id, "cancelled")
}

func TestCancelFromAStalledEditorSparesALaterRun(t *testing.T) {
	p, model := start(t, scripted.Reply{scripted.Flood(4000, strings.Repeat("x", 100))}, gated("later", "g", "!"))
	stalled, other := p.Editor(bare), p.Editor(bare)
	session := stalled.New()
	stops(t, other, prompt(other, session, "more than a pipe holds"), "end_turn")
	later := prompt(other, session, "later")
	model.AwaitGate(t, "g")
	done := stalled.Send("session/cancel", object{"sessionId": session})
	// Requests are sorted in order, so once this one has had effect the cancel has its target.
	stalled.Send("session/set_title", object{"sessionId": session, "title": "Heard"})
	other.Await(update, "Heard")
	stalled.Result(done)
	model.Open("g")
	stops(t, other, later, "end_turn")
}

func TestReceiptMakesASendHappenOnce(t *testing.T) {
	p, model := start(t, gated("once", "g", "."))
	first := p.Editor(bare)
	session, receipt := first.New(), event.NewID().String()
	send := func(e *rig.Editor, text string) int {
		return e.Send("session/prompt", marked(rig.Prompt(session, text), "receipt", receipt))
	}
	send(first, "hello")
	first.Await(update, "once")
	first.Kill()

	second := p.Editor(bare)
	during := send(second, "hello")
	fails(t, second, send(second, "other text"), -32602, receipt)
	model.Open("g")
	equal(t, "receipt", second.Result(during).Get("_meta.taskhost.receipt").Str, receipt)
	stops(t, second, prompt(second, session, "another turn"), "end_turn")
	stops(t, second, send(second, "hello"), "end_turn")
	equal(t, "requests", len(model.Requests()), 2)
}

func TestResumeFromEveryCursor(t *testing.T) {
	p, model := start(t, scripted.Reply{scripted.Text("a"), scripted.Gate("g"), scripted.Text("b"), scripted.Bash("echo hi")}, scripted.Say("c"))
	e := p.Editor(bare, "--mode", "auto")
	session := e.New()
	id := prompt(e, session, "go")
	e.Await(update, "agent_message_chunk")
	model.Open("g")
	e.Result(id)

	resume := func(cursor string) (*rig.Editor, gjson.Result) {
		r := p.Editor(bare)
		result := r.Must("session/resume", marked(r.Setup(session), "cursor", cursor))
		equal(t, "frames up to the answer", len(r.Frames), 2)
		return r, result
	}
	var seen strings.Builder
	for _, f := range e.Frames {
		chunk := f.Get("params.update.sessionUpdate").Str == "agent_message_chunk"
		seen.WriteString(f.Get("params.update.content.text").Str)
		if seen.String() != "abc" && (chunk || f.Get("params.update.toolCallId").Exists()) {
			r, _ := resume(f.Get("params._meta.taskhost.cursor").Str)
			r.Await(update, `"text":"c"`)
			equal(t, "text before and after "+f.Raw, seen.String()+r.Text("agent_message"), "abc")
		}
	}
	for _, cursor := range []string{"0", "3:" + event.NewID().String(), "9999:" + event.NewID().String()} {
		r, result := resume(cursor)
		r.Await(update, `"text":"c"`)
		equal(t, "reset", result.Get("_meta.taskhost.reset").Bool(), cursor != "0")
		equal(t, "everything", r.Text("user_message")+r.Text("agent_message"), "goabc")
	}
}

func TestResumeFromTheStartShowsTheEditorsOwnMessages(t *testing.T) {
	p, _ := start(t, scripted.Say("first"), scripted.Say("second"))
	for _, cursor := range []string{"0", "3:" + event.NewID().String()} {
		e := p.Editor(bare)
		session := e.New()
		stops(t, e, prompt(e, session, "mine"), "end_turn")
		e.Must("session/resume", marked(e.Setup(session), "cursor", cursor))
		e.Await(update, "user_message_chunk")
		equal(t, "messages", e.Text("user_message"), "mine")
	}
}

func TestSteering(t *testing.T) {
	p, model := start(t, scripted.Reply{scripted.Gate("g"), scripted.Bash("true")}, scripted.Say("steered"), scripted.Say(" fresh"))
	e := p.Editor(bare, "--mode", "auto")
	session := e.New()
	steer := func(text, idle string) int {
		params := rig.Prompt(session, text)
		if idle != "" {
			params["_meta"] = object{"steering": object{"idleBehavior": idle}}
		}
		return e.Send("_session/steering", params)
	}
	fails(t, e, steer("x", "queue"), -32602, "idleBehavior")
	equal(t, "when idle", e.Result(steer("unused", "promptRequired")).Raw, `{"outcome":"promptRequired","reason":"noRunningTurn"}`)

	id := prompt(e, session, "go")
	model.AwaitGate(t, "g")
	equal(t, "when running", e.Result(steer("go left", "promptRequired")).Get("outcome").Str, "injected")
	model.Open("g")
	stops(t, e, id, "end_turn")
	holds(t, "next request", model.Requests()[1].Last().Text, "go left")

	equal(t, "when idle, by default", e.Result(steer("anew", "")).Get("outcome").Str, "startedNewTurn")
	e.Await(update, " fresh")
	equal(t, "messages", len(logged(p, session, "message.admitted")), 3)
}

func TestFirstAnswerWinsAndTheRestAreWithdrawn(t *testing.T) {
	p, _ := start(t, scripted.Reply{scripted.Bash("touch made")}, scripted.Say("done"))
	e, late := p.Editor(bare), p.Editor(bare)
	session := e.New()
	id := prompt(e, session, "go")
	ours := e.Await("session/request_permission", "touch made")
	late.Must("session/load", late.Setup(session))
	equal(t, "answer to the load", late.Frames[len(late.Frames)-1].Get("result").IsObject(), true)
	allow(late, late.Await("session/request_permission", "touch made"))
	equal(t, "withdrawn", e.Await("$/cancel_request", "").Get("params.requestId").Raw, ours.Get("id").Raw)
	e.Reply(ours, object{"outcome": object{"outcome": "selected", "optionId": ours.Get(`params.options.#(kind=="reject_once").optionId`).Str}})
	stops(t, e, id, "end_turn")
	equal(t, "file", p.Read("made"), "")
	equal(t, "reply", e.Text("agent_message"), "done")
}

func TestUnansweredPermissionSaysWhereToAnswer(t *testing.T) {
	p, _ := start(t, scripted.Reply{scripted.Bash("touch made")})
	e := p.Editor(bare)
	session := e.New()
	id := prompt(e, session, "go")
	e.Reply(e.Await("session/request_permission", ""), object{"outcome": object{"outcome": "selected", "optionId": "no such option"}})
	e.Await(update, "taskhost answer "+session)
	cancel(e, session)
	stops(t, e, id, "cancelled")
	updates := e.Updates("tool_call_update")
	equal(t, "the call's status before the answer", updates[len(updates)-1].Get("status").Str, "failed")
}

func TestForms(t *testing.T) {
	ask := scripted.Reply{scripted.Call("ask", object{"question": "Which colour?"})}
	p, model := start(t, ask, scripted.Say("in plain words"), ask, scripted.Say("thanks"), ask, scripted.Say("fine"))
	plain := p.Editor(`{"elicitation":{}}`)
	session := plain.New()
	stops(t, plain, prompt(plain, session, "alone"), "end_turn")
	holds(t, "what the model is told", model.Requests()[1].Last().Text, "plain words")

	forms := p.Editor(capable)
	forms.Must("session/resume", forms.Setup(session))
	id := prompt(plain, session, "in company")
	plain.Await(update, "taskhost answer "+session)
	form := forms.Await("elicitation/create", "Which colour?")
	field := form.Get("params.requestedSchema.properties.@keys.0").Str
	forms.Reply(form, object{"action": "accept", "content": object{field: "teal"}})
	stops(t, plain, id, "end_turn")
	holds(t, "the answer", model.Requests()[3].Last().Text, "teal")
	for _, f := range plain.Frames {
		equal(t, "a form that was not negotiated", f.Get("method").Str == "elicitation/create", false)
	}

	id = prompt(forms, session, "dismiss it")
	forms.Reply(forms.Until("another form", func(f gjson.Result) bool {
		return f.Get("method").Str == "elicitation/create" && f.Raw != form.Raw
	}), object{"action": "cancel"})
	stops(t, forms, id, "end_turn")
}

func TestHeldPromptIsExplained(t *testing.T) {
	p, model := start(t, scripted.Reply{scripted.Gate("g"), scripted.Fail(400, "bad weather")})
	e, other := p.Editor(bare), p.Editor(bare)
	session := e.New()
	prompt(other, session, "doomed")
	model.AwaitGate(t, "g")
	id := prompt(e, session, "behind it")
	awaitLogged(t, p, session, "message.admitted", 2)
	model.Open("g")
	e.Await(update, "bad weather")
	_, advice, _ := strings.Cut(e.Await(update, "is held").Get("params.update.content.text").Str, "`taskhost ")
	command, _, _ := strings.Cut(advice, "`")
	p.Must(strings.Fields(command)...)
	stops(t, e, id, "end_turn")
}
