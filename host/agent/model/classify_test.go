package model_test

import (
	"net/http"
	"testing"
	"time"
	"unicode/utf8"

	"taskhost/host/agent/model"
)

var problems = []struct {
	status  int
	body    string
	fault   model.Fault
	window  int64
	message string
}{
	{400, `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000 maximum"}}`, model.Overflow, 200000, ""},
	{400, `{"error":{"code":400,"message":"request (900 tokens) exceeds the available context size (512 tokens)","type":"exceed_context_size_error"}}`, model.Overflow, 512, ""},
	{400, `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, model.Overflow, 8, ""},
	{400, `{"error":{"message":"Provider returned error","metadata":{"raw":"Could not process image"}}}`, model.Attachment, 0, "Provider returned error: Could not process image"},
	{400, `{"error":{"message":"Input length 131393 exceeds the maximum allowed input length of 131,040 tokens."}}`, model.Overflow, 131040, ""},
	{400, `{"error":{"message":"Range of input length should be [1, 129024]"}}`, model.Overflow, 129024, ""},
	{400, `{"message":"Prompt contains 140000 tokens, too large for model with 131072 maximum context length"}`, model.Overflow, 131072, ""},
	{429, `{"error":{"message":"Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389."}}`, model.Overflow, 30000, ""},
	{429, `{"error":{"message":"Rate limit reached on tokens per min (TPM): Limit 200000, Used 195663, Requested 7592."}}`, model.Refused, 0, ""},
	{413, "<html><body>nginx</body></html>", model.Overflow, 0, "Request Entity Too Large"},
	{429, `{"error":{"message":"Too many tokens a minute; reduce the length"}}`, model.Refused, 0, ""},
	{429, `{"error":{"code":"insufficient_quota","message":"Check your plan."}}`, model.Failed, 0, "Check your plan."},
	{403, `{"error":{"message":"Your input was flagged"}}`, model.Failed, 0, ""},
	{403, `{"detail":"Not authenticated"}`, model.Auth, 0, "Not authenticated"},
	{422, `{"detail":[{"msg":"Field required"}]}`, model.Failed, 0, "Field required"},
	{408, "", model.Refused, 0, "Request Timeout"},
	{503, "Loading\n model", model.Refused, 0, "Loading model"},
}

func TestClassify(t *testing.T) {
	for _, c := range problems {
		if e := model.Classify(c.status, []byte(c.body)); e.Fault != c.fault || e.Window != c.window || c.message != "" && e.Message != c.message {
			t.Errorf("%d %s: got %+v", c.status, c.body, *e)
		}
	}
}

func FuzzClassify(f *testing.F) {
	for _, c := range problems {
		f.Add(c.status, c.body)
	}
	f.Fuzz(func(t *testing.T, status int, body string) {
		if e := model.Classify(status, []byte(body)); e.Message == "" || e.RetryAfter < 0 || len(e.Message) > 2000 || !utf8.ValidString(e.Message) {
			t.Errorf("got %+v", *e)
		}
	})
}

func FuzzWaitInHeaders(f *testing.F) {
	for _, seed := range []string{"90", "1m30s", "1e400", "1800000090000", "9999-01-01T00:00:00Z", "Mon, 02 Jan 2006 15:04:05 GMT"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, name := range []string{"Retry-After", "Retry-After-Ms", "X-Ratelimit-Reset"} {
			header := http.Header{name: {value}, "X-Ratelimit-Remaining": {"0"}}
			if wait := model.WaitInHeaders(header, time.Unix(1_800_000_000, 0)); wait < 0 || wait > 365*24*time.Hour {
				t.Errorf("%s: got %s", name, wait)
			}
		}
	})
}
