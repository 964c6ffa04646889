package follow

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Conversation says what to talk to: a task, or with none, the task that the first message creates.
type Conversation struct {
	Watching
	New         wire.NewTask
	Options     event.Options
	Attachments []event.Block // for the first message
}

// conversation is the mode in which the person talks to a task.
type conversation struct {
	*display
	editor      *term.Editor
	next        wire.NewTask  // the task that the first message creates
	chosen      event.Options // for that task
	settings    []event.Setting
	attachments []event.Block
	candidates  []string          // of the last completion
	mine        map[event.ID]bool // the messages sent from here
	starting    event.ID          // sent to an idle task, and not yet seen to run
	prompted    bool              // a terminal with no live region shows its prompt
}

// Converse follows a task and sends it what the person types, until they leave.
func (v *View) Converse(ctx context.Context, start Conversation) error {
	c := &conversation{display: v.display(), editor: term.NewEditor(), next: start.New, attachments: start.Attachments, mine: map[event.ID]bool{}}
	return c.run(ctx, c, func() {
		if c.keyboard == nil {
			c.fail(errors.New("a conversation needs a terminal in the foreground"))
			return
		}
		if !start.Task.IsZero() {
			c.watch(start.Watching)
		}
		c.change(wire.ChangeRequest{Title: start.New.Title, Options: start.Options})
	})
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
		c.sayf("Go on with: taskhost attach %s", c.id())
	}
}

func (c *conversation) draft() string { return c.editor.Text() }

// current names the run that is shown, or the message just sent whose run is about to be.
func (c *conversation) current() event.ID { return cmp.Or(c.state.Run.ID(), c.starting) }

// interrupt cancels a run that was started here, and otherwise leaves.
func (c *conversation) interrupt() {
	if message := c.current(); c.mine[message] {
		c.cancelOrLeave(message, nil)
	} else {
		c.leaving = true
	}
}

func (c *conversation) folder() string { return cmp.Or(c.state.Folder, c.next.Folder) }

// options returns what the next run would use.
func (c *conversation) options() event.Options {
	var defaults event.Options
	for id, value := range fieldsOf(&defaults) {
		*value = c.setting(id).Current
	}
	return defaults.With(c.state.Options).With(c.chosen)
}

// fieldsOf maps the ids of settings to the options that they set.
func fieldsOf(o *event.Options) map[string]*string {
	return map[string]*string{
		wire.SettingEngine: &o.Engine, wire.SettingModel: &o.Model,
		wire.SettingMode: (*string)(&o.Mode), wire.SettingReasoning: &o.Reasoning,
	}
}

func (c *conversation) setting(id string) event.Setting {
	for _, s := range c.settings {
		if s.ID == id || s.Category == id && id != wire.SettingMode { // an external agent's own model or level
			return s
		}
	}
	return event.Setting{}
}

func (c *conversation) key(key term.Key) {
	c.candidates = nil
	switch key.Name {
	case term.KeyLine:
		c.prompted = false
		c.submit(key.Text, false)
	case "enter", "ctrl+s":
		if strings.HasSuffix(c.editor.Before(), `\`) && key.Name == "enter" {
			c.editor.Replace(`\`, "\n")
			return
		}
		if c.dialog == nil { // the person now waits for what comes
			c.lastTyped = time.Time{}
		}
		c.submit(c.editor.Take(), key.Name == "ctrl+s")
	case "ctrl+c":
		c.editor.Take() // which keeps it in the history
	case "esc":
		c.cancelRun("")
	case "tab":
		c.complete()
	case "shift+tab":
		// A mode applies at once, so the cycle must not pass through auto.
		next := map[event.Mode]event.Mode{event.ModeAsk: event.ModeEdit, event.ModeEdit: event.ModeReadOnly}[c.options().Mode]
		c.change(wire.ChangeRequest{Options: event.Options{Mode: cmp.Or(next, event.ModeAsk)}})
	case "ctrl+l":
		c.screen.Clear()
	default:
		c.editor.Key(key)
	}
}

func (c *conversation) submit(text string, steer bool) {
	if link, _ := c.Client.Link(); link.State == client.Lost {
		request(c.display, func() func() (wire.None, error) {
			return func() (wire.None, error) { return wire.None{}, c.Client.Reopen(c.ctx) }
		}, func(_ wire.None, err error) {
			if err != nil {
				c.complain(err)
			}
		})
	}
	name, argument := projections.SplitCommand(text)
	for _, own := range commands() {
		if own.Name == name && own.run != nil {
			own.run(c, argument)
			return
		}
	}
	typ, rest := projections.ParseTyped(text)
	if steer && typ == event.MessagePrompt {
		typ = event.MessageSteer
	}
	c.send(typ, rest, text)
}

// send admits a message. If that fails, what was typed goes back into the editor.
func (c *conversation) send(typ event.MessageType, text, typed string) {
	var attachments []event.Block
	if typ == event.MessagePrompt || typ == event.MessageSteer {
		attachments, c.attachments = c.attachments, nil
	}
	req := wire.SendRequest{Receipt: event.NewID(), Type: typ, Blocks: Blocks(text, attachments)}
	if len(req.Blocks) == 0 && typ != event.MessageCompact {
		return
	}
	c.mine[req.Receipt] = true
	if c.current().IsZero() {
		c.starting = req.Receipt
	}
	request(c.display, func() func() (wire.Admission, error) {
		req.Task = c.state.Task
		if req.Task.IsZero() {
			req.New, req.Options = c.next, c.chosen
		}
		return func() (wire.Admission, error) { return client.Admit(c.ctx, c.Client, wire.Send, req) }
	}, func(admitted wire.Admission, err error) {
		switch {
		case err != nil:
			c.starting = event.ID{}
			c.editor.Restore(typed)
			c.attachments = append(attachments, c.attachments...)
			c.complain(err)
		case req.Task.IsZero():
			c.chosen, c.next.Title = event.Options{}, ""
			c.subscribe(wire.FollowRequest{Task: admitted.Task, From: &event.Cursor{}})
		}
	})
}

// change alters the task, or the one that the first message will create.
func (c *conversation) change(req wire.ChangeRequest) {
	request(c.display, func() func() (projections.State, error) {
		req.Task = c.state.Task
		if req.Task.IsZero() {
			c.chosen, c.next.Title = c.chosen.With(req.Options), cmp.Or(req.Title, c.next.Title)
		}
		return func() (projections.State, error) {
			if req.Task.IsZero() || req.IsEmpty() {
				return projections.State{}, nil
			}
			return client.Call(c.ctx, c.Client, wire.Change, req)
		}
	}, func(_ projections.State, err error) {
		if err != nil {
			c.complain(err)
		}
	})
	c.loadSettings(false, func(problem string) {
		if problem != "" {
			c.transcript.Say(c.screen.Yellow, problem)
		}
	})
}

func (c *conversation) loadSettings(refresh bool, then func(problem string)) {
	call(c.display, wire.Settings, func() wire.SettingsRequest {
		return wire.SettingsRequest{Task: c.state.Task, Options: c.chosen, Refresh: refresh}
	}, func(result wire.SettingsResult) {
		c.settings = result.Settings
		then(result.Problem)
	})
}
