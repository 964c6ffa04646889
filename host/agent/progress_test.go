package agent

import (
	"strings"
	"testing"

	"taskhost/host/agent/model"
)

func FuzzWritesCallAsText(f *testing.F) {
	f.Add("Now: <tool_call>{\"name\":\"bash\"}")
	f.Add("<function=bash>\n`[TOOL_CALLS]`")
	f.Fuzz(func(t *testing.T, text string) {
		tools := []model.Tool{{Name: "bash"}}
		if writesCallAsText(text, tools) && !strings.Contains(text, "bash") {
			t.Error("it names no tool")
		}
		if !strings.Contains(text, "```") && writesCallAsText("```\n"+text+"\n```", tools) {
			t.Error("quoted code counts as a call")
		}
	})
}
