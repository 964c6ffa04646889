package acpv1

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// carried sends a value through JSON, and checks how it is written.
func carried[T any](t *testing.T, v T, want string) (got T) {
	t.Helper()
	text, err := json.Marshal(v)
	if err == nil {
		err = rpc.Unmarshal(text, &got)
	}
	if err != nil || string(text) != want {
		t.Errorf("written as %s (%v), want %s", text, err, want)
	}
	return got
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBlocksGoBothWays(t *testing.T) {
	payload := event.NewPayload([]byte("hi"))
	for text, block := range map[string]event.Block{
		`{"type":"text","text":""}`:                                {Type: event.BlockText},
		`{"type":"image","data":"aGk=","mimeType":"image/png"}`:    {Type: event.BlockImage, MIME: "image/png", Payload: payload},
		`{"type":"resource_link","uri":"u","name":"n"}`:            {Type: event.BlockLink, URI: "u", Name: "n"},
		`{"type":"resource","resource":{"uri":"u","text":""}}`:     {Type: event.BlockResource, URI: "u"},
		`{"type":"resource","resource":{"uri":"u","blob":"aGk="}}`: {Type: event.BlockResource, URI: "u", Payload: payload},
	} {
		stored := block
		if block.Payload != nil {
			stored.Payload = &event.Payload{Hash: payload.Hash}
		}
		content, err := FromBlock(stored, func(string) ([]byte, error) { return payload.Data, nil })
		same(t, err, nil)
		back, err := carried(t, content, text).Block()
		same(t, err, nil)
		same(t, back, block)
	}
}

func TestToolCallGoesBothWays(t *testing.T) {
	detail := event.ToolDetail{Title: "t", Category: "edit", Locations: []event.Location{{Path: "/a", Line: 2}}, Diffs: []event.Diff{{Path: "/a"}}, Input: `{"a":1}`}
	call := carried(t, FromDetail("c", detail),
		`{"toolCallId":"c","title":"t","kind":"edit","content":[{"type":"diff","path":"/a","newText":""}],"locations":[{"path":"/a","line":2}],"rawInput":{"a":1}}`)
	same(t, call.Detail(), detail)
	carried(t, FromDetail("c", event.ToolDetail{Category: "dance", Input: `{"cut`}), `{"toolCallId":"c","kind":"other","rawInput":"{\"cut"}`)
}

func TestServersHaveTheirRequiredLists(t *testing.T) {
	for text, server := range map[string]wire.MCPServer{
		`{"name":"n","command":"c","args":[],"env":[]}`:                             {Name: "n", Command: []string{"c"}, Env: map[string]string{}},
		`{"type":"http","name":"n","url":"u","headers":[{"name":"A","value":"b"}]}`: {Name: "n", URL: "u", Headers: map[string]string{"A": "b"}},
	} {
		back, err := carried(t, FromServer(server), text).Server()
		same(t, err, nil)
		same(t, back, server)
	}
}

func TestSettingsFlattenGroupsAndSkipOtherTypes(t *testing.T) {
	var options []ConfigOption
	same(t, rpc.Unmarshal([]byte(`[{"id":"b","type":"boolean","currentValue":true},
		{"id":"m","type":"select","currentValue":"x","options":[{"group":"g","name":"G","options":[{"value":"x","name":"X"}]}]}]`), &options), nil)
	same(t, Settings(options), []event.Setting{{ID: "m", Current: "x", Values: []event.SettingValue{{Value: "x", Name: "X"}}}})
}

func TestStopReasonsGoBothWays(t *testing.T) {
	for stop, reason := range map[string]event.Reason{
		"end_turn": "", "max_tokens": event.ReasonMaxTokens, "max_turn_requests": event.ReasonMaxSteps, "refusal": event.ReasonRefusal,
	} {
		same(t, FromReason(reason), stop)
		same(t, PromptResult{StopReason: stop}.Reason(), reason)
	}
}

var updates = map[string]string{
	`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"a"}}`: "*acpv1.Chunk",
	`{"content":[{"type":"terminal"}],"title":null,"sessionUpdate":"tool_call"}`:   "*acpv1.ToolCall",
	`{"sessionUpdate":"plan","entries":[{"content":"a","status":"odd"}]}`:          "*acpv1.Plan",
	`{"sessionUpdate":"usage_update","used":1,"size":2,"cost":null}`:               "*acpv1.Usage",
	`{"sessionUpdate":"plan","entries":7}`:                                         "json.RawMessage",
	`{"sessionUpdate":"from_the_future","content":7}`:                              "json.RawMessage",
}

func TestDecodeUpdate(t *testing.T) {
	for text, want := range updates {
		session, update, err := DecodeUpdate([]byte(`{"update":` + text + `,"sessionId":"s"}`))
		same(t, fmt.Sprintf("%s %T %v", session, update, err), "s "+want+" <nil>")
	}
}

func FuzzDecode(f *testing.F) {
	for text := range updates {
		f.Add([]byte(`{"update":` + text + `}`))
	}
	f.Add([]byte(`{"prompt":"a","mcpServers":[{"env":{"A":"b"}}],"clientCapabilities":{"elicitation":{"form":true}}}`))
	f.Fuzz(func(t *testing.T, params []byte) {
		var request struct {
			InitializeRequest
			Prompt  Prompt      `json:"prompt"`
			Servers []MCPServer `json:"mcpServers"`
		}
		if rpc.Unmarshal(params, &request) == nil {
			blocks, _ := Blocks(request.Prompt)
			if !utf8.ValidString(event.PlainText(blocks)) {
				t.Errorf("invalid text in %q", params)
			}
		}
		_, update, _ := DecodeUpdate(params)
		if call, ok := update.(*ToolCall); ok {
			text, _ := call.Output()
			if _, err := json.Marshal(FromDetail("c", call.Detail())); err != nil || !utf8.ValidString(text+call.Detail().Input) {
				t.Errorf("%q does not convert: %v", params, err)
			}
		}
	})
}
