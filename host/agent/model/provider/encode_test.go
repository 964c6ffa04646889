package provider_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"taskhost/fixtures/scripted"
	_ "taskhost/fixtures/seeded"
	"taskhost/host/agent/model"
	"taskhost/host/config"
)

func conversation(t *rapid.T) []model.Message {
	text := rapid.OneOf(rapid.SampledFrom([]string{"", " \n", "<a>\u2028", "\xff"}), rapid.String())
	parts := rapid.SliceOfN(rapid.OneOf(
		rapid.Map(text, func(s string) model.Part { return model.Part{Text: s} }),
		rapid.Just(model.Part{MIME: "image/png", Data: []byte{1}}),
	), 0, 3)
	ids := rapid.SampledFrom([]string{"call_0", "call00001", "functions.bash:0", strings.Repeat("x", 70)})
	arguments := rapid.SampledFrom([]string{"", "[]", `{"a": "<"}`, `{"a`, `{"a":1,"a":2}`, "{}{}"})
	all := []model.Message{user("Go.")}
	for range rapid.IntRange(0, 8).Draw(t, "length") {
		if rapid.Bool().Draw(t, "user") {
			all = append(all, model.Message{Role: model.User, Parts: parts.Draw(t, "parts")})
			continue
		}
		reply := model.Message{Role: model.Assistant, Parts: []model.Part{{Text: text.Draw(t, "text")}}}
		var results []model.Message
		for _, id := range rapid.SliceOfNDistinct(ids, 0, 3, rapid.ID).Draw(t, "ids") {
			name := rapid.SampledFrom([]string{"bash", "no such.tool"}).Draw(t, "name")
			reply.Calls = append(reply.Calls, model.Call{ID: id, Name: name, Arguments: arguments.Draw(t, "arguments")})
			results = append(results, model.Message{Role: model.Result, Call: id, Parts: parts.Draw(t, "parts"), Failed: rapid.Bool().Draw(t, "failed")})
		}
		all = append(append(all, reply), results...)
	}
	return append(all, user("More."))
}

func TestEveryRequestIsStrictAndKeepsItsPrefix(t *testing.T) {
	eachFormat(t, func(outer *testing.T, format config.Format) {
		rapid.Check(outer, func(t *rapid.T) {
			r := request(conversation(t)...)
			r.Reasoning = rapid.SampledFrom(config.ReasoningLevels).Draw(t, "reasoning")
			r.MaxOutput = rapid.Int64Range(0, 40_000).Draw(t, "output")
			before := encode(outer, format, r)
			if err := scripted.Check(format, before); err != nil {
				t.Fatalf("%v\n%s", err, before)
			}
			r.Messages = append(r.Messages, model.Message{Role: model.Assistant, Parts: []model.Part{{Text: "Yes."}}}, user("Again."))
			entries := func(body []byte) string {
				list := gjson.GetBytes(body, "messages").Raw + gjson.GetBytes(body, "input").Raw
				return strings.ReplaceAll(list[:len(list)-1], `,"cache_control":{"type":"ephemeral"}`, "")
			}
			if after := encode(outer, format, r); !strings.HasPrefix(entries(after), entries(before)) {
				t.Fatalf("the prefix changed:\n%s\n%s", before, after)
			}
		})
	})
}

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		format     config.Format
		name       string
		params     model.Params
		path, want string
	}{
		{config.Chat, "m", model.Params{Reasoning: "default", CacheKey: "k"}, "@keys", `["model","stream","stream_options","tools","messages"]`},
		{config.Chat, "m", model.Params{Reasoning: "off", MaxOutput: 9, NoCalls: true}, "[reasoning_effort,max_tokens,tool_choice]", `["none",9,"none"]`},
		{config.Chat, "m", model.Params{Dialect: model.OpenAI, MaxOutput: 9, CacheKey: "k"}, "[max_tokens,max_completion_tokens,prompt_cache_key]", `[9,"k"]`},
		{config.Chat, "anthropic/m", model.Params{Dialect: model.OpenRouter, Reasoning: "low"}, "[reasoning.effort,messages.1.content.0.cache_control.type]", `["low","ephemeral"]`},
		{config.Responses, "m", model.Params{Reasoning: "high", CacheKey: "k"}, "[store,include,reasoning,prompt_cache_key,tools.0.strict]", `[false,["reasoning.encrypted_content"],{"effort":"high","summary":"auto"},"k",false]`},
		{config.Responses, "gpt-4.1", model.Params{Reasoning: "high", MaxOutput: 1}, "[include,reasoning,max_output_tokens]", `[16]`},
		{config.Messages, "m", model.Params{Reasoning: "high"}, "[max_tokens,thinking]", `[8192,{"type":"enabled","budget_tokens":6144}]`},
		{config.Messages, "m", model.Params{Reasoning: "low", Dialect: model.Adaptive}, "[thinking,output_config]", `[{"type":"adaptive","display":"summarized"},{"effort":"low"}]`},
		{config.Messages, "m", model.Params{Reasoning: "off", Dialect: model.Thinker}, "[thinking,output_config]", `[{"effort":"low"}]`},
		{config.Messages, "m", model.Params{}, "[system.0.cache_control.type,messages.0.content.0.cache_control.type]", `["ephemeral","ephemeral"]`},
	} {
		r := request(user("Go."))
		r.Model, r.Params = "test/"+c.name, c.params
		if got := gjson.GetBytes(encode(t, c.format, r), c.path).Raw; got != c.want {
			t.Errorf("%s with %+v: %s is %s, want %s", c.format, c.params, c.path, got, c.want)
		}
	}
}

