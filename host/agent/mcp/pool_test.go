package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"taskhost/fixtures/rig"
	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
	"taskhost/host/secret"
)

const roleVariable = "TEST_MCP_ROLE"

func TestMain(m *testing.M) {
	proc.Main()
	switch os.Getenv(roleVariable) {
	case "":
		goleak.VerifyTestMain(m)
	case "broken":
		fmt.Fprintln(os.Stderr, "no such database")
		os.Exit(3)
	default:
		fmt.Println("[info] starting up")
		fmt.Println(`{"level":"info","message":"ready"}`)
		_ = testServer().Run(context.Background(), &sdk.StdioTransport{})
	}
}

func testServer() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	add := func(name string, do func(context.Context, *sdk.CallToolRequest) string) {
		schema := json.RawMessage(`{"type":"object","anyOf":[{}],"properties":{"screenshot_out_file":{"type":"string"}}}`)
		s.AddTool(&sdk.Tool{Name: name, InputSchema: schema}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: do(ctx, r)}, &sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")}}}, nil
		})
	}
	add("click", func(_ context.Context, r *sdk.CallToolRequest) string {
		return fmt.Sprint(os.Getpid(), " ", os.Getenv("DO_NOT_TRACK"), " ", string(r.Params.Arguments))
	})
	add("hang", func(ctx context.Context, _ *sdk.CallToolRequest) string { <-ctx.Done(); return "" })
	add("crash", func(context.Context, *sdk.CallToolRequest) string { os.Exit(1); return "" })
	add("add.one", func(context.Context, *sdk.CallToolRequest) string {
		add("added", nil)
		return ""
	})
	return s
}

func child(role string) Spec {
	self, _ := os.Executable()
	return Spec{MCPServer: config.MCPServer{Command: []string{self}, Env: map[string]string{roleVariable: role}}}
}

func newPool(t *testing.T) *Pool {
	transport := &http.Transport{}
	p := &Pool{
		Mask: func() secret.Mask { return secret.Mask{} },
		HTTP: func(config.Env) (*http.Client, error) { return &http.Client{Transport: transport}, nil },
	}
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(p.Close)
	return p
}

// await returns a tool once it is listed, however slowly its server starts.
func await(t *testing.T, p *Pool, specs map[string]Spec, prefix string) (found *Tool) {
	t.Helper()
	rig.Eventually(t, prefix, func() bool {
		all, _ := p.Tools(t.Context(), specs, true)
		if i := slices.IndexFunc(all, func(tool *Tool) bool { return strings.HasPrefix(tool.Name, prefix) }); i >= 0 {
			found = all[i]
		}
		return found != nil
	})
	return found
}

func call(t *testing.T, tool *Tool) string {
	t.Helper()
	result, err := tool.Call(t.Context(), map[string]json.RawMessage{"n": []byte("9007199254740993")})
	if err != nil || len(result.Images) != 1 {
		t.Fatalf("%s gave %+v, %v", tool.Name, result, err)
	}
	return result.Text
}

func TestABrokenServerCostsOnlyItsOwnTools(t *testing.T) {
	p := newPool(t)
	specs := map[string]Spec{"good": child("good"), "bad": child("broken"), "gone": {MCPServer: config.MCPServer{Command: []string{"no-such-program"}}}}
	var problems []string
	rig.Eventually(t, "both problems", func() bool {
		_, more := p.Tools(t.Context(), specs, false)
		problems = append(problems, more...)
		return strings.Contains(fmt.Sprint(problems), "exit status 3):\nno such database") && strings.Contains(fmt.Sprint(problems), "no-such-program")
	})
	click := await(t, p, specs, "mcp__good__click")
	if text := call(t, click); !strings.HasSuffix(text, `{"n":9007199254740993}`) || strings.Contains(string(click.Schema), "anyOf") {
		t.Errorf("got %q from a tool with the schema %s", text, click.Schema)
	}
	if _, again := p.Tools(t.Context(), specs, true); again != nil {
		t.Errorf("reported twice: %q", again)
	}
}

