package follow

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/wire"
	"taskhost/projections"
)

// command is a slash command. One with no run is sent to the engine, as is any that is unknown.
type command struct {
	event.Command
	run func(c *conversation, argument string)
}

func commands() []command {
	define := func(name, hint, description string, run func(*conversation, string)) command {
		return command{event.Command{Name: name, Hint: hint, Description: description}, run}
	}
	option := func(name, hint, description string) command {
		return define(name, hint, description, func(c *conversation, value string) { c.choose(settingOf(name), value) })
	}
	return []command{
		define("help", "", "list commands and keys", (*conversation).help),
		option("model", "[MODEL]", "choose the model"),
		option("mode", "[MODE]", "choose what may be done without asking"),
		option("agent", "[NAME]", "choose the agent"),
		option("reasoning", "[LEVEL]", "choose how hard the model thinks"),
		define("attach", "[FILE]", "add an image or a file to the next message; alone, remove them", (*conversation).attach),
		define("steer", "TEXT", "say something to the run under way", func(c *conversation, text string) {
			c.send(event.MessageSteer, text, "/steer "+text)
		}),
		define("cancel", "", "stop the run under way", (*conversation).cancelRun),
		define("retry", "", "run the last message again, if it did not complete", onTask((*conversation).retry)),
		define("continue", "", "let the held messages run", onTask(func(c *conversation, _ string) {
			call(c.display, wire.ContinueQueue, fixed(wire.TaskRequest{Task: c.state.Task}), nil)
		})),
		define("drop", "", "take the last queued message back into the editor", (*conversation).drop),
		define("compact", "[KEEP]", "summarize the context to make room", nil),
		define("title", "TITLE", "rename the task", func(c *conversation, title string) { c.change(wire.ChangeRequest{Title: title}) }),
		define("status", "", "show the task's id, folder, options and usage", onTask(func(c *conversation, _ string) {
			var lines []string
			for _, row := range term.About(&c.state) {
				lines = append(lines, fmt.Sprintf("%-9s %s", row[0].Text, row[1].Text))
			}
			c.sayf("%s", strings.Join(lines, "\n"))
		})),
		define("new", "", "leave this task and start another", onTask((*conversation).startAnew)),
		define("quit", "", "leave; work under way goes on", func(c *conversation, _ string) { c.leaving = true }),
		define("exit", "", "the same", func(c *conversation, _ string) { c.leaving = true }),
	}
}

// settingOf returns the id of the setting that a command sets, or "none".
func settingOf(command string) string {
	return cmp.Or(map[string]string{
		"model": wire.SettingModel, "mode": wire.SettingMode, "agent": wire.SettingEngine, "reasoning": wire.SettingReasoning,
	}[command], "none")
}

// onTask makes a command wait for the requests before it, one of which may create the task.
func onTask(run func(*conversation, string)) func(*conversation, string) {
	return func(c *conversation, argument string) {
		c.inTurn(func() {
			if c.state.Task.IsZero() {
				c.complain(errors.New("there is no task until you send a message"))
			} else {
				run(c, argument)
			}
		})
	}
}

const keyHelp = `enter sends, or queues during a run · ctrl+s steers the run · esc cancels it
alt+enter, ctrl+j or \ and enter start a new line
tab completes · shift+tab changes the mode
↑ and ↓ go through this task's messages · ctrl+r finds one with what is typed
ctrl+c clears the line, cancels a run started here, or leaves · ctrl+d leaves
!command runs a command in your shell`

func (c *conversation) help(string) {
	c.sayf("%s", keyHelp)
	c.screen.Print("")
	c.screen.Print(c.describe(c.commandsLike("/"))...)
}

// commandsLike returns the commands, ours and the engine's, that text is the start of.
func (c *conversation) commandsLike(text string) []event.Command {
	var all []event.Command
	for _, entry := range commands() {
		all = append(all, entry.Command)
	}
	for _, entry := range c.state.Commands {
		if !slices.ContainsFunc(all, func(own event.Command) bool { return own.Name == entry.Name }) {
			all = append(all, entry)
		}
	}
	return slices.DeleteFunc(all, func(entry event.Command) bool { return text == "" || !strings.HasPrefix("/"+entry.Name, text) })
}

