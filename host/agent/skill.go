package agent

import (
	"context"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/host/agent/guide"
	"taskhost/host/tools"
	"taskhost/projections"
)

type skillArgs struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
}

// commandsOf lists the slash commands: /compact, and one for each skill.
func commandsOf(g *guide.Guide) []event.Command {
	commands := []event.Command{{Name: "compact", Description: "Replace the conversation so far by a summary", Hint: "what to keep"}}
	for _, skill := range g.Skills {
		if skill.Name != commands[0].Name {
			commands = append(commands, event.Command{Name: skill.Name, Description: skill.Description})
		}
	}
	return commands
}

func (w *worker) skillTool() *tools.Tool {
	return tools.Define(prompts, "skill", true, func(args skillArgs) (tools.Action, error) {
		skill := w.guide.Skill(args.Name)
		if skill == nil {
			return tools.Action{}, fmt.Errorf("there is no skill named %q", args.Name)
		}
		return tools.Action{
			ToolDetail: event.ToolDetail{Title: "Load the skill " + skill.Name, Category: "read"},
			Run: func(context.Context, string) (tools.Result, error) {
				text, err := skill.Load(args.File)
				if err == nil && args.File == "" {
					text = "The skill's folder is " + skill.Folder + ".\n\n" + text
				}
				return tools.Result{Output: text}, err
			},
		}, nil
	})
}

// loadNamedSkill loads the skill that a message of the form "/name ..." asks for.
func (r *run) loadNamedSkill(ctx context.Context, m projections.Message) error {
	name, _ := m.Command()
	if r.guide.Skill(name) == nil {
		return nil
	}
	return r.callForModel(ctx, r.skillTool(), skillArgs{Name: name})
}