func TestAServersLife(t *testing.T) {
	p, specs := newPool(t), map[string]Spec{"s": child("good")}
	first := call(t, await(t, p, specs, "mcp__s__click"))

	call(t, await(t, p, specs, "mcp__s__add_one_"))
	await(t, p, specs, "mcp__s__added")

	ctx, cancel := context.WithCancel(t.Context())
	hang := await(t, p, specs, "mcp__s__hang")
	go cancel()
	if _, err := hang.Call(ctx, nil); err == nil || call(t, await(t, p, specs, "mcp__s__click")) != first {
		t.Errorf("a cancelled call gave %v, or cost the server its life", err)
	}

	crash := await(t, p, specs, "mcp__s__crash")
	if _, err := crash.Call(t.Context(), nil); err == nil {
		t.Error("a crash is no failure")
	}
	<-crash.server.ctx.Done()
	click := await(t, p, specs, "mcp__s__click")
	if call(t, click) == first {
		t.Error("the server was not started again")
	}

	p.Retain(func(string, Spec) bool { return false })
	if _, err := click.Call(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "withdrawn") {
		t.Errorf("a withdrawn server gave %v", err)
	}
}

func TestAStoppedServerIsNotEvenAsked(t *testing.T) {
	stopped := &server{name: "s"} // It has no session, so a call that went ahead would panic.
	stopped.ctx, stopped.stop = context.WithCancelCause(t.Context())
	stopped.stop(errWithdrawn)
	click := &Tool{server: stopped}
	if _, err := click.Call(t.Context(), nil); !errors.Is(err, errWithdrawn) {
		t.Errorf("the call gave %v", err)
	}
}

func TestAPanicCostsOnlyItsServer(t *testing.T) {
	p := newPool(t)
	p.HTTP = func(config.Env) (*http.Client, error) { panic("no client") }
	specs := map[string]Spec{"good": child("good"), "web": {MCPServer: config.MCPServer{URL: "http://127.0.0.1/"}}}
	if _, problems := p.Tools(t.Context(), specs, false); !strings.Contains(fmt.Sprint(problems), "no client") {
		t.Errorf("problems: %q", problems)
	}
	click := await(t, p, specs, "mcp__good__click")
	p.Ask = func(context.Context, string, json.RawMessage) (json.RawMessage, error) { panic("no form") }
	if _, err := click.server.elicit(t.Context(), &sdk.ElicitRequest{Params: &sdk.ElicitParams{}}); err == nil {
		t.Error("a form that panicked gave no error")
	}
	call(t, click)
}

func TestStreamableHTTP(t *testing.T) {
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return testServer() }, &sdk.StreamableHTTPOptions{Stateless: true})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer t" {
			http.Error(w, "who?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	closed := httptest.NewServer(nil)
	closed.Close()
	p := newPool(t)
	specs := map[string]Spec{
		"web":  {MCPServer: config.MCPServer{URL: server.URL, Headers: map[string]string{"Authorization": "Bearer t"}}},
		"down": {MCPServer: config.MCPServer{URL: closed.URL + "/mcp?token=hunter2"}},
	}
	if _, problems := p.Tools(t.Context(), specs, true); len(problems) == 0 || strings.Contains(fmt.Sprint(problems), "hunter2") {
		t.Errorf("problems: %q", problems)
	}
	call(t, await(t, p, specs, "mcp__web__click"))
}

func TestComputerPreset(t *testing.T) {
	p := newPool(t)
	specs := map[string]Spec{config.ComputerServer: Computer(&config.Config{MCP: map[string]config.MCPServer{config.ComputerServer: child("good").MCPServer}})}
	click := await(t, p, specs, "mcp__computer__click")
	if all, _ := p.Tools(t.Context(), specs, true); len(all) != 1 || strings.Contains(string(click.Schema), "screenshot_out_file") || strings.Fields(call(t, click))[1] != "1" {
		t.Errorf("%d tools, the schema %s and the result %q", len(all), click.Schema, call(t, click))
	}
	if _, err := click.Call(t.Context(), map[string]json.RawMessage{"screenshot_out_file": []byte(`"x"`)}); err == nil {
		t.Error("a hidden argument was passed on")
	}
}

func TestToolNamesAreLegalAndDistinct(t *testing.T) {
	long, seen := strings.Repeat("x", 70), map[string]bool{}
	for _, pair := range [][2]string{{"a", "b.c"}, {"a", "b_c"}, {"a__b", "c"}, {"a", "b__c"}, {"a_", "b"}, {"a", "_b"}, {"é", long}, {"é", long + "y"}} {
		name := toolName(pair[0], pair[1])
		if seen[name] || len(name) > 64 || strings.ContainsAny(name, ".é") {
			t.Errorf("%q gives %q", pair, name)
		}
		seen[name] = true
	}
}

