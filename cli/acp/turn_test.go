package acp_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
)

type object = rig.Object

const (
	bare    = `{}`
	capable = `{"elicitation":{"form":{}},"session":{"notices":{},"compaction":{}},"auth":{"terminal":true}}`
	update  = "session/update"
	pixel   = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)

func start(t *testing.T, replies ...scripted.Reply) (*rig.Profile, *scripted.Server) {
	t.Helper()
	t.Parallel()
	model := scripted.Options{Window: 1 << 20, Models: []string{scripted.Model, "other"}}.Start(t, replies...)
	return rig.New(t, model.Env()...), model
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.500v, want %.500v", what, got, want)
	}
}

func holds(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q: %.1000s", what, part, got)
		}
	}
}

func stops(t *testing.T, e *rig.Editor, id int, reason string) {
	t.Helper()
	equal(t, "stop reason", e.Result(id).Get("stopReason").Str, reason)
}

func fails(t *testing.T, e *rig.Editor, id int, code int64, parts ...string) {
	t.Helper()
	answer := e.Answer(id)
	equal(t, "error code of "+answer.Raw, answer.Get("error.code").Int(), code)
	holds(t, "error", answer.Get("error.message").Str, parts...)
}

func prompt(e *rig.Editor, session, text string) int {
	return e.Send("session/prompt", rig.Prompt(session, text))
}

func cancel(e *rig.Editor, session string) { e.Notify("session/cancel", object{"sessionId": session}) }

func with(params object, name string, value any) object {
	params[name] = value
	return params
}

func marked(params object, name, value string) object {
	return with(params, "_meta", object{"taskhost": object{name: value}})
}

func logged(p *rig.Profile, session string, kind event.Kind) []event.Event {
	return slices.DeleteFunc(p.Events(session), func(e event.Event) bool { return e.Data.Kind() != kind })
}

func awaitLogged(t *testing.T, p *rig.Profile, session string, kind event.Kind, n int) {
	t.Helper()
	rig.Eventually(t, string(kind), func() bool { return len(logged(p, session, kind)) >= n })
}

func TestTurnWithEveryKindOfContent(t *testing.T) {
	p, model := start(t,
		scripted.Reply{scripted.Thought("hm"), scripted.Call("plan", object{"entries": []object{{"text": "edit it", "status": "in_progress"}}})},
		scripted.Reply{scripted.Call("read", object{"path": "a.txt"})},
		scripted.Reply{scripted.Call("edit", object{"path": "a.txt", "old_text": "one", "new_text": "two"})},
		scripted.Say("Changed ", "it: \"é\" <&>\n"))
	p.Write("a.txt", "one\n")
	e := p.Editor(capable)
	session := e.New()
	id := e.Send("session/prompt", object{"sessionId": session, "prompt": []object{
		{"type": "text", "text": "Change it"},
		{"type": "image", "mimeType": "image/png", "data": pixel},
		{"type": "resource_link", "uri": "file:///linked.go", "name": "linked.go"},
		{"type": "resource", "resource": object{"uri": "file:///embedded.go", "text": "package embedded"}},
	}})
	ask := e.Await("session/request_permission", "")
	call := ask.Get("params.toolCall")
	equal(t, "kind", call.Get("kind").Str, "edit")
	equal(t, "location", call.Get("locations.0.path").Str, p.Path("a.txt"))
	holds(t, "diff", call.Get(`content.#(type=="diff").newText`).Str, "two")
	equal(t, "the call announced last", e.Updates("tool_call")[len(e.Updates("tool_call"))-1].Get("toolCallId").Str, call.Get("toolCallId").Str)
	allow(e, ask)
	stops(t, e, id, "end_turn")

	equal(t, "file", p.Read("a.txt"), "two\n")
	equal(t, "reply", e.Text("agent_message"), "Changed it: \"é\" <&>\n")
	equal(t, "thought", e.Text("agent_thought"), "hm")
	equal(t, "echo of the editor's own prompt", e.Text("user_message"), "")
	holds(t, "request", model.Requests()[0].Last().Text, "Change it", "linked.go", "package embedded")
	equal(t, "images", model.Requests()[0].Last().Images, 1)
	for _, want := range []string{`"content":"edit it"`, `"title":"Change it"`, `"usage_update"`, `"name":"compact"`} {
		e.Await(update, want)
	}

	again := p.Editor(bare)
	again.Must("session/load", again.Setup(session))
	equal(t, "replayed reply", again.Text("agent_message"), e.Text("agent_message"))
	message := again.Updates("user_message_chunk")
	equal(t, "replayed blocks", len(message), 4)
	equal(t, "replayed image", message[1].Get("content.data").Str, pixel)
	edit := again.Await(update, `"kind":"edit"`).Get("params.update")
	equal(t, "replayed call", edit.Get("[toolCallId,status]").Raw, `[`+call.Get("toolCallId").Raw+`,"completed"]`)
	equal(t, "replayed plans", len(again.Updates("plan")), 1)
}

