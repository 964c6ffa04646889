package acp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"taskhost/fixtures/rig"
)

func TestExternalAgentBehindTheAdapter(t *testing.T) {
	p, _ := start(t)
	p.Configure(fmt.Sprintf("[agents.other]\ncommand = [%q]\n", rig.Program(t, "./fixtures/acpagent/scripted-agent")))
	e := p.Editor(capable)
	session := e.New()
	choose := func(id, value string) gjson.Result {
		return e.Must("session/set_config_option", object{"sessionId": session, "configId": id, "value": value})
	}
	equal(t, "engine", current(choose("engine", "other"), "engine"), "other")
	own := e.Await(update, `"id":"agent:`).Get(`params.update.configOptions.#(id%"agent:*")`)
	value := own.Get("options.1.value").Str
	equal(t, "the agent's own option, before any prompt", current(choose(own.Get("id").Str, value), own.Get("id").Str), value)
	commands := e.Updates("available_commands_update")
	equal(t, "the built-in engine's command", strings.Contains(commands[len(commands)-1].Raw, "Summarize"), false)

	id := prompt(e, session, `think hm ;; plan a, b ;; tool Fix ;; permit execute Launch ;; form Name? ;; update {"sessionUpdate":"from_the_future"} ;; say done`)
	allow(e, e.Await("session/request_permission", "Launch"))
	e.Reply(e.Await("elicitation/create", "Name?"), object{"action": "accept", "content": object{"name": "Ada"}})
	stops(t, e, id, "end_turn")
	holds(t, "reply", e.Text("agent_message"), "Ada", "done")
	equal(t, "unknown updates", len(e.Updates("from_the_future")), 0)
	equal(t, "agents connected", len(logged(p, session, "agent.connected")), 1)
}

func TestOnlyAgentOffersItsOptionsAtOnce(t *testing.T) {
	t.Parallel()
	p := rig.New(t)
	p.Configure(fmt.Sprintf("agent = \"other\"\n[agents.other]\ncommand = [%q]\n", rig.Program(t, "./fixtures/acpagent/scripted-agent")))
	e := p.Editor(bare)
	session := e.New()
	e.Await(update, `"id":"agent:`)
	equal(t, "tasks with no message", e.Must("session/list", object{}).Raw, `{"sessions":[]}`)
	stops(t, e, prompt(e, session, "say hello"), "end_turn")
	equal(t, "reply and remarks", e.Text("agent_message")+e.Text("agent_thought"), "hello")
}
