package mcp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/projections"
)

// NamePrefix begins the name of every tool and prompt of a server.
const NamePrefix = "mcp__"

// Tool is a server's tool, described so that every provider accepts it.
type Tool struct {
	Name        string // mcp__SERVER__TOOL
	Title       string
	Description string
	Schema      json.RawMessage
	// PlainSchema has only the keywords that every provider knows.
	PlainSchema json.RawMessage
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
	schema := objectSchema(tool.InputSchema, s.spec.Hidden)
	encoded, _ := json.Marshal(schema) // Both were decoded from JSON.
	plain, _ := json.Marshal(plainSchema(schema, schema, 0))
	return &Tool{
		Name: toolName(s.name, tool.Name), Title: s.name + ": " + tool.Name, Description: tool.Description,
		Schema: encoded, PlainSchema: plain,
		ReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
		server:   s, remote: tool.Name,
	}
}

// toolName returns a legal name. One that had to be altered ends in a hash, so
// that two tools never share a name, and with it a permission.
func toolName(server, tool string) string {
	exact := NamePrefix + server + "__" + tool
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
	for _, name := range t.server.spec.Hidden {
		if _, given := arguments[name]; given {
			return Result{}, fmt.Errorf("the argument %s is not allowed", name)
		}
	}
	var result Result
	err := t.server.request(ctx, func(ctx context.Context, session *sdk.ClientSession) error {
		reply, err := session.CallTool(ctx, &sdk.CallToolParams{Name: t.remote, Arguments: arguments})
		if err == nil {
			result = flatten(reply)
		}
		return err
	})
	return result, err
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
