package mcp

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/eventlog/event"
)

// Prompt is a server's prompt, which a person invokes as the slash command /mcp__SERVER__PROMPT.
type Prompt struct {
	event.Command

	server *server
	remote *sdk.Prompt
}

// Prompts returns those of the servers that are ready, as of the last call of [Pool.Tools].
func (p *Pool) Prompts() (all []*Prompt) {
	for _, s := range p.live() {
		all = append(all, s.prompts...)
	}
	return all
}

// fetchPrompts asks the server for its prompts. A server that fails to list them keeps its tools.
func (s *server) fetchPrompts(ctx context.Context) {
	if has := s.session.InitializeResult().Capabilities; has == nil || has.Prompts == nil || s.spec.Only != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	s.prompts = nil
	for remote, err := range s.session.Prompts(ctx, nil) {
		if err != nil || len(s.prompts) == maxTools {
			return
		}
		var hints []string
		for _, argument := range remote.Arguments {
			if argument.Required {
				hints = append(hints, argument.Name)
			} else {
				hints = append(hints, "["+argument.Name+"]")
			}
		}
		command := event.Command{Name: toolName(s.name, remote.Name), Description: remote.Description, Hint: strings.Join(hints, " ")}
		s.prompts = append(s.prompts, &Prompt{Command: command, server: s, remote: remote})
	}
}

// Get returns the prompt's text. The words fill its arguments in order, and the last argument takes all that remain.
func (p *Prompt) Get(ctx context.Context, words []string) (string, error) {
	values := map[string]string{}
	for i, argument := range p.remote.Arguments {
		switch {
		case i >= len(words) && argument.Required:
			return "", fmt.Errorf("it needs the arguments %s", p.Hint)
		case i >= len(words):
		case i == len(p.remote.Arguments)-1:
			values[argument.Name] = strings.Join(words[i:], " ")
		default:
			values[argument.Name] = words[i]
		}
	}
	var paragraphs []string
	err := p.server.request(ctx, func(ctx context.Context, session *sdk.ClientSession) error {
		reply, err := session.GetPrompt(ctx, &sdk.GetPromptParams{Name: p.remote.Name, Arguments: values})
		if err != nil {
			return err
		}
		for _, message := range reply.Messages {
			content := flatten(&sdk.CallToolResult{Content: []sdk.Content{message.Content}})
			if len(content.Images) > 0 {
				content.Text = "[An image, which cannot be shown.]"
			}
			if message.Role == "assistant" {
				content.Text = "Assistant: " + content.Text
			}
			paragraphs = append(paragraphs, content.Text)
		}
		return nil
	})
	return strings.Join(paragraphs, "\n\n"), err
}
