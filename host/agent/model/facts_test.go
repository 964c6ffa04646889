package model

import (
	"net/http"
	"path"
	"strings"
	"testing"
	"time"
)

func TestWhatIsKnownOfAModel(t *testing.T) {
	for _, f := range facts {
		for pattern := range strings.FieldsSeq(f.names) {
			if _, err := path.Match(pattern, ""); err != nil {
				t.Errorf("%s: %v", pattern, err)
			}
		}
	}
	gpt := Traits{PrefersResponses: true, CompletionTokens: true}
	for name, want := range map[string]Known{
		"claude-3-7-sonnet-20250219":     {Context: 200_000},
		"claude-sonnet-4-20250514":       {Context: 200_000, Output: 32_000},
		"claude-haiku-4-5-20251001":      {Context: 200_000, Output: 32_000},
		"us.anthropic.claude-opus-4-6":   {Context: 1_000_000, Output: 32_000, MessagesDialect: Thinker},
		"claude-sonnet-5":                {Context: 1_000_000, Output: 32_000, MessagesDialect: Thinker},
		"claude-sonnet-5-5":              {Context: 1_000_000, Output: 32_000, MessagesDialect: Thinker, Traits: Traits{ShowThinking: true, Off: OffBetweenTools}},
		"gpt-5.6-sol":                    {Context: 272_000, Traits: gpt},
		"gpt-6-astra":                    {Context: 272_000, Traits: Traits{PrefersResponses: true, CompletionTokens: true, Off: OffAsLow}},
		"ft:gpt-4o:acme":                 {Context: 128_000, Traits: Traits{NoReasoning: true}},
		"mistralai/Devstral-Small-2-24B": {Traits: Traits{AlternateRoles: true, ShortCallIDs: true}},
		"deepseek-r1:8b":                 {},
	} {
		if got := Lookup("localhost", name); got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if got := Lookup("openrouter.ai", "anthropic/claude-opus-4.6"); !got.Traits.CacheMarks || got.ChatDialect != OpenRouter {
		t.Errorf("Claude at OpenRouter: %+v", got)
	}
}

func TestAWaitIsReadHoweverItIsStated(t *testing.T) {
	now := time.Unix(1_800_000_000, 0).UTC()
	for want, statements := range map[time.Duration][]string{
		90 * time.Second: {
			"Retry-After: 90", "Retry-After-Ms: 90000", "Retry-After: " + now.Add(90*time.Second).Format(http.TimeFormat),
			"X-Ratelimit-Remaining-Tokens: 0|X-Ratelimit-Reset-Tokens: 1m30s|X-Ratelimit-Remaining-Requests: 9|X-Ratelimit-Reset-Requests: 6m0s",
			"Anthropic-Ratelimit-Tokens-Remaining: 0|Anthropic-Ratelimit-Tokens-Reset: " + now.Add(90*time.Second).Format(time.RFC3339),
			"X-Ratelimit-Remaining: 0|X-Ratelimit-Reset: 1800000090000", "X-Ratelimit-Remaining: 0|X-Ratelimit-Reset: 1800000090",
			"Please try again in 1m30s. Visit", "Please retry after 90 seconds.", "try again in 1.5 minutes", `{"details":[{"retryDelay": "90s"}]}`,
		},
		976 * time.Millisecond: {"Please try again in 976ms."},
		0:                      {"Retry-After: -5", "Retry-After: NaN", "X-Ratelimit-Remaining: 3|X-Ratelimit-Reset: 9", "Please try again in a moment"},
	} {
		for _, statement := range statements {
			header := http.Header{}
			for field := range strings.SplitSeq(statement, "|") {
				name, value, _ := strings.Cut(field, ": ")
				header.Set(name, value)
			}
			if got := WaitInHeaders(header, now) + Classify(429, []byte(statement)).RetryAfter; got != want {
				t.Errorf("%s: got %s", statement, got)
			}
		}
	}
}
