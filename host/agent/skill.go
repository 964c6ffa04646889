package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/agent/guide"
	"taskhost/host/agent/mcp"
	"taskhost/host/config"
	"taskhost/host/tools"
	"taskhost/projections"
)

type skillArgs struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
}

// Commands implements [engine.Commander]. The host refuses a slash command that is neither here nor in the task's log.
func (*Engine) Commands(caller config.Caller, folder string) []event.Command {
	return commandsOf(guide.Read(placesOf(caller, folder)), nil)
}

func placesOf(caller config.Caller, folder string) guide.Places {
	return guide.Places{Folder: folder, Profile: caller.ConfigDir, Home: caller.Env.Home()}
}

// commandsOf lists the slash commands: /compact, the skills and commands of a guide, and the prompts of MCP servers.
func commandsOf(g *guide.Guide, serverPrompts []*mcp.Prompt) []event.Command {
	commands := []event.Command{{Name: projections.CompactCommand, Description: "Replace the conversation so far by a summary", Hint: "what to keep"}}
	for _, skill := range g.Skills {
		if skill.ForPerson && skill.Name != projections.CompactCommand {
			commands = append(commands, event.Command{Name: skill.Name, Description: skill.Description, Hint: skill.Hint})
		}
	}
	for _, prompt := range serverPrompts {
		commands = append(commands, prompt.Command)
	}
	return commands
}

// skillTool is how the model loads a skill. It may read the files of any skill, since one that the person invoked may refer to them.
func (w *worker) skillTool() *tools.Tool {
	return tools.Define(prompts, "skill", true, func(args skillArgs) (tools.Action, error) {
		skill := w.guide.Skill(args.Name)
		if skill == nil {
			return tools.Action{}, fmt.Errorf("there is no skill named %q", args.Name)
		}
		if !skill.ForModel && (args.File == "" || !w.context.Noted(invokedTopic+skill.Name)) {
			return tools.Action{}, fmt.Errorf("only the user can invoke %q, by typing /%[1]s", skill.Name)
		}
		return tools.Action{
			ToolDetail: event.ToolDetail{Title: "Load the skill " + skill.Name, Category: "read"},
			Run: func(context.Context, string) (result tools.Result, err error) {
				if args.File != "" {
					result.Output, err = skill.LoadFile(args.File)
				} else {
					result.Output, err = loadSkill(skill, "")
				}
				return result, err
			},
		}, nil
	})
}

func loadSkill(skill *guide.Skill, arguments string) (string, error) {
	text, err := skill.Load(arguments)
	if strings.Contains(text, "!`") {
		text += "\n\nEach !`command` above stands for that command's output. None has been run, so run them first."
	}
	return "Its files are in " + skill.Folder() + ".\n\n" + text, err
}

const invokedTopic = "invoked "

// expandCommand gives the model the text behind a message of the form "/name arguments".
func (r *run) expandCommand(ctx context.Context, m projections.Message) error {
	name, arguments := m.Command()
	var text string
	var err error
	switch skill := r.guide.Skill(name); {
	case skill != nil && skill.ForPerson:
		text, err = loadSkill(skill, arguments)
	case strings.HasPrefix(name, mcp.NamePrefix):
		text, err = r.serverPrompt(ctx, name, arguments)
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("/%s: %w", name, err)
	}
	return r.tell(invokedTopic+name, fmt.Sprintf("The user has invoked /%s, which stands for what follows. %s", name, text))
}

func (r *run) serverPrompt(ctx context.Context, name, arguments string) (string, error) {
	if err := r.updateTools(ctx); err != nil {
		return "", err
	}
	offered := r.pool.Prompts()
	i := slices.IndexFunc(offered, func(p *mcp.Prompt) bool { return p.Name == name })
	if i < 0 {
		return "", fmt.Errorf("none of the %d prompts of this task's MCP servers has that name", len(offered))
	}
	text, err := offered[i].Get(ctx, guide.SplitArguments(arguments))
	return "\n\n" + projections.Clip(text, guide.MaxFileBytes), err
}

// tellOfSubfolders gives the model the instructions of the subfolders that its calls have touched, once each.
func (r *run) tellOfSubfolders(calls []*event.ToolCalled) error {
	for _, call := range calls {
		for _, location := range call.Locations {
			found, problems := r.guide.Toward(location.Path)
			if err := r.warnOnce(problems); err != nil {
				return err
			}
			for _, file := range found {
				if topic := "instructions " + file.Path; !r.context.Noted(topic) {
					if err := r.tell(topic, "These instructions apply where you are now working. Follow them there.\n"+quoteFile(file)); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// warnOnce gives those of the warnings that this run has not given yet.
func (r *run) warnOnce(texts []string) error {
	fresh := slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(r.warned, text) })
	r.warned = append(r.warned, fresh...)
	return r.warn(fresh...)
}

func quoteFile(file guide.Instruction) string {
	return fmt.Sprintf("\n<file path=%q>\n%s\n</file>\n", file.Path, file.Text)
}
