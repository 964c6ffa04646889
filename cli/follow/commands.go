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
	run func(v *View, argument string)
}

func commands() []command {
	define := func(name, hint, description string, run func(*View, string)) command {
		return command{event.Command{Name: name, Hint: hint, Description: description}, run}
	}
	option := func(name, hint, description string) command {
		return define(name, hint, description, func(v *View, value string) { v.choose(settingOf(name), value) })
	}
	return []command{
		define("help", "", "list commands and keys", (*View).help),
		option("model", "[MODEL]", "choose the model"),
		option("mode", "[MODE]", "choose what may be done without asking"),
		option("agent", "[NAME]", "choose the agent"),
		option("reasoning", "[LEVEL]", "choose how hard the model thinks"),
		define("attach", "[FILE]", "add an image or a file to the next message; alone, remove them", (*View).attach),
		define("steer", "TEXT", "say something to the run under way", func(v *View, text string) {
			v.send(event.MessageSteer, text, "/steer "+text)
		}),
		define("cancel", "", "stop the run under way", (*View).cancelRun),
		define("retry", "", "run the last message again, if it did not complete", onTask((*View).retry)),
		define("continue", "", "let the held messages run", onTask(func(v *View, _ string) {
			call(v, wire.ContinueQueue, wire.TaskRequest{Task: v.state.Task}, nil)
		})),
		define("drop", "", "take the last queued message back into the editor", (*View).drop),
		define("compact", "[KEEP]", "summarize the context to make room", nil),
		define("title", "TITLE", "rename the task", func(v *View, title string) { v.change(wire.ChangeRequest{Title: title}) }),
		define("status", "", "show the task's id, folder, options and usage", onTask(func(v *View, _ string) {
			var lines []string
			for _, row := range term.About(&v.state) {
				lines = append(lines, fmt.Sprintf("%-9s %s", row[0].Text, row[1].Text))
			}
			v.sayf("%s", strings.Join(lines, "\n"))
		})),
		define("new", "", "leave this task and start another", onTask((*View).startAnew)),
		define("quit", "", "leave; work under way goes on", func(v *View, _ string) { v.leaving = true }),
		define("exit", "", "the same", func(v *View, _ string) { v.leaving = true }),
	}
}

// settingOf returns the id of the setting that a command sets, or "none".
func settingOf(command string) string {
	return cmp.Or(map[string]string{
		"model": wire.SettingModel, "mode": wire.SettingMode, "agent": wire.SettingEngine, "reasoning": wire.SettingReasoning,
	}[command], "none")
}

