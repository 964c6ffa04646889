package follow

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Conversation says what to talk to: a task, or with none, the task that the first message creates.
type Conversation struct {
	Watching
	New     wire.NewTask
	Options event.Options
	// First is sent at once. If it has only attachments, they wait for the first message instead.
	First wire.SendRequest
	// PickTask starts with the list of tasks.
	PickTask bool
	// Administer joins the host as a client that may revoke permissions.
	Administer func(context.Context) (*client.Client, error)
}

// conversation is the mode in which the person talks to a task.
type conversation struct {
	*display
	administer func(context.Context) (*client.Client, error)

	next     wire.NewTask  // the task that the first message creates
	chosen   event.Options // for that task
	settings []event.Setting
	offered  []event.Command // by the engine
	tasks    map[event.ID]projections.Summary

	editor      *term.Editor
	attachments []event.Block
	menu        menu
	candidates  []string // the paths that the last Tab could not choose between
	escaped     bool     // the last key was an Esc that did nothing
	prompted    bool     // the prompt is showing, on a terminal with no live region

	picker      *term.Picker // takes the editor's place while it is not nil
	picked      func(value string)
	pickingTask bool

	unsent   []projections.Message // entered, and not yet admitted
	mine     map[event.ID]bool     // the messages sent from here
	starting event.ID              // sent to an idle task, and not yet seen to run
}

// Converse follows a task and sends it what the person types, until they leave.
func (v *View) Converse(ctx context.Context, start Conversation) error {
	c := &conversation{
		display: v.display(), administer: start.Administer, next: start.New, editor: term.NewEditor(),
		tasks: map[event.ID]projections.Summary{}, mine: map[event.ID]bool{},
	}
	return c.run(ctx, c, func() { c.begin(start) })
}

func (c *conversation) begin(start Conversation) {
	if c.keyboard == nil {
		c.fail(errors.New("a conversation needs a terminal in the foreground"))
		return
	}
	if start.Task.IsZero() {
		c.loadHistory()
	} else {
		c.watch(start.Watching)
	}
	c.workers.Go(c.watchTasks)
	c.change(wire.ChangeRequest{Title: start.New.Title, Options: start.Options})
	if first := (projections.Message{Type: start.First.Type, Blocks: start.First.Blocks}); first.Typed() == "" {
		c.attachments = first.Blocks
	} else {
		c.editor.Remember(first.Typed())
		c.send(start.First)
	}
	if start.PickTask {
		call(c.display, wire.List, wire.ListRequest{WaitingFirst: true, Limit: listedTasks}, func(list wire.ListResult) {
			c.tasksChanged(wire.Update{Reset: true, Tasks: list.Tasks})
			c.pickTask("")
		})
	}
}

// loadHistory lets Up reach what was sent to the project's other tasks.
func (c *conversation) loadHistory() {
	background(c.display, calling(c.display, wire.Prompts, wire.PromptsRequest{Project: c.project(), Limit: 200}), func(result wire.PromptsResult, _ error) {
		c.editor.RememberOlder(result.Prompts...)
	})
}

func (c *conversation) folder() string  { return cmp.Or(c.state.Folder, c.next.Folder) }
func (c *conversation) project() string { return cmp.Or(c.state.Project(), c.next.Folder) }

func (c *conversation) place() wire.Place {
	return wire.Place{Task: c.state.Task, Folder: c.next.Folder}
}

func (c *conversation) restore(timeline *projections.Timeline) {
	c.display.restore(timeline)
	var typed []string
	for _, row := range timeline.Rows {
		if row.Message != nil {
			typed = append(typed, row.Message.Typed())
		}
	}
	c.editor.Remember(typed...)
	c.loadHistory()
}

func (c *conversation) apply(e event.Event) {
	c.display.apply(e)
	switch e.Data.(type) {
	case *event.RunStarted, *event.MessageWithdrawn:
		c.starting = event.ID{}
	case *event.RunEnded:
		if c.state.WorthRetrying() {
			c.sayf("/retry runs that message again.")
		}
	}
}

func (c *conversation) lost(error) { c.closeDialog() }

func (c *conversation) complain(err error) {
	if c.leaving {
		c.fail(err)
	} else {
		c.transcript.Say(c.screen.Red, err.Error())
	}
}

func (c *conversation) farewell() {
	if draft := c.editor.Take(); strings.TrimSpace(draft) != "" {
		c.sayf("Not sent:\n%s", draft)
	}
	c.display.farewell()
	if c.err == nil && c.state.Run == nil && !c.state.Task.IsZero() {
		c.sayf("Go on with: %s attach %s", c.Program, c.id())
	}
}

func (c *conversation) occupied() bool { return c.picker != nil || c.editor.Text() != "" }

// current returns the message that is running, or else the one that was just sent and is about to run.
func (c *conversation) current() event.ID { return cmp.Or(c.state.Run.ID(), c.starting) }

// interrupt cancels a run that was started here, and otherwise leaves.
func (c *conversation) interrupt() {
	if message := c.current(); c.mine[message] {
		c.cancelOrLeave(message, nil)
	} else {
		c.leaving = true
	}
}
