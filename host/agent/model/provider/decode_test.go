package provider_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/chat"
	"taskhost/host/agent/model/messages"
	"taskhost/host/agent/model/responses"
	"taskhost/host/config"
)

var formats = map[config.Format]model.Format{config.Chat: chat.Format{}, config.Responses: responses.Format{}, config.Messages: messages.Format{}}

func decode(format config.Format, body io.Reader) *outcome {
	var o outcome
	o.Reply, o.err = formats[format].Decode(model.Origin{Format: string(format), Model: request().Model}, model.NewEvents(body), o.emit)
	return &o
}

func sse(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

const stop = `{"choices":[{"finish_reason":"stop"}]}`

func deltas(each ...string) string {
	for i, delta := range each {
		each[i] = `{"choices":[{"delta":` + delta + `}]}`
	}
	return sse(append(each, stop, "[DONE]")...)
}

func calls(each ...string) string {
	for i, call := range each {
		each[i] = `{"tool_calls":[` + call + `]}`
	}
	return deltas(each...)
}

// bent are streams as real servers send them, with the one meaning of each.
var bent = []struct {
	name                 string
	format               config.Format
	body                 string
	text, thought, calls string
	usage                event.Usage
	back                 string // is in the next request
}{
	{name: "framing", format: config.Chat, text: "ab", body: "\ufeff: ping\r\nretry: 5\r\n\r\ndata:\r\n\r\n" +
		`data:{"choices":[{"delta":{"content":"a"}}]}` + "\r\n" + "data: {\ndata: \"choices\":[{\"delta\":{\"content\":\"b\"}}]}\n\ndata: " + stop},
	{name: "nulls", format: config.Chat, text: "a", body: sse(`{"choices":[],"error":null,"usage":null}`,
		`{"choices":[{"delta":{"content":"a","tool_calls":null,"reasoning":null,"refusal":null},"finish_reason":""}]}`, stop)},
	{name: "no stream", format: config.Chat, text: "a", body: "{\n \"choices\": [{\"message\": {\"content\": \"a\"},\n \"finish_reason\": \"eos\"}]\n}\n"},
	{name: "split surrogates", format: config.Chat, text: `a😀\ud83d`, body: deltas(`{"content":"a\ud83d"}`, `{"content":"\ude00\\ud83d"}`)},
	{name: "bad UTF-8", format: config.Chat, text: "a\ufffd", body: deltas("{\"content\":\"a\xff\"}")},
	{name: "both reasoning fields", format: config.Chat, thought: "x", text: "a", back: `"reasoning_content":"x"`,
		body: deltas(`{"content":"a","reasoning":"x","reasoning_content":"x"}`)},
	{name: "think tags", format: config.Chat, thought: "x<y", text: "a <think>",
		body: deltas(`{"content":"\n<th"}`, `{"content":"ink>x<"}`, `{"content":"y</"}`, `{"content":"think>\n"}`, `{"content":"\na <think>"}`)},
	{name: "nearly a think tag", format: config.Chat, text: " <thin", body: deltas(`{"content":" <"}`, `{"content":"thin"}`)},
	{name: "content in parts", format: config.Chat, thought: "x", text: "a",
		body: deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"x"}]},{"type":"text","text":"a"}]}`)},
	{name: "reasoning details", format: config.Chat, thought: "xy", text: "a", back: `"reasoning_details":[{"type":"reasoning.text","index":0,"text":"xy","signature":"s"}]`,
		body: deltas(`{"reasoning":"x","reasoning_details":[{"type":"reasoning.text","text":"x"}]}`,
			`{"reasoning":"y","reasoning_details":[{"type":"reasoning.text","text":"y","signature":"s"}]}`, `{"content":"a"}`)},
	{name: "calls without index", format: config.Chat, calls: `f{"a":1} f{}`, body: calls(
		`{"id":"1","function":{"name":"f","arguments":"{\"a\""}}`, `{"function":{"arguments":":1}"}}`, `{"id":"2","function":{"name":"f"}}`)},
	{name: "calls without index or id", format: config.Chat, calls: `f{"a":1} f{"a":2}`, body: calls(
		`{"function":{"name":"f","arguments":"{\"a\":1}"}}`, `{"function":{"name":"f","arguments":{"a":2}}}`)},
	{name: "calls with one id", format: config.Chat, calls: `f{} f{"a":2}`, body: calls(
		`{"index":0,"id":"x","function":{"name":"f","arguments":"{}"}}`, `{"index":1,"id":"x","function":{"name":"f","arguments":"{\"a\":2}"}}`)},
	{name: "interleaved calls", format: config.Chat, calls: `f{"a":1} g{"b":2}`, body: calls(
		`{"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\""}}`, `{"index":1,"id":"2","function":{"name":"g","arguments":"{\"b\""}}`,
		`{"index":0,"function":{"arguments":":1}"}}`, `{"index":1,"id":"","function":{"name":"","arguments":":2}"}}`)},
	{name: "interleaved by id", format: config.Chat, calls: `f{"a":1} g{}`, body: calls(
		`{"id":"1","function":{"name":"f","arguments":"{\"a\""}}`, `{"id":"2","function":{"name":"g"}}`, `{"id":"1","function":{"arguments":":1}"}}`)},
	{name: "name in every fragment", format: config.Chat, calls: `f{"a":{}}`, body: calls(
		`{"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\":"}}`, `{"index":0,"function":{"name":"f","arguments":"{}}"}}`,
		`{"index":0,"function":{"name":"f","arguments":""}}`)},
	{name: "name in pieces", format: config.Chat, calls: `read{"a":1} g{} h{}`, body: calls(
		`{"index":0,"id":"1","function":{"name":"re"}}`, `{"index":0,"function":{"name":"ad"}}`, `{"index":0,"function":{"arguments":"{\"a\":1}"}}`,
		`{"index":0,"id":"2","function":{"name":"g"}}`, `{"index":0,"id":"3","function":{"name":"h"}}`)},
	{name: "call repeated whole", format: config.Chat, calls: `f{"a":1}`, body: calls(
		`{"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\""}}`, `{"index":0,"function":{"arguments":":1}"}}`,
		`{"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\":1}"}}`)},
	{name: "message beside each delta", format: config.Chat, text: "ab", body: sse(
		`{"choices":[{"message":{"content":"a"},"delta":{"content":"a"}}]}`, `{"choices":[{"message":{"content":"ab"},"delta":{"content":"b"}}]}`, stop)},
	{name: "message after the deltas", format: config.Chat, text: "a", calls: `f{}`, body: sse(
		`{"choices":[{"delta":{"content":"a","tool_calls":[{"index":0,"id":"1","function":{"name":"f","arguments":"{}"}}]}}]}`,
		`{"choices":[{"message":{"content":"a","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`)},
	{name: "message after an empty delta", format: config.Chat, text: "a", body: sse(
		`{"choices":[{"delta":{"role":"assistant"}}]}`, `{"choices":[{"delta":{},"message":{"content":"a"},"finish_reason":"stop"}]}`)},
	{name: "signed call", format: config.Chat, calls: `f{}`, back: `"extra_content":{"google":{"thought_signature":"s"}}`,
		body: calls(`{"id":"1","function":{"name":"f"},"extra_content":{"google":{"thought_signature":"s"}}}`)},
	{name: "cached and priced", format: config.Chat, usage: event.Usage{Input: 9, Output: 2, CacheRead: 5, Cost: 0.5},
		body: sse(stop, `{"usage":{"prompt_tokens":9,"completion_tokens":2,"cost":0.5,"prompt_tokens_details":{"cached_tokens":5}}}`)},
	{name: "whole blocks", format: config.Messages, text: "a", calls: `f{"a":1}`, usage: event.Usage{Input: 9, Output: 4, CacheRead: 5, CacheWrite: 3},
		back: `{"type":"text","text":"a"},{"type":"redacted_thinking","data":"d"},{"type":"tool_use"`, body: sse(
			`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":5,"cache_creation_input_tokens":3}}}`, `{"type":"ping"}`,
			`{"index":0,"content_block":{"type":"text","text":"a"},"type":"content_block_start"}`, `{"type":"content_block_stop","index":0}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"d"}}`, `{"type":"content_block_stop","index":1}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"1","name":"f","input":{"a":1}}}`, `{"type":"content_block_stop","index":2}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":4,"input_tokens":null}}`)},
	{name: "only a final response", format: config.Responses, text: "a", thought: "x", calls: "f{}", usage: event.Usage{Input: 9, CacheRead: 5}, body: sse(
		`{"type":"response.completed","response":{"output":[{"type":"reasoning","summary":[{"text":"x"}]},{"type":"message","content":[{"text":"a"}]},` +
			`{"type":"function_call","name":"f"}],"usage":{"input_tokens":9,"input_tokens_details":{"cached_tokens":5}}}}`)},
	{name: "only some items done", format: config.Responses, text: "a", calls: "f{} g{}", body: sse(
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"1","name":"f"}}`,
		`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"text":"a"}]},`+
			`{"type":"function_call","call_id":"1","name":"f"},{"type":"function_call","call_id":"2","name":"g"}]}}`)},
	{name: "phase", format: config.Responses, text: "a", back: `"phase":"commentary","content":"a"`, body: sse(
		`{"type":"response.output_item.added","item":{"type":"message","phase":"commentary"}}`,
		`{"delta":"a","type":"response.output_text.delta"}`, `{"type":"response.completed","response":{"output":[{"type":"message","content":[{"text":"a"}]}]}}`)},
}

func TestBentStreams(t *testing.T) {
	for _, c := range bent {
		t.Run(c.name, func(t *testing.T) {
			o := decode(c.format, iotest.OneByteReader(strings.NewReader(c.body)))
			if o.err != nil {
				t.Fatal(o.err)
			}
			var got []string
			for _, call := range o.Calls {
				got = append(got, call.Name+call.Arguments)
			}
			if o.text != c.text || o.thought != c.thought || strings.Join(got, " ") != c.calls || o.Usage != c.usage {
				t.Errorf("got %q, thought %q, %+v", o.text, o.thought, o.Reply)
			}
			if body := encode(t, c.format, request(user("Go."), o.entry())); !bytes.Contains(body, []byte(c.back)) {
				t.Errorf("the next request lacks %s: %s", c.back, body)
			}
		})
	}
}

func TestBrokenStreams(t *testing.T) {
	for _, c := range []struct {
		format config.Format
		body   string
		fault  model.Fault
		words  string
	}{
		{config.Chat, "<html>Welcome</html>", model.Failed, "check the provider's URL"},
		{config.Chat, sse(`{"choices":[{"delta":{"content":"a"}}]}`, "[DONE]"), model.Broken, "cut off"},
		{config.Chat, sse(`{"choices":[{"delta":{"content":a}}]}`, stop), model.Failed, "malformed"},
		{config.Chat, sse(`{"choices":[{"finish_reason":"error"}],"error":{"code":502,"message":"upstream"}}`), model.Refused, "upstream"},
		{config.Chat, `{"error":"Unexpected endpoint"}`, model.Failed, "Unexpected endpoint"},
		{config.Chat, sse(`{"object":"error","message":"maximum context length is 8 tokens","code":400}`, "[DONE]"), model.Overflow, "8 tokens"},
		{config.Chat, `error: {"code":400,"message":"the request exceeds the available context size"}` + "\n\n" + sse("[DONE]"), model.Overflow, "context size"},
		{config.Chat, calls(`{"id":"1","function":{"arguments":"{}"}}`), model.Broken, "without a name"},
		{config.Chat, calls(strings.Repeat(`{"function":{"name":"f","arguments":"{}"}},`, model.MaxCalls) + `{"function":{"name":"g"}}`), model.Failed, "over 1024"},
		{config.Chat, "data: " + strings.Repeat("a", model.MaxBytes), model.Failed, "over 64 MiB"},
		{config.Messages, sse(`{"type":"message_start"}`, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), model.Refused, "Overloaded"},
		{config.Messages, sse(`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"signature":"s"}}`, `{"type":"content_block_stop","index":0}`,
			`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`), model.Refused, "Overloaded"},
		{config.Chat, sse(`{"choices":[{"delta":{"role":"assistant"}}]}`), model.Refused, "cut off"},
		{config.Responses, sse(`{"type":"error","code":"context_length_exceeded","message":"Too long"}`), model.Overflow, "Too long"},
		{config.Responses, sse(`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Wait"}}}`), model.Refused, "Wait"},
	} {
		decode(c.format, strings.NewReader(c.body)).failure(t, c.fault, c.words)
	}
}