// onTask makes a command wait for the requests before it, one of which may create the task.
func onTask(run func(*View, string)) func(*View, string) {
	return func(v *View, argument string) {
		v.after(func() error { return nil }, func() {
			if v.state.Task.IsZero() {
				v.complain(errors.New("there is no task until you send a message"))
			} else {
				run(v, argument)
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

func (v *View) help(string) {
	v.sayf("%s", keyHelp)
	v.screen.Print("")
	v.screen.Print(v.describe(v.commandsLike("/"))...)
}

// commandsLike returns the commands, ours and the engine's, that text is the start of.
func (v *View) commandsLike(text string) []event.Command {
	var all []event.Command
	for _, c := range commands() {
		all = append(all, c.Command)
	}
	for _, c := range v.state.Commands {
		if !slices.ContainsFunc(all, func(own event.Command) bool { return own.Name == c.Name }) {
			all = append(all, c)
		}
	}
	return slices.DeleteFunc(all, func(c event.Command) bool { return text == "" || !strings.HasPrefix("/"+c.Name, text) })
}

func (v *View) describe(list []event.Command) []string {
	lines := make([]string, len(list))
	for i, c := range list {
		usage := fmt.Sprintf("%-19s", term.Line("/"+c.Name+" "+c.Hint))
		lines[i] = "  " + v.screen.Cyan(usage) + " " + v.screen.Dim(term.Line(c.Description))
	}
	return lines
}

// choose sets an option, letting the person pick the value if none is given.
func (v *View) choose(id, value string) {
	set := func(value string) {
		var options event.Options
		*fieldsOf(&options)[id] = value
		v.change(wire.ChangeRequest{Options: options})
	}
	if id == wire.SettingMode && value != "" && !slices.Contains(event.Modes, event.Mode(value)) {
		v.complain(fmt.Errorf("the mode is one of %q", event.Modes))
		return
	}
	if value != "" {
		set(value)
		return
	}
	v.loadSettings(id == wire.SettingModel, func(problem string) {
		s := v.setting(id)
		var options []term.Option
		for _, value := range s.Values {
			options = append(options, term.Option{Value: value.Value, Title: term.Join(value.Value, value.Description)})
		}
		if len(options) == 0 {
			v.complain(errors.New(cmp.Or(problem, "there is nothing to choose from")))
			return
		}
		field := map[string]any{"oneOf": options, "default": s.Current}
		schema, _ := json.Marshal(map[string]any{"properties": map[string]any{"": field}, "required": []string{""}})
		v.closeDialog()
		v.openDialog(projections.Question{QuestionAsked: event.QuestionAsked{Text: s.Name, Schema: schema}})
		v.lastTyped, v.picked = time.Time{}, func(answer *event.Answer) {
			var values map[string]string
			if json.Unmarshal(answer.Values, &values) == nil {
				set(values[""])
			}
		}
	})
}

func (v *View) attach(path string) {
	if path == "" {
		v.talk.attachments = nil
		return
	}
	if _, err := os.Stat(v.path(path)); err != nil {
		// A file dropped on a terminal arrives quoted for a shell.
		path = strings.ReplaceAll(strings.Trim(path, `'"`), `\ `, " ")
	}
	block, err := Attachment(v.path(path))
	if err != nil {
		v.complain(err)
		return
	}
	v.talk.attachments = append(v.talk.attachments, block)
}

// path locates a typed path, which is relative to the task's folder.
func (v *View) path(typed string) string {
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(typed) {
		return typed
	}
	return filepath.Join(v.folder(), typed)
}

func (v *View) cancelRun(string) {
	if message := v.current(); !message.IsZero() {
		v.cancel(message)
	}
}

func (v *View) retry(string) {
	req := wire.RetryRequest{Receipt: event.NewID(), Task: v.state.Task}
	v.mine[req.Receipt] = true
	admit(v, wire.Retry, req, v.complain)
}

func (v *View) drop(string) {
	if len(v.state.Queue) == 0 {
		v.sayf("The queue is empty.")
		return
	}
	task, m := v.state.Task, v.state.Queue[len(v.state.Queue)-1]
	call(v, wire.Cancel, wire.CancelRequest{Task: task, Message: m.ID, IfQueued: true}, func(result wire.CancelResult) {
		if result.Effect != wire.CancelWithdrawn {
			v.sayf("That message has already started.")
			return
		}
		v.talk.editor.Restore(term.Typed(&m))
		for _, block := range m.Blocks {
			v.reattach(task, block)
		}
	})
}

// reattach adds a block of an earlier message to the next one, unless it is the text.
func (v *View) reattach(task event.ID, block event.Block) {
	if block.Payload != nil {
		call(v, wire.GetPayload, wire.PayloadRequest{Task: task, Hash: block.Payload.Hash}, func(payload event.Payload) {
			block.Payload = &payload
			v.talk.attachments = append(v.talk.attachments, block)
		})
	} else if block.Type != event.BlockText {
		v.talk.attachments = append(v.talk.attachments, block)
	}
}

func (v *View) startAnew(string) {
	v.transcript.Close()
	v.sayf("Left task %s. Go back with: taskhost attach %[1]s", v.id())
	v.unsubscribe()
	v.talk.chosen, v.talk.next.Folder = v.state.Options, v.state.Project()
	v.talk.starting = event.ID{}
	v.state, v.updates, v.live = projections.State{}, nil, false
	v.transcript.Forget()
}