func allow(e *rig.Editor, ask gjson.Result) {
	option := ask.Get(`params.options.#(kind=="allow_once").optionId`).Str
	e.Reply(ask, object{"outcome": object{"outcome": "selected", "optionId": option}})
}

func TestEndings(t *testing.T) {
	p, _ := start(t,
		scripted.Reply{scripted.Text("cut"), {Finish: "length"}},
		scripted.Reply{scripted.Text("no"), {Finish: "refusal"}},
		scripted.Reply{scripted.Fail(400, "bad weather")},
		scripted.Reply{scripted.Fail(401, "bad key")})
	e := p.Editor(bare)
	session := e.New()
	stops(t, e, prompt(e, session, "1"), "max_tokens")
	stops(t, e, prompt(e, session, "2"), "refusal")
	fails(t, e, prompt(e, session, "3"), -32603, "bad weather")
	fails(t, e, prompt(e, session, "4"), -32000, "bad key")
	equal(t, "reply", e.Text("agent_message"), "cutno")
	stops(t, e, prompt(e, session, "5"), "end_turn")
}

func TestBangIsNoShellTurnAndCompactIsACommand(t *testing.T) {
	p, model := start(t, scripted.Say("no shell"), scripted.Say("no command"), scripted.Say("the summary"))
	e := p.Editor(capable)
	session := e.New()
	for _, text := range []string{"!touch made", "/compact.go is wrong", "/compact the names"} {
		stops(t, e, prompt(e, session, text), "end_turn")
	}
	holds(t, "unknown command", e.Answer(prompt(e, session, "/compactly")).Get("error.message").Str, "there is no command /compactly")
	equal(t, "first request", model.Requests()[0].Last().Text, "!touch made")
	equal(t, "reply", e.Text("agent_message"), "no shellno command")
	holds(t, "compaction", e.Await(update, "compaction_update").Raw, "the summary")

	plain := p.Editor(bare)
	plain.Must("session/load", plain.Setup(session))
	equal(t, "compactions that were not negotiated", len(plain.Updates("compaction_update")), 0)
	holds(t, "thoughts", plain.Text("agent_thought"), "the summary")
}

func TestLongReplyWhileOtherThingsHappen(t *testing.T) {
	half := scripted.Flood(10000, "abcde")
	p, model := start(t, scripted.Reply{half, scripted.Gate("half"), half, scripted.Bash("echo between")}, scripted.Say("!"), scripted.Say("second"), scripted.Say("third"))
	e, other := p.Editor(bare, "--mode", "auto"), p.Editor(bare)
	session := e.New()
	id := prompt(e, session, "flood")
	model.AwaitGate(t, "half")
	other.Must("session/set_title", object{"sessionId": session, "title": "Renamed"})
	queued := prompt(other, session, "from elsewhere")
	awaitLogged(t, p, session, "message.admitted", 2)
	model.Open("half")

	// The first editor reads nothing until the other has seen it all.
	stops(t, other, queued, "end_turn")
	stops(t, e, id, "end_turn")
	equal(t, "reply at the answer", e.Text("agent_message") == strings.Repeat("abcde", 20000)+"!", true)
	e.Await(update, `"title":"Renamed"`)
	equal(t, "listed title", e.Must("session/list", object{}).Get("sessions.0.title").Str, "Renamed")
	stops(t, e, prompt(e, session, "more"), "end_turn")
	equal(t, "later replies", strings.TrimLeft(e.Text("agent_message"), "abcde"), "!secondthird")
	equal(t, "messages shown", e.Text("user_message"), "from elsewhere")
}

