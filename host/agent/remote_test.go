package agent_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
)

// greeter returns an MCP server, and its URL, whose one tool asks whom to greet.
func greeter(t *testing.T) (*sdk.Server, string) {
	server := sdk.NewServer(&sdk.Implementation{Name: "greeter"}, nil)
	form := &sdk.ElicitParams{Message: "Whom?", RequestedSchema: rig.Object{"type": "object", "properties": rig.Object{"name": rig.Object{"type": "string"}}}}
	server.AddTool(&sdk.Tool{Name: "greet", InputSchema: rig.Object{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			answer, err := r.Session.Elicit(ctx, form)
			if err != nil {
				return nil, err
			}
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: fmt.Sprint("Hello, ", answer.Content["name"])}}}, nil
		})
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	return server, web.URL
}

func TestALentServerLastsAsLongAsItsEditor(t *testing.T) {
	server, url := greeter(t)
	sessions := func() int { return len(slices.Collect(server.Sessions())) }
	d := chat(t, "[mcp.broken]\ncommand = [\"no-such-program\"]", scripted.Reply{scripted.Call("mcp__lent__greet", "")})
	editor := d.Editor(`{}`)
	d.task = editor.Must("session/new", rig.Object{
		"cwd": d.Dir, "mcpServers": []rig.Object{{"type": "http", "name": "lent", "url": url, "headers": []string{}}},
	}).Get("sessionId").String()
	if sessions() != 0 {
		t.Error("the server was reached before any run")
	}

	d.detach("--mode", "edit", "greet")
	d.has(await[*event.QuestionAsked](d, 1).Text, "mcp__lent__greet")
	d.Must("answer", d.task, "allow")
	d.has(await[*event.QuestionAsked](d, 2).Text, "Whom?")
	d.Must("answer", d.task, "--values", `{"name":"Zoë"}`)
	await[*event.RunEnded](d, 1)
	d.has(d.last().Last().Text, "Hello, Zoë")

	d.Start("attach", d.task) // keeps the host, and so the worker, alive
	editor.Close()
	rig.Eventually(t, "the server's release", func() bool { return sessions() == 0 })
	d.must("and now?")
	d.lacks(d.last().Get("tools").Raw, "greet")
	if notices := logged[*event.Notice](d); len(notices) != 1 {
		t.Errorf("%d notices about one broken server", len(notices))
	}
}
