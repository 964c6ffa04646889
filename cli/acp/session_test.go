package acp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
)

func TestListTitleAndDelete(t *testing.T) {
	p, _ := start(t)
	e, other := p.Editor(capable), p.Editor(bare)
	empty := e.New()
	equal(t, "tasks with no message", e.Must("session/list", object{}).Raw, `{"sessions":[]}`)

	const many = 103
	var prompts []int
	for i := range many {
		prompts = append(prompts, prompt(e, e.New(), fmt.Sprint("task ", i)))
	}
	for _, id := range prompts {
		e.Result(id)
	}
	elsewhere := t.TempDir()
	session := e.Must("session/new", object{"cwd": elsewhere, "mcpServers": []any{}}).Get("sessionId").Str
	e.Result(prompt(e, session, "elsewhere"))

	listed, pages := map[string]bool{}, 0
	for params := (object{"cwd": p.Dir}); params["cursor"] != ""; pages++ {
		page := other.Must("session/list", params)
		for _, s := range page.Get("sessions").Array() {
			listed[s.Get("sessionId").Str] = true
			equal(t, "folder", s.Get("cwd").Str, p.Dir)
		}
		params["cursor"] = page.Get("nextCursor").Str
	}
	equal(t, "tasks, pages, and strays", fmt.Sprint(len(listed), pages, listed[empty], listed[session]), "103 2 false false")

	equal(t, "stored title", other.Must("session/set_title", object{"sessionId": session, "title": " A\nname "}).Raw, `{"title":"A name"}`)
	e.Await(update, `"title":"A name"`)
	for _, id := range []string{session, session, event.NewID().String(), "nonsense"} {
		other.Must("session/delete", object{"sessionId": id})
	}
	equal(t, "after a delete", other.Must("session/list", object{"cwd": elsewhere}).Raw, `{"sessions":[]}`)
	e.Await(update, "deleted")
	fails(t, e, prompt(e, session, "anyone?"), -32002)
}

func current(options gjson.Result, id string) string {
	return options.Get(`configOptions.#(id=="` + id + `").currentValue`).Str
}

func TestOptionsStayInStep(t *testing.T) {
	p, model := start(t)
	e, other := p.Editor(bare, "--mode", "edit"), p.Editor(bare)
	setup := e.Must("session/new", e.Setup(""))
	session := setup.Get("sessionId").Str
	equal(t, "options", setup.Get("configOptions.#.id").Raw, `["engine","mode","unattended","model","thought_level"]`)
	equal(t, "mode", current(setup, "mode")+" "+setup.Get("modes.currentModeId").Str, "edit edit")
	e.Until("the provider's models", func(f gjson.Result) bool { return strings.Contains(f.Raw, `"value":"openai/other"`) })

	for id, value := range map[string]string{"model": "openai/other", "unattended": "true", "thought_level": "high"} {
		result := other.Must("session/set_config_option", object{"sessionId": session, "configId": id, "value": value})
		equal(t, id, current(result, id), value)
		e.Until(id+" in the first editor", func(f gjson.Result) bool { return current(f.Get("params.update"), id) == value })
	}
	other.Must("session/set_mode", object{"sessionId": session, "modeId": "read-only"})
	e.Await(update, `"currentModeId":"read-only"`)
	e.Result(prompt(e, session, "go"))
	equal(t, "model", model.Requests()[0].Model, "other")
	equal(t, "reasoning", model.Requests()[0].Get("reasoning_effort").Str, "high")

	p.Must("send", session, "--mode", "auto", "from the terminal")
	e.Await(update, `"currentModeId":"auto"`)
}

func TestLoadPagesALongHistoryAndCanBeRepeated(t *testing.T) {
	var long scripted.Reply
	var want strings.Builder
	for i := range 1200 {
		long = append(long, scripted.Thought("."), scripted.Text(fmt.Sprint(i, " ")))
		fmt.Fprint(&want, i, " ")
	}
	p, model := start(t, append(long, scripted.Gate("g"), scripted.Text("end")))
	e := p.Editor(bare)
	session := e.New()
	id := prompt(e, session, "go")
	e.Await(update, "1199 ")
	e.Frames = nil
	e.Must("session/load", e.Setup(session))
	equal(t, "replay", e.Text("user_message")+e.Text("agent_message"), "go"+want.String())
	model.Open("g")
	stops(t, e, id, "end_turn")
	equal(t, "replay and the rest", e.Text("agent_message"), want.String()+"end")
}

