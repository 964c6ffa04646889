package desktop

import (
	"fmt"
	"slices"
	"testing"
)

func TestARequestReadsAsAConversationInEveryFormat(t *testing.T) {
	const image = "[image/png, 4 bytes as base64]\n"
	for format, bodies := range map[string][2]string{
		"chat": {
			`{"model":"m","tools":[{}],"messages":[{"role":"system","content":"Be brief"},{"role":"user","content":"Hi"}]}`,
			`{"model":"m","tools":[{}],"messages":[{"role":"system","content":"Be brief"},{"role":"user","content":"Hi"},
			{"role":"user","content":[{"type":"text","text":"Hi"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}}]}]}`,
		},
		"messages": {
			`{"model":"m","tools":[{}],"system":[{"type":"text","text":"Be brief"}],"messages":[{"role":"user","content":[{"type":"text","text":"Hi","cache_control":{"type":"ephemeral"}}]}]}`,
			`{"model":"m","tools":[{}],"system":[{"type":"text","text":"Be brief"}],"messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]},
			{"role":"user","content":[{"type":"text","text":"Hi"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]}]}`,
		},
		"responses": {
			`{"model":"m","tools":[{}],"instructions":"Be brief","input":[{"role":"user","content":"Hi"}]}`,
			`{"model":"m","tools":[{}],"instructions":"Be brief","input":[{"role":"user","content":"Hi"},
			{"role":"user","content":[{"type":"input_text","text":"Hi"},{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]}]}`,
		},
	} {
		parts := requestParts(bodies[1])
		markNew(parts, requestParts(bodies[0]))
		var got []string
		for _, part := range parts {
			got = append(got, fmt.Sprintf("%s %t %s", part.Label, part.New, part.Text))
		}
		want := []string{"settings false model: \"m\"\n", "1 tools false ", "system false Be brief\n", "user false Hi\n", "user true Hi\n" + image}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}
