package follow

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// command is a slash command. One with no run is sent to the host, as is any that is not in the table.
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
	quit := func(c *conversation, _ string) { c.leaving = true }
	return []command{
		define("help", "", "list commands and keys", (*conversation).help),
		define("diff", "[PATH]", "show what the task changed", onTask((*conversation).diff)),
		define("undo", "[PATH]", "undo a file, the last run or everything", onTask((*conversation).undo)),
		define("redo", "", "take the last undo back", onTask((*conversation).redo)),
		define("rewind", "[undo]", "go back to before a message, and edit it", onTask((*conversation).rewind)),
		define("land", "[BRANCH]", "merge the task's worktree into the checkout", onTask((*conversation).land)),
		define("tasks", "", "switch to another task", (*conversation).pickTask),
		define("new", "", "leave this task and start another", onTask((*conversation).startAnew)),
		define("fork", "", "go on in a copy of this task", onTask((*conversation).fork)),
		define("search", "WORDS", "find words in any task", (*conversation).search),
		option("model", "[MODEL]", "choose the model"),
		option("mode", "[MODE]", "choose what may be done without asking"),
		define("unattended", "", "turn working alone, without questions, on or off", (*conversation).switchUnattended),
		option("agent", "[NAME]", "choose the agent"),
		option("reasoning", "[LEVEL]", "choose how hard the model thinks"),
		define("permissions", "", "list and revoke this project's standing permissions", (*conversation).permissions),
		define("attach", "[FILE]", "attach a file to the next message; alone, remove them", (*conversation).attach),
		define("steer", "TEXT", "say something to the run under way", func(c *conversation, text string) {
			prompt := projections.Message{Type: event.MessagePrompt, Blocks: event.Text(text)}
			c.enter(prompt.Typed(), projections.Mentions(text), true)
		}),
		define("cancel", "", "stop the run under way", (*conversation).cancelRun),
		define("retry", "", "run the last message again, if it did not complete", onTask((*conversation).retry)),
		define("continue", "", "let the held messages run", onTask(func(c *conversation, _ string) {
			call(c.display, wire.ContinueQueue, wire.TaskRequest{Task: c.state.Task}, nil)
		})),
		define("drop", "", "take the last queued message back into the editor", (*conversation).drop),
		define(projections.CompactCommand, "[KEEP]", "summarize the context to make room", nil),
		define("title", "TITLE", "rename the task", func(c *conversation, title string) { c.change(wire.ChangeRequest{Title: title}) }),
		define("status", "", "show the task's id, folder, options and usage", onTask((*conversation).about)),
		define("quit", "", "leave; work under way goes on", quit),
		define("exit", "", "the same", quit),
	}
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
alt+enter, ctrl+j or \ and enter start a new line · ctrl+g opens your editor
@ attaches a file · ctrl+v pastes an image · !command runs in your shell
↑ and ↓ go through this project's messages · ctrl+r finds one
esc esc edits the last message · ctrl+o shows all of a step's output
tab completes · shift+tab changes the mode · ctrl+t switches task
ctrl+c clears the line, cancels a run started here, or leaves · ctrl+d leaves`

func (c *conversation) help(string) {
	c.sayf("%s", keyHelp)
	c.screen.Print("")
	for _, item := range c.commandItems("") {
		usage := fmt.Sprintf("%-19s", item.Cells[0].Text)
		c.screen.Print("  " + c.screen.Cyan(usage) + " " + c.screen.Dim(term.Line(item.Cells[1].Text)))
	}
}

func (c *conversation) about(string) {
	var lines []string
	for _, row := range term.About(&c.state) {
		lines = append(lines, fmt.Sprintf("%-9s %s", row[0].Text, row[1].Text))
	}
	c.sayf("%s", strings.Join(lines, "\n"))
}

func (c *conversation) attach(typed string) {
	paths := droppedPaths(typed)
	if typed == "" {
		c.attachments = nil
	} else if len(paths) == 0 {
		paths = []string{c.path(strings.Trim(typed, `@"'`))}
	}
	for _, path := range paths {
		if block, err := Attachment(path); err != nil {
			c.complain(err)
		} else {
			c.attachments = append(c.attachments, block)
		}
	}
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
	admit(c.display, wire.Retry, req, nil)
}

func (c *conversation) drop(string) {
	if len(c.state.Queue) == 0 {
		c.sayf("The queue is empty.")
		return
	}
	task, m := c.state.Task, c.state.Queue[len(c.state.Queue)-1]
	call(c.display, wire.Cancel, wire.CancelRequest{Task: task, Message: m.ID, IfQueued: true}, func(result wire.CancelResult) {
		if result.Effect == wire.CancelWithdrawn {
			c.takeBack(task, m)
		} else {
			c.sayf("That message has already started.")
		}
	})
}