func TestNothingSetUp(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	methods := func(capabilities object) (*rig.Editor, gjson.Result) {
		e := p.Adapter()
		return e, e.Must("initialize", object{"protocolVersion": 1, "clientCapabilities": capabilities}).Get("authMethods")
	}
	_, plain := methods(object{})
	equal(t, "methods without a terminal", plain.Get("[#,#.type]").Raw, "[1,[]]")
	e, offered := methods(object{"auth": object{"terminal": true}})
	fails(t, e, e.Send("session/new", e.Setup("")), -32000, "taskhost login")
	recheck := object{"methodId": plain.Get("0.id").Str}
	fails(t, e, e.Send("authenticate", recheck), -32000, "taskhost login")

	model := scripted.Start(t)
	p.Configure(fmt.Sprintf("model = \"local/scripted\"\n[providers.local]\nurl = %q\n", model.URL+"/v1"))
	e.Must("authenticate", recheck)
	stops(t, e, prompt(e, e.New(), "hello"), "end_turn")

	login := p.Pipe("", "acp", offered.Get(`#(type=="terminal").args.0`).Str)
	equal(t, "what the terminal method runs", login.Stderr, strings.ReplaceAll(p.Pipe("", "login").Stderr, "taskhost login --help", "taskhost acp --help"))
}

func TestHostThatCannotStartIsReported(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Write("file", "")
	p.Env = append(p.Env, "TASKHOST_HOME="+p.Path("file"))
	defer func() { p.Env = p.Env[:len(p.Env)-1] }()
	e := p.Editor(bare)
	fails(t, e, e.Send("session/new", e.Setup("")), -32603, p.Path("file"))
	if err := os.Remove(p.Path("file")); err != nil {
		t.Fatal(err)
	}
	e.Must("session/list", object{})
	p.Must("stop")
}

func TestAdapterOutlivesItsHost(t *testing.T) {
	p, model := start(t, scripted.Reply{scripted.Text("partial"), scripted.Bash("touch never")}, scripted.Say("again"))
	e := p.Editor(bare)
	session := e.New()
	id := prompt(e, session, "go")
	e.Await("session/request_permission", "")
	p.KillHost()
	fails(t, e, id, -32603, "host has gone", "next prompt")
	e.Await("$/cancel_request", "")
	equal(t, "host started by recovery", p.HostPID(), 0)

	stops(t, e, prompt(e, session, "go on"), "end_turn")
	equal(t, "reply", e.Text("agent_message"), "partialagain")
	e.Await(update, "never started")
	equal(t, "requests", len(model.Requests()), 2)

	p.Must("stop")
	stops(t, e, prompt(e, session, "after a stop"), "end_turn")
}

func TestAccountSwitchEndsTheConnectionWithAReason(t *testing.T) {
	p, _ := start(t, scripted.Reply{scripted.Text("working"), scripted.Stall()})
	e := p.Editor(bare)
	id := prompt(e, e.New(), "go")
	e.Await(update, "working")
	p.Must("account", "switch", "--create", "work")
	e.Answer(id)
	result := e.Wait()
	equal(t, "exit code", result.Code, 1)
	holds(t, "standard error", result.Stderr, "account")
}

func TestLentMCPServers(t *testing.T) {
	p, _ := start(t)
	const secret = "lent-secret-value"
	lend := func(e *rig.Editor, session, name, command string) object {
		return with(e.Setup(session), "mcpServers", []object{{
			"name": name, "command": command, "args": []string{}, "env": []object{{"name": "TOKEN", "value": secret}},
		}})
	}
	p.Configure("[mcp.taken]\ncommand = [\"missing-server\"]\n")
	e, other := p.Editor(bare), p.Editor(bare)
	fails(t, e, e.Send("session/new", lend(e, "", "taken", "/missing/a")), -32602, "taken")
	session := e.Must("session/new", lend(e, "", "lent", "/missing/a")).Get("sessionId").Str
	stops(t, e, prompt(e, session, "go"), "end_turn")
	fails(t, other, other.Send("session/load", lend(other, session, "lent", "/missing/b")), -32602, "lent")

	// The name is free once its lender has gone, and taken again on a new host.
	e.Close()
	rig.Eventually(t, "the name to be free", func() bool {
		return other.Answer(other.Send("session/resume", lend(other, session, "lent", "/missing/b"))).Get("result").Exists()
	})
	p.Must("stop")
	stops(t, other, prompt(other, session, "again"), "end_turn")
	third := p.Editor(bare)
	fails(t, third, third.Send("session/resume", lend(third, session, "lent", "/missing/a")), -32602, "lent")

	files, _ := os.ReadDir(p.Home)
	for _, file := range files {
		if data, _ := os.ReadFile(p.Home + "/" + file.Name()); strings.Contains(string(data), secret) {
			t.Errorf("%s holds a lent server's environment", file.Name())
		}
	}
}