func (c *conversation) describe(list []event.Command) []string {
	lines := make([]string, len(list))
	for i, entry := range list {
		usage := fmt.Sprintf("%-19s", term.Line("/"+entry.Name+" "+entry.Hint))
		lines[i] = "  " + c.screen.Cyan(usage) + " " + c.screen.Dim(term.Line(entry.Description))
	}
	return lines
}

// choose sets an option, letting the person pick the value if none is given.
func (c *conversation) choose(id, value string) {
	set := func(value string) {
		var options event.Options
		*fieldsOf(&options)[id] = value
		c.change(wire.ChangeRequest{Options: options})
	}
	if id == wire.SettingMode && value != "" && !slices.Contains(event.Modes, event.Mode(value)) {
		c.complain(fmt.Errorf("the mode is one of %q", event.Modes))
		return
	}
	if value != "" {
		set(value)
		return
	}
	c.loadSettings(id == wire.SettingModel, func(problem string) {
		s := c.setting(id)
		var options []term.Option
		for _, value := range s.Values {
			options = append(options, term.Option{Value: value.Value, Title: term.Join(value.Value, value.Description)})
		}
		if len(options) == 0 {
			c.complain(errors.New(cmp.Or(problem, "there is nothing to choose from")))
			return
		}
		field := map[string]any{"oneOf": options, "default": s.Current}
		schema, _ := json.Marshal(map[string]any{"properties": map[string]any{"": field}, "required": []string{""}})
		c.closeDialog()
		c.openDialog(projections.Question{QuestionAsked: event.QuestionAsked{Text: s.Name, Schema: schema}})
		c.lastTyped, c.picked = time.Time{}, func(answer *event.Answer) {
			var values map[string]string
			if json.Unmarshal(answer.Values, &values) == nil {
				set(values[""])
			}
		}
	})
}

func (c *conversation) attach(path string) {
	if path == "" {
		c.attachments = nil
		return
	}
	if _, err := os.Stat(c.path(path)); err != nil {
		// A file dropped on a terminal arrives quoted for a shell.
		path = strings.ReplaceAll(strings.Trim(path, `'"`), `\ `, " ")
	}
	block, err := Attachment(c.path(path))
	if err != nil {
		c.complain(err)
		return
	}
	c.attachments = append(c.attachments, block)
}

// path locates a typed path, which is relative to the task's folder.
func (c *conversation) path(typed string) string {
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(typed) {
		return typed
	}
	return filepath.Join(c.folder(), typed)
}

func (c *conversation) cancelRun(string) {
	if message := c.current(); !message.IsZero() {
		c.cancel(message, nil)
	}
}

func (c *conversation) retry(string) {
	req := wire.RetryRequest{Receipt: event.NewID(), Task: c.state.Task}
	c.mine[req.Receipt] = true
	admit(c.display, wire.Retry, req, c.complain)
}

func (c *conversation) drop(string) {
	if len(c.state.Queue) == 0 {
		c.sayf("The queue is empty.")
		return
	}
	task, m := c.state.Task, c.state.Queue[len(c.state.Queue)-1]
	call(c.display, wire.Cancel, fixed(wire.CancelRequest{Task: task, Message: m.ID, IfQueued: true}), func(result wire.CancelResult) {
		if result.Effect != wire.CancelWithdrawn {
			c.sayf("That message has already started.")
			return
		}
		c.editor.Restore(m.Typed())
		for _, block := range m.Blocks {
			c.reattach(task, block)
		}
	})
}

// reattach adds a block of an earlier message to the next one, unless it is the text.
func (c *conversation) reattach(task event.ID, block event.Block) {
	if block.Payload != nil {
		call(c.display, wire.GetPayload, fixed(wire.PayloadRequest{Task: task, Hash: block.Payload.Hash}), func(payload event.Payload) {
			block.Payload = &payload
			c.attachments = append(c.attachments, block)
		})
	} else if block.Type != event.BlockText {
		c.attachments = append(c.attachments, block)
	}
}

func (c *conversation) startAnew(string) {
	c.transcript.Close()
	c.sayf("Left task %s. Go back with: taskhost attach %[1]s", c.id())
	c.unsubscribe()
	c.chosen, c.next.Folder = c.state.Options, c.state.Project()
	c.starting = event.ID{}
	c.state, c.updates, c.live = projections.State{}, nil, false
	c.transcript.Forget()
}