// thoughtful returns a request that holds two replies with reasoning.
func thoughtful(t *testing.T, format config.Format, dialect model.Dialect) *model.Request {
	server := scripted.Start(t)
	r := request(user("Go."))
	r.Dialect, r.Reasoning = dialect, "low"
	for range 2 {
		server.Add(scripted.Reply{scripted.Thought("<hm> \u2028"), scripted.Bash("ls")})
		o := ask(t, nil, server.Endpoint(format), r)
		if o.err != nil {
			t.Fatal(o.err)
		}
		r.Messages = append(r.Messages, o.message(), model.Message{Role: model.Result, Call: o.Calls[0].ID})
	}
	return r
}

func TestATripThroughTheLogChangesNoBody(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		r := thoughtful(t, format, model.Adaptive)
		stored, err := json.MarshalIndent(r, "", " ")
		var read model.Request
		if err != nil || json.Unmarshal(stored, &read) != nil {
			t.Fatal(err)
		}
		if before, after := encode(t, format, r), encode(t, format, &read); !bytes.Equal(before, after) || bytes.Count(after, []byte("<hm>")) != 2 {
			t.Errorf("before: %s\nafter:  %s", before, after)
		}
	})
}

func TestThinkingIsDroppedOnceWhatItFollowedChanges(t *testing.T) {
	r := thoughtful(t, config.Messages, model.Adaptive)
	for at, want := range map[int]int{0: 0, 2: 1, 4: 2} {
		changed := *r
		changed.Messages = slices.Clone(r.Messages)
		changed.Messages[at].Parts = []model.Part{{Text: "(excluded)"}}
		if got := bytes.Count(encode(t, config.Messages, &changed), []byte(`"signature"`)); got != want {
			t.Errorf("after message %d changed, %d blocks were sent, want %d", at, got, want)
		}
	}
}

func TestTheLastTwoRequestsEndsAreMarkedForCaching(t *testing.T) {
	body := encode(t, config.Messages, thoughtful(t, config.Messages, ""))
	if got := gjson.GetBytes(body, "messages.#.content.#.cache_control.type").Raw; got != `[[],[],["ephemeral"],[],["ephemeral"]]` {
		t.Errorf("the marks are %s", got)
	}
}

func TestNoBudgetAmidCallsThatBeganWithoutThinking(t *testing.T) {
	r := thoughtful(t, config.Messages, "")
	for _, want := range []bool{true, false} {
		if got := gjson.GetBytes(encode(t, config.Messages, r), "thinking").Exists(); got != want {
			t.Errorf("thinking is on: %v, want %v", got, want)
		}
		r.Messages[1].Carry = nil
	}
}

func BenchmarkEncode(b *testing.B) {
	turns, steps, images := request(), request(user("Go.")), request(user("Go."))
	for range 200 {
		turns.Messages = append(turns.Messages, model.Message{Role: model.Assistant, Parts: []model.Part{{Text: strings.Repeat("some more words in a line of text\n", 60)}}}, user("Go on."))
	}
	for i := range 1000 {
		id := fmt.Sprint("call_", i)
		steps.Messages = append(steps.Messages,
			model.Message{Role: model.Assistant, Calls: []model.Call{{ID: id, Name: "bash", Arguments: `{"command":"go test ./..."}`}}},
			model.Message{Role: model.Result, Call: id, Parts: []model.Part{{Text: "ok"}}})
	}
	for range 20 {
		images.Messages[0].Parts = append(images.Messages[0].Parts, model.Part{MIME: "image/png", Data: make([]byte, 256<<10)})
	}
	for name, r := range map[string]*model.Request{"200 turns": turns, "1000 steps": steps, "20 images": images} {
		for _, format := range scripted.Formats {
			b.Run(name+"/"+string(format), func(b *testing.B) {
				for b.Loop() {
					encode(b, format, r)
				}
			})
		}
	}
}