func TestClaudesReasonsForStopping(t *testing.T) {
	stopped := func(delta string) *outcome {
		return decode(config.Messages, strings.NewReader(sse(`{"type":"message_delta","delta":`+delta+`}`)))
	}
	if o := stopped(`{"stop_reason":"refusal","stop_details":{"category":"cyber","explanation":"Why not."}}`); o.Finish != model.FinishRefusal || o.Refusal != "Why not." {
		t.Errorf("a refusal gives %+v", o.Reply)
	}
	if o := stopped(`{"stop_reason":"model_context_window_exceeded","stop_details":null}`); o.Finish != model.FinishWindow {
		t.Errorf("a full window gives %+v", o.Reply)
	}
}

// record returns the bytes with which the scripted server answers.
func record(t testing.TB, format config.Format, steps ...scripted.Step) []byte {
	path := map[config.Format]string{config.Chat: "chat/completions", config.Responses: "responses", config.Messages: "messages"}[format]
	response, err := http.Post(scripted.Start(t, steps).URL+"/v1/"+path, "", bytes.NewReader(encode(t, format, request(user("Go.")))))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestCutAtEveryByte(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		body := record(t, format, scripted.Thought("x"), scripted.Text("é😀"), scripted.Bash("rm -r build/tmp"))
		for n := range body {
			o := decode(format, bytes.NewReader(body[:n]))
			whole := o.err == nil && o.text == "é😀" && len(o.Calls) == 1 && o.Calls[0].Arguments == `{"command":"rm -r build/tmp"}`
			if !whole && (o.err == nil || o.text != "" && o.text != "é😀") {
				t.Fatalf("cut at %d: %q, %+v, %v", n, o.text, o.Reply, o.err)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, c := range bent {
		f.Add(c.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for format := range formats {
			o := decode(format, strings.NewReader(body))
			if !utf8.ValidString(o.text + o.thought) {
				t.Fatalf("%s: invalid text in %+v", format, o)
			}
			if o.err != nil {
				continue
			}
			if !utf8.ValidString(fmt.Sprint(o.Calls)) || !utf8.Valid(o.Carry) || (o.Finish == model.FinishCalls) != (len(o.Calls) > 0) {
				t.Fatalf("%s: %+v", format, o.Reply)
			}
			reply := o.entry()
			for i := range reply.Calls {
				reply.Calls[i].Input = "{}"
			}
			if body := encode(t, format, request(user("Go."), reply)); reply.Replied() && !json.Valid(body) {
				t.Fatalf("%s: the next request is %s", format, body)
			}
		}
	})
}

func flood(t testing.TB, format config.Format, n int) func() {
	body := record(t, format, scripted.Flood(n, "abcde"))
	return func() {
		got := 0
		_, err := formats[format].Decode(model.Origin{}, model.NewEvents(bytes.NewReader(body)), func(model.Delta) error { got++; return nil })
		if err != nil || got != n {
			t.Fatalf("%d deltas, %v", got, err)
		}
	}
}

func TestADeltaAllocatesOnlyItsText(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		if n := testing.AllocsPerRun(2, flood(t, format, 5000)); n > 5500 {
			t.Errorf("%v allocations for 5,000 deltas", n)
		}
	})
}

func BenchmarkDecodeFlood(b *testing.B) {
	for _, format := range scripted.Formats {
		b.Run(string(format), func(b *testing.B) {
			for run := flood(b, format, 20_000); b.Loop(); {
				run()
			}
		})
	}
}
