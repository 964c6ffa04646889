package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/sandbox/proc"
	"taskhost/projections"
)

// Tool is a server's tool, described so that every provider accepts it.
type Tool struct {
	Name        string // mcp__SERVER__TOOL
	Title       string
	Description string
	Schema      json.RawMessage
	// ReadOnly is the server's own claim that the tool changes nothing.
	ReadOnly bool

	server *server
	remote string
}

// Result is what a tool returned.
type Result struct {
	Text   string
	Images []event.Block
	Failed bool
}

func (s *server) describe(tool *sdk.Tool) *Tool {
	schema, ok := tool.InputSchema.(map[string]any)
	if !ok {
		schema = map[string]any{}
	}
	properties, ok := schema["properties"].(map[string]any)
	if !ok {
		properties = map[string]any{}
	}
	for _, name := range s.spec.Hidden {
		delete(properties, name)
	}
	// Providers refuse a whole request over one schema that is not a plain object
	// at its top. The server still checks the arguments against the original.
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		delete(schema, keyword)
	}
	schema["type"], schema["properties"] = "object", properties
	encoded, _ := json.Marshal(schema) // it was decoded from JSON
	return &Tool{
		Name: toolName(s.name, tool.Name), Title: s.name + ": " + tool.Name, Description: tool.Description, Schema: encoded,
		ReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
		server:   s, remote: tool.Name,
	}
}

// toolName returns a legal name. One that had to be altered ends in a hash, so
// that two tools never share a name, and with it a permission.
func toolName(server, tool string) string {
	exact := "mcp__" + server + "__" + tool
	name := strings.Map(func(r rune) rune {
		if projections.IsNameRune(r) {
			return r
		}
		return '_'
	}, exact)
	if name == exact && len(name) <= projections.MaxToolName && !strings.Contains(server+"_", "__") {
		return name
	}
	suffix := "_" + event.Hash([]byte(server + "\x00" + tool))[:8]
	return name[:min(len(name), projections.MaxToolName-len(suffix))] + suffix
}

// Call runs the tool once.
func (t *Tool) Call(ctx context.Context, arguments map[string]json.RawMessage) (Result, error) {
	s := t.server
	if err := context.Cause(s.ctx); err != nil {
		// The connection of a stopped server stays open for a moment, and would still take the call.
		return Result{}, fmt.Errorf("MCP server %q: %w", s.name, err)
	}
	for _, name := range s.spec.Hidden {
		if _, given := arguments[name]; given {
			return Result{}, fmt.Errorf("the argument %s is not allowed", name)
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, fmt.Errorf("no answer in %s", callTimeout))
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	returned := make(chan struct{})
	defer close(returned)
	// A write to a server that has stopped reading ignores ctx. Ending the server frees it.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(proc.Grace):
			s.stop(fmt.Errorf("it stopped reading during a call of %s", t.remote))
		}
	})()
	reply, err := s.session.CallTool(ctx, &sdk.CallToolParams{Name: t.remote, Arguments: arguments})
	if err == nil {
		return flatten(reply), nil
	}
	err = cmp.Or(context.Cause(s.ctx), context.Cause(ctx), err)
	return Result{}, fmt.Errorf("MCP server %q: %w", s.name, s.withoutURL(err))
}

func flatten(reply *sdk.CallToolResult) Result {
	result := Result{Failed: reply.IsError}
	var lines []string
	binary := func(mime string, data []byte) {
		if strings.HasPrefix(mime, "image/") {
			result.Images = append(result.Images, event.Block{Type: event.BlockImage, MIME: mime, Payload: event.NewPayload(data)})
		} else {
			lines = append(lines, fmt.Sprintf("[%d bytes of %s, which cannot be shown.]", len(data), mime))
		}
	}
	for _, content := range reply.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			lines = append(lines, c.Text)
		case *sdk.ImageContent:
			binary(c.MIMEType, c.Data)
		case *sdk.AudioContent:
			binary(c.MIMEType, c.Data)
		case *sdk.ResourceLink:
			lines = append(lines, fmt.Sprintf("[%s](%s)", c.Name, c.URI))
		case *sdk.EmbeddedResource:
			if c.Resource != nil && c.Resource.Blob != nil {
				binary(c.Resource.MIMEType, c.Resource.Blob)
			} else if c.Resource != nil {
				lines = append(lines, c.Resource.URI+":\n"+c.Resource.Text)
			}
		}
	}
	// Text should repeat the structured result, but some servers put only a summary there.
	if reply.StructuredContent != nil && !slices.ContainsFunc(lines, func(line string) bool { return json.Valid([]byte(line)) }) {
		structured, _ := json.Marshal(reply.StructuredContent) // it was decoded from JSON
		if text := strings.Join(lines, ""); len(structured) > 2*len(text) {
			lines = append(lines, string(structured))
		}
	}
	result.Text = strings.Join(lines, "\n")
	return result
}
