package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/config"
)

func TestASubfoldersInstructionsArriveOnceTheModelWorksThere(t *testing.T) {
	d := chat(t, "", scripted.Reply{read("node_modules/x/a.js")}, scripted.Reply{read("web/src/a.js")}, scripted.Reply{read("web/b.js")})
	for name, text := range map[string]string{
		"CLAUDE.md": "Root rule.", "web/CLAUDE.md": "Web rule. @../CLAUDE.md", "api/AGENTS.md": "API rule.", "node_modules/x/AGENTS.md": "Foreign rule.",
		"web/src/a.js": "a", "web/b.js": "b", "node_modules/x/a.js": "a",
	} {
		d.Write(name, text)
	}
	d.must("go")
	d.lacks(d.model.Await(t, 2).Body, "Web rule.")
	d.has(d.model.Await(t, 3).Last().Text, "Web rule.")
	for rule, want := range map[string]int{"Root rule.": 1, "Web rule.": 1, "API rule.": 0, "Foreign rule.": 0} {
		if got := strings.Count(d.last().Body, rule); got != want {
			t.Errorf("%q is told %d times", rule, got)
		}
	}
	d.replays()
}

func TestCommandsAndSkillsThatOnlyAPersonInvokes(t *testing.T) {
	d := chat(t, "", scripted.Reply{scripted.Call("skill", rig.Object{"name": "deploy"})})
	d.Write(filepath.Join(config.Env(d.Env).Get("HOME"), ".claude/skills/deploy/SKILL.md"), "---\ndescription: Go live\ndisable-model-invocation: true\n---\nPush it.")
	d.Write(".claude/skills/lore/SKILL.md", "---\ndescription: Old stories\nuser-invocable: false\n---\nOnce.")
	d.Write(".claude/commands/git/fix.md", "---\nargument-hint: ISSUE\n---\n# Fix an issue\nFix $ARGUMENTS. !`touch ran`")
	d.must("go")
	d.has(d.last().Body, "only the user can invoke", "Old stories")
	d.lacks(d.last().Body, "Go live")
	d.lacks(d.last().Body, "Push it.")
	want := []event.Command{{Name: "deploy", Description: "Go live"}, {Name: "git:fix", Description: "Fix an issue", Hint: "ISSUE"}}
	if got := logged[*event.CommandsUpdated](d)[0].Commands[1:]; !slices.Equal(got, want) {
		t.Errorf("the commands are %+v", got)
	}
	d.must("/deploy")
	d.has(d.last().Last().Text, "Push it.")
	d.must("/git:fix 12 today")
	d.has(d.last().Last().Text, "Fix 12 today.", "None has been run")
}

// tracker returns an MCP server with instructions, a prompt, and tools of these names.
func tracker(tools ...string) http.Handler {
	server := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, &sdk.ServerOptions{Instructions: "Search before you file."})
	for _, name := range tools {
		schema := rig.Object{"type": "object", "properties": rig.Object{"q": rig.Object{"type": "string", "format": name + "-format"}}}
		server.AddTool(&sdk.Tool{Name: name, InputSchema: schema}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "found"}}}, nil
		})
	}
	server.AddPrompt(&sdk.Prompt{Name: "triage", Arguments: []*sdk.PromptArgument{{Name: "issue", Required: true}, {Name: "note"}}},
		func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			text := &sdk.TextContent{Text: "Triage " + r.Params.Arguments["issue"] + ": " + r.Params.Arguments["note"]}
			return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: text}}}, nil
		})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
}

func withServer(t *testing.T, handler http.Handler) *desk {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return chat(t, fmt.Sprintf("[mcp.t]\nurl = %q", web.URL+"/mcp"))
}

func TestAServersInstructionsAndPrompts(t *testing.T) {
	d := withServer(t, tracker())
	d.must("/mcp__t__triage 7 seen twice")
	d.has(d.last().System, "Search before you file.")
	d.has(d.last().Last().Text, "Triage 7: seen twice")
	if lists := logged[*event.CommandsUpdated](d); len(lists) != 1 || !slices.Contains(lists[0].Commands, event.Command{Name: "mcp__t__triage", Hint: "issue [note]"}) {
		t.Errorf("commands: %+v", lists)
	}
	d.has(d.say("/mcp__t__triage").Error, "needs the arguments issue [note]")
}