func TestSloppyAndBadRequests(t *testing.T) {
	p, _ := start(t)
	e := p.Adapter()
	hello := e.Must("initialize", json.RawMessage(`{"protocolVersion":2,"info":{"name":"Next Gen"},"capabilities":{},"clientCapabilities":{"fs":true,"elicitation":{"form":false}}}`))
	equal(t, "version", hello.Get("protocolVersion").Int(), 1)
	equal(t, "close advertised", hello.Get("agentCapabilities.sessionCapabilities.close").Exists(), false)
	equal(t, "steering advertised", hello.Get("_meta.steering.supported").Bool(), true)
	session := e.Must("session/new", object{"cwd": p.Dir + "/", "mcpServers": nil}).Get("sessionId").Str
	e.Must("session/prompt", object{"sessionId": strings.ToLower(session), "prompt": "a string"})
	e.Must("session/prompt", object{"sessionId": session, "prompt": object{"text": "a lone block"}, "unknown": 1})
	holds(t, "replies", e.Text("agent_message"), "a string", "a lone block")
	equal(t, "sender", logged(p, session, "message.admitted")[0].Data.(*event.MessageAdmitted).By.Client, "acp:next-gen")

	content := func(block object) object { return object{"sessionId": session, "prompt": []object{block}} }
	for _, bad := range []struct {
		method string
		params any
		code   int64
		says   string
	}{
		{"session/close", object{"sessionId": session}, -32601, "session/close"},
		{"session/new", object{"cwd": "relative"}, -32602, "absolute"},
		{"session/new", object{"cwd": p.Path("missing")}, -32602, "missing"},
		{"session/new", object{"cwd": p.Dir, "mcpServers": []object{{"type": "sse", "name": "old", "url": "http://127.0.0.1:1"}}}, -32602, "old"},
		{"session/load", e.Setup(event.NewID().String()), -32002, ""},
		{"session/resume", marked(e.Setup(session), "cursor", "soon"), -32602, "cursor"},
		{"session/prompt", rig.Prompt("nonsense", "hi"), -32002, "nonsense"},
		{"session/prompt", rig.Prompt(event.NewID().String(), "hi"), -32002, ""},
		{"session/prompt", object{"sessionId": session, "prompt": []any{}}, -32602, "empty"},
		{"session/prompt", object{"sessionId": session, "prompt": 7}, -32602, "prompt"},
		{"session/prompt", content(object{"type": "audio", "data": base64.StdEncoding.EncodeToString([]byte("x"))}), -32602, "audio"},
		{"session/prompt", content(object{"type": "image", "mimeType": "image/png", "data": "?"}), -32602, "base64"},
		{"session/prompt", marked(rig.Prompt(session, "hi"), "receipt", "1"), -32602, "receipt"},
		{"session/list", object{"cursor": "made up"}, -32602, ""},
		{"session/set_title", object{"sessionId": session, "title": " \n"}, -32602, "empty"},
		{"session/set_config_option", object{"sessionId": session, "configId": "colour", "value": "red"}, -32602, "colour"},
		{"session/set_mode", object{"sessionId": session, "modeId": "wild"}, -32602, "wild"},
		{"authenticate", object{"methodId": "magic"}, -32602, "magic"},
	} {
		fails(t, e, e.Send(bad.method, bad.params), bad.code, bad.says)
	}
	e.Line("not json")
	e.Until("a parse error", func(f gjson.Result) bool { return f.Get("error.code").Int() == -32700 })
	e.Notify("unknown/notification", object{})
	cancel(e, session)
	stops(t, e, prompt(e, session, "still here"), "end_turn")
}

func TestCommandOutputGoesToZedsTerminal(t *testing.T) {
	p, _ := start(t, scripted.Reply{scripted.Bash(`printf 'one\033]0;title\007\n'; until [ -e go ]; do sleep 0.01; done; echo two`)}, scripted.Say("done"))
	const zed = `{"_meta":{"terminal_output":true}}`
	output := func(e *rig.Editor) (text string) {
		call := e.Updates("tool_call")[0]
		equal(t, "terminal", call.Get("_meta.terminal_info.terminal_id").Str, call.Get("toolCallId").Str)
		equal(t, "content", e.Await(update, "terminal_exit").Get("params.update.content.0.terminalId").Str, call.Get("toolCallId").Str)
		equal(t, "changed file", e.Await(update, "terminal_exit").Get("params.update.content.1.path").Str, p.Path("go"))
		var all strings.Builder
		for _, u := range e.Updates("tool_call_update") {
			all.WriteString(u.Get("_meta.terminal_output.data").Str)
		}
		return all.String()
	}
	e := p.Editor(zed, "--mode", "auto")
	session := e.New()
	id := prompt(e, session, "go")
	e.Await(update, `"data":"one`)
	p.Write("go", "")
	e.Result(id)
	live := output(e)
	equal(t, "escapes and copies", fmt.Sprint(strings.Count(live, "\x1b"), strings.Count(live, "one"), strings.Count(live, "two")), "0 1 1")

	again := p.Editor(zed)
	again.Must("session/load", again.Setup(session))
	equal(t, "replayed output", output(again), live)
}