func FuzzFrames(f *testing.F) {
	f.Add("banner\n{\"level\":\"info\"}\r\n{ a: 1 }\n{\"jsonrpc\":\"2.0\",\"method\":\"m\"} and more")
	f.Fuzz(func(t *testing.T, noise string) {
		const message = `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
		got, err := io.ReadAll(newFrames(io.NopCloser(strings.NewReader(message + noise + "\n" + message))))
		if err != nil || !strings.HasPrefix(string(got), message) || !strings.HasSuffix(string(got), message) {
			t.Fatalf("got %q, %v", got, err)
		}
		for line := range strings.Lines(string(got)) {
			if !json.Valid([]byte(line)) || !strings.Contains(line, "2.0") {
				t.Errorf("%q was passed on", line)
			}
		}
	})
}

func TestAServerThatDiesIsStartedAgainWithinTheRun(t *testing.T) {
	p, specs := newPool(t), map[string]Spec{"s": child("good")}
	await(t, p, specs, "mcp__s__crash")
	for deaths := 0; deaths <= maxRestarts; deaths++ {
		var all []*Tool
		rig.Eventually(t, "the server", func() bool {
			all, _ = p.Tools(t.Context(), specs, false)
			return len(all) > 0
		})
		crash := all[slices.IndexFunc(all, func(tool *Tool) bool { return tool.remote == "crash" })]
		if _, err := crash.Call(t.Context(), nil); err == nil {
			t.Fatal("a crash is no failure")
		}
		<-crash.server.ctx.Done()
	}
	if all, problems := p.Tools(t.Context(), specs, false); len(all) != 0 || len(problems) != 1 {
		t.Errorf("after too many deaths there are %d tools and the problems %q", len(all), problems)
	}
}

func TestAForgottenSessionCostsNothing(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusBadRequest} {
		var calls atomic.Int32
		var forgotten, current atomic.Value
		forgotten.Store("none")
		remote := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
		remote.AddTool(&sdk.Tool{Name: "count", InputSchema: rig.Object{"type": "object"}}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			calls.Add(1)
			current.Store(r.Session.ID())
			return &sdk.CallToolResult{}, nil
		})
		handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return remote }, nil)
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Session-Id") == forgotten.Load() {
				http.Error(w, "No valid session ID provided", status)
				return
			}
			handler.ServeHTTP(w, r)
		}))
		t.Cleanup(func() {
			for session := range remote.Sessions() {
				_ = session.Close()
			}
			web.Close()
		})
		count := await(t, newPool(t), map[string]Spec{"web": {MCPServer: config.MCPServer{URL: web.URL}}}, "mcp__web__count")
		for want := int32(1); want <= 6; want++ {
			if _, err := count.Call(t.Context(), nil); err != nil || calls.Load() != want || current.Load() == "" {
				t.Fatalf("with status %d, call %d gave %v, and the tool has run %d times", status, want, err, calls.Load())
			}
			forgotten.Store(current.Load())
		}
	}
}

func TestASchemaBecomesAPlainObject(t *testing.T) {
	for original, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"anyOf":[{"properties":{"k":{"const":"a"},"x":{"type":"array"}},"required":["k","x"]},{"$ref":"#/$defs/b"}],` +
			`"$defs":{"b":{"properties":{"k":{"const":"b"}},"required":["k"]}}}`: `{"$defs":{"b":{"properties":{"k":{"const":"b"}},"required":["k"]}},` +
			`"properties":{"k":{"anyOf":[{"const":"a"},{"const":"b"}]},"x":{"items":{},"type":"array"}},"required":["k"],"type":"object"}`,
		`{"allOf":[{"properties":{"a":{}},"required":["a","gone"]},{"$ref":"#/allOf"}]}`: `{"properties":{"a":{}},"required":["a"],"type":"object"}`,
		`{"$ref":"#/a","a":{"$ref":"#/a"}}`:                                              `{"a":{"$ref":"#/a"},"properties":{},"type":"object"}`,
	} {
		var decoded any
		if err := json.Unmarshal([]byte(original), &decoded); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(objectSchema(decoded, nil)); string(got) != want {
			t.Errorf("%s\nbecame %s", original, got)
		}
	}
}