func TestARefusedToolCostsAtMostThatTool(t *testing.T) {
	d := withServer(t, tracker("bad", "bad_not", "odd", "z1", "z2"))
	d.refuse(func(r *scripted.Request) string {
		switch odd := slices.Index(r.Tools, "mcp__t__odd"); {
		case slices.Contains(r.Tools, "mcp__t__bad"):
			return "Invalid schema for function 'mcp__t__bad': no"
		case strings.Contains(r.Body, "odd-format"):
			return fmt.Sprintf("Unknown name at 'tools[0].function_declarations[%d].parameters'", odd)
		case slices.Contains(r.Tools, "mcp__t__z2"):
			return fmt.Sprintf("Invalid 'tools': array too long. Expected an array with maximum length %d", len(r.Tools)-1)
		}
		return ""
	})
	d.must("go")
	if tools := d.last().Tools; !slices.Equal(tools[len(tools)-3:], []string{"mcp__t__bad_not", "mcp__t__odd", "mcp__t__z1"}) {
		t.Errorf("the model is left with %q", tools)
	}
	d.has(d.last().Body, "bad_not-format", "z1-format")
	d.has(d.notices(), "without mcp__t__bad.", "without mcp__t__z2.")
	d.must("again")
	d.requests(6)
	d.replays()
}

func TestAKeywordThatAProviderDislikesIsTakenOutOfEveryTool(t *testing.T) {
	d := withServer(t, tracker(strings.Fields("a b c d e f g h")...))
	d.refuse(func(r *scripted.Request) string {
		for i, tool := range r.Get("tools").Array() {
			if strings.Contains(tool.Raw, "-format") {
				return fmt.Sprintf("tools.%d.custom.input_schema: JSON schema is invalid", i)
			}
		}
		return ""
	})
	d.must("go")
	d.requests(5)
	d.has(strings.Join(d.last().Tools, " "), "mcp__t__a", "mcp__t__h")
}

// guarded is an MCP server behind OAuth. Each of its refresh tokens is good for one use.
type guarded struct {
	mu        sync.Mutex
	serial    int
	expired   bool
	challenge string
	inner     http.Handler
}

func (g *guarded) token(kind string) string { return fmt.Sprintf("%s-token-number-%d", kind, g.serial) }

func (g *guarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	base := "http://" + r.Host
	say := func(status int, object rig.Object) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(object)
	}
	switch r.URL.Path {
	case "/where":
		say(200, rig.Object{"resource": base + "/mcp", "authorization_servers": []string{base}})
	case "/.well-known/oauth-authorization-server":
		say(200, rig.Object{
			"issuer": base, "authorization_endpoint": base + "/page", "token_endpoint": base + "/token", "registration_endpoint": base + "/new",
			"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
		})
	case "/new":
		say(201, rig.Object{"client_id": "client", "token_endpoint_auth_method": "none"})
	case "/page":
		g.challenge = r.FormValue("code_challenge")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	case "/token":
		if r.FormValue("refresh_token") != g.token("refresh") && oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != g.challenge {
			say(400, rig.Object{"error": "invalid_grant"})
			return
		}
		g.serial, g.expired = g.serial+1, false
		say(200, rig.Object{"access_token": g.token("access"), "refresh_token": g.token("refresh"), "token_type": "Bearer", "expires_in": 3600})
	default:
		if g.expired || r.Header.Get("Authorization") != "Bearer "+g.token("access") {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+base+`/where"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		g.mu.Unlock()
		defer g.mu.Lock()
		g.inner.ServeHTTP(w, r)
	}
}

func TestLoggingInToARemoteServer(t *testing.T) {
	server := &guarded{inner: tracker("search")}
	d := withServer(t, server)
	d.must("before")
	d.has(d.notices(), "taskhost mcp login t")

	login := d.Start("mcp", "login", "t")
	page, err := url.Parse(regexp.MustCompile(`http\S+`).FindString(login.Stderr.Await("state=")))
	if err != nil {
		t.Fatal(err)
	}
	for _, address := range []string{page.Query().Get("redirect_uri") + "?code=x&state=wrong", page.String()} {
		response, err := http.Get(address)
		if err != nil || response.Body.Close() != nil {
			t.Fatal(err)
		}
	}
	if result := login.Wait(); result.Code != 0 {
		t.Fatalf("the login ended as %+v", result)
	}

	search := scripted.Call("mcp__t__search", "")
	for range 3 {
		d.model.Add(scripted.Reply{search})
		d.must("search")
		d.has(d.last().Last().Text, "found")
		server.mu.Lock()
		server.expired = true
		server.mu.Unlock()
	}
	d.model.Add(scripted.Reply{scripted.Bash("echo refresh-token-number-$((1+2))")})
	d.must("leak it")
	d.lacks(d.last().Last().Text, "refresh-token-number-3")

	d.Must("mcp", "logout", "t")
	d.model.Add(scripted.Reply{search})
	d.must("search")
	d.has(d.last().Last().Text, "taskhost mcp login t")
}
