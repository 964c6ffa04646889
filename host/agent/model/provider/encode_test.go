package provider_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/projections"
)

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		format     config.Format
		name       string
		params     model.Params
		path, want string
	}{
		{config.Chat, "m", model.Params{Reasoning: "default", CacheKey: "k"}, "@keys", `["model","stream","stream_options","tools","messages"]`},
		{config.Chat, "m", model.Params{Reasoning: "off", MaxOutput: 9}, "[reasoning_effort,max_tokens]", `["none",9]`},
		{config.Chat, "m", model.Params{Dialect: model.OpenAI, MaxOutput: 9, CacheKey: "k"}, "[max_tokens,max_completion_tokens,prompt_cache_key]", `[9,"k"]`},
		{config.Chat, "anthropic/m", model.Params{Dialect: model.OpenRouter, Reasoning: "low", Traits: model.Traits{CacheMarks: true}}, "[reasoning.effort,messages.1.content.0.cache_control.type]", `["low","ephemeral"]`},
		{config.Responses, "m", model.Params{Reasoning: "high", CacheKey: "k"}, "[store,include,reasoning,prompt_cache_key,tools.0.strict]", `[false,["reasoning.encrypted_content"],{"effort":"high","summary":"auto"},"k",false]`},
		{config.Responses, "gpt-4.1", model.Params{Reasoning: "high", MaxOutput: 1, Traits: model.Traits{NoReasoning: true}}, "[include,reasoning,max_output_tokens]", `[16]`},
		{config.Messages, "m", model.Params{Reasoning: "high"}, "[max_tokens,thinking]", `[8192,{"type":"enabled","budget_tokens":6144}]`},
		{config.Messages, "m", model.Params{Reasoning: "low", Dialect: model.Adaptive}, "[thinking,output_config]", `[{"type":"adaptive","display":"summarized"},{"effort":"low"}]`},
		{config.Messages, "m", model.Params{Reasoning: "off", Dialect: model.Thinker}, "[thinking,output_config]", `[{"effort":"low"}]`},
		{config.Messages, "m", model.Params{Dialect: model.Thinker, Traits: model.Traits{ShowThinking: true}}, "[thinking,output_config]", `[{"type":"adaptive","display":"summarized"}]`},
		{config.Messages, "m", model.Params{Reasoning: "off", Dialect: model.Thinker, Traits: model.Traits{ShowThinking: true, Off: model.OffBetweenTools}}, "[thinking,output_config]", `[{"type":"between_tools"}]`},
		{config.Chat, "m", model.Params{Reasoning: "off", Traits: model.Traits{Off: model.OffAsThinking}}, "[reasoning_effort,thinking]", `[{"type":"disabled"}]`},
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
func thoughtful(t *testing.T, format config.Format, dialect model.Dialect) *talk {
	server := scripted.Start(t)
	r := request(user("Go."))
	r.Dialect, r.Reasoning = dialect, "low"
	for range 2 {
		server.Add(scripted.Reply{scripted.Thought("<hm> \u2028"), scripted.Bash("ls")})
		o := ask(t, nil, server.Endpoint(format), r)
		if o.err != nil {
			t.Fatal(o.err)
		}
		r.entries = append(r.entries, o.entry())
	}
	return r
}

func TestATripThroughTheLogChangesNoBody(t *testing.T) {
	eachFormat(t, func(t *testing.T, format config.Format) {
		r := thoughtful(t, format, model.Adaptive)
		stored, err := json.MarshalIndent([]any{r.Request, r.entries}, "", " ")
		var read talk
		if err != nil || json.Unmarshal(stored, &[]any{&read.Request, &read.entries}) != nil {
			t.Fatal(err)
		}
		if before, after := encode(t, format, r), encode(t, format, &read); !bytes.Equal(before, after) || bytes.Count(after, []byte("<hm>")) != 2 {
			t.Errorf("before: %s\nafter:  %s", before, after)
		}
	})
}

func TestThinkingIsDroppedOnceWhatItFollowedChanges(t *testing.T) {
	r := thoughtful(t, config.Messages, model.Adaptive)
	for at, want := range []int{0, 1, 2} {
		changed, entry := talk{r.Request, slices.Clone(r.entries)}, *r.entries[at]
		entry.Pieces, changed.entries[at] = user("(changed)").Pieces, &entry
		if got := bytes.Count(encode(t, config.Messages, &changed), []byte(`"signature"`)); got != want {
			t.Errorf("after entry %d changed, %d blocks were sent, want %d", at, got, want)
		}
	}
}

// Carries in the log hold this checksum, so with another one old requests would not rebuild.
func TestTheChecksumOfAConversationIsStable(t *testing.T) {
	r := request(user("Go."), &projections.Entry{
		Text: "Yes.", Calls: []projections.Call{{ID: "a", Name: "bash", Input: "{}", Output: "ok", Images: []projections.Piece{picture}}},
		Pieces: []projections.Piece{{Text: "See."}, picture},
	})
	r.Dialect = model.Adaptive
	if got := r.body(t, config.Messages).Origin().Prefix; got != 3720971853 {
		t.Errorf("the checksum is %d", got)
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
		r.entries[1].Carry = nil
	}
}
