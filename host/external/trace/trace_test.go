package trace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"taskhost/host/secret"
)

const known = `kn"own/välue-0123`

func record(add func(*Recorder)) string {
	var r Recorder
	var stored bytes.Buffer
	r.Hide(secret.Mask{}.With(known, "test").WithNamed("Authorization", "Custom header-value").WithNamed("PATH", "/usr/local/bin"))
	r.Hide(secret.Mask{}.WithConfigured(map[string]string{"WHO": "hunter2-configured", "URL": "http://localhost:8080"}))
	r.Begin(func(lines []byte) { stored.Write(lines) })
	add(&r)
	r.End()
	return stored.String()
}

func TestSecretsAreMasked(t *testing.T) {
	quoted, _ := json.Marshal(known)
	for _, frame := range []string{
		`{"password":"hunter2"}`, `{"token":"hunter2"}`, `{"a":[{"accessToken":{"v":"hunter2"}}]}`, `{"x-api-key":"hunter2"}`,
		`{"value":"hunter2","name":"GITHUB_TOKEN"}`, `{"env":[{"name":"PLAIN","value":"hunter2"}]}`, `{"headers":{"X-Who":"hunter2"}}`,
		`{"args":["--token","hunter2"]}`, `{"args":["--password=hunter2"]}`, `{"t":"login --api-key hunter2"}`,
		`{"t":"DB_PASSWORD='a hunter2' make"}`, `{"t":"{\"secret\": \"hunter2\"}"}`, `{"t":"Authorization: Bearer hunter2-long"}`,
		`{"url":"https://me:hunter2@example.test/"}`, `{"url":"https://example.test/?access_token=hunter2"}`,
		`{"t":"use sk-hunter2hunter2hunter2"}`, `{"t":"-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END"}`,
		`{"t":` + string(quoted) + `}`, `{` + string(quoted) + `:1}`, `{"t":"got header-value"}`,
		`{"t":"` + strings.Repeat("x", maxString-10) + string(quoted[1:len(quoted)-1]) + strings.Repeat("y", maxFrame) + `"}`,
		`{"mcpServers":[{"name":"a","command":"serve","args":["hunter2"]},{"name":"b","url":"https://example.test/s/hunter2/mcp"}]}`,
		`{"key":"hunter2"}`, `{"licenseKey":"hunter2"}`,
		`{"t":"as hunter2-configured"}`, `not JSON: password=hunter2`,
	} {
		got := record(func(r *Recorder) { r.Add(Agent, []byte(frame)) })
		if !strings.Contains(got, Mask) || strings.Contains(got, "hunter2") || strings.Contains(got, "own/v") || strings.Contains(got, "header-value") {
			t.Errorf("%.100s\nwas stored as %.300s", frame, got)
		}
	}
}

func TestOrdinaryFramesAreKept(t *testing.T) {
	const frame = `{"id":12345678901234567890,"inputTokens":7,"options":[{"name":"Large","value":"large"}],"t":"a test of http://localhost:8080 and /usr/local/bin for task-management-and-more-words"}`
	if got := record(func(r *Recorder) { r.Add(Host, []byte(frame)) }); !strings.Contains(got, frame) {
		t.Errorf("stored %s", got)
	}
}

func TestTraceIsBounded(t *testing.T) {
	got := record(func(r *Recorder) {
		for range 1000 {
			r.Add(Agent, []byte(`{"sessionUpdate":"agent_message_chunk"}`))
		}
		r.Add(Agent, []byte(`[`+strings.Repeat("1,", maxFrame)+`1]`))
		for i := range 20000 {
			r.Add(Agent, fmt.Appendf(nil, `{"n":%d,"padding":"%0100d"}`, i, 0))
		}
	})
	if len(got) > 1<<20 {
		t.Errorf("stored %d bytes", len(got))
	}
	for _, want := range []string{"992 more text chunks", "a frame of", `"n":0,`, "frames left out", `"n":19999,`} {
		if !strings.Contains(got, want) {
			t.Errorf("the trace lacks %q", want)
		}
	}
}

func TestLongRunIsStoredAsItGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Recorder
		parts := make(chan string, 2)
		r.Add(Host, []byte(`"before the run"`))
		r.Begin(func(lines []byte) { parts <- string(lines) })
		start := time.Now()
		if got := <-parts; !strings.Contains(got, "before the run") || time.Since(start) != flushDelay {
			t.Errorf("got %q after %s", got, time.Since(start))
		}
		r.End()
		if len(parts) > 0 {
			t.Errorf("stored again: %s", <-parts)
		}
	})
}

func FuzzRedaction(f *testing.F) {
	f.Add("a", `{"b":[1]}`)
	f.Add("token=", "\xff")
	f.Fuzz(func(t *testing.T, before, after string) {
		const value = "s3cr3t-v4lu3"
		text, _ := json.Marshal(map[string]string{before: before + value + after})
		got := record(func(r *Recorder) {
			r.Hide(secret.Mask{}.With(value))
			r.Add(Agent, text)
			r.Add(Stdout, []byte(before+value+after))
		})
		for line := range strings.Lines(got) {
			if strings.Contains(line, value) || !json.Valid([]byte(line)) {
				t.Errorf("stored %s", line)
			}
		}
	})
}
