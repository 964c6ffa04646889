package acp_test

import (
	"fmt"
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
	e.Await(update, `"availableCommands":[]`) // the built-in engine's /compact is withdrawn

	id := prompt(e, session, `think hm ;; plan a, b ;; tool Fix ;; permit execute Launch ;; form Name? ;; update {"sessionUpdate":"from_the_future"} ;; say done`)
	allow(e, e.Await("session/request_permission", "Launch"))
	e.Reply(e.Await("elicitation/create", "Name?"), object{"action": "accept", "content": object{"name": "Ada"}})
	stops(t, e, id, "end_turn")
	holds(t, "reply", e.Text("agent_message"), "Ada", "done")
	equal(t, "unknown updates", len(e.Updates("from_the_future")), 0)

	own := e.Await(update, `"id":"agent:`).Get(`params.update.configOptions.#(id%"agent:*")`)
	value := own.Get("options.1.value").Str
	equal(t, "the agent's own option", current(choose(own.Get("id").Str, value), own.Get("id").Str), value)
}
