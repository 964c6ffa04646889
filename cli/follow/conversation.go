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

type conversation struct {
	editor      *term.Editor
	next        wire.NewTask
	chosen      event.Options // for a task that does not exist yet
	settings    []event.Setting
	attachments []event.Block
	candidates  []string // of the last completion
	starting    event.ID // sent to an idle task, and not yet seen to run
	prompted    bool
}

// Converse follows a task and sends it what the person types, until they leave.
func (v *View) Converse(ctx context.Context, c Conversation) error {
	return v.run(ctx, func() {
		if v.keyboard == nil {
			v.fail(errors.New("a conversation needs a terminal in the foreground"))
			return
		}
		v.talk = &conversation{editor: term.NewEditor(), next: c.New, attachments: c.Attachments}
		if !c.Task.IsZero() {
			v.watch(c.Watching)
		}
		v.change(wire.ChangeRequest{Title: c.New.Title, Options: c.Options})
	})
}

func (v *View) folder() string { return cmp.Or(v.state.Folder, v.talk.next.Folder) }

// options returns what the next run would use.
func (v *View) options() event.Options {
	var defaults event.Options
	for id, value := range fieldsOf(&defaults) {
		*value = v.setting(id).Current
	}
	return defaults.With(v.state.Options).With(v.talk.chosen)
}

// fieldsOf maps the ids of settings to the options that they set.
func fieldsOf(o *event.Options) map[string]*string {
	return map[string]*string{
		wire.SettingEngine: &o.Engine, wire.SettingModel: &o.Model,
		wire.SettingMode: (*string)(&o.Mode), wire.SettingReasoning: &o.Reasoning,
	}
}

func (v *View) setting(id string) event.Setting {
	for _, s := range v.talk.settings {
		if s.ID == id || s.Category == id && id != wire.SettingMode { // an external agent's own model or level
			return s
		}
	}
	return event.Setting{}
}

func (v *View) typed(key term.Key) {
	t := v.talk
	t.candidates = nil
	switch key.Name {
	case term.KeyLine:
		t.prompted = false
		v.submit(key.Text, false)
	case "enter", "ctrl+s":
		if strings.HasSuffix(t.editor.Before(), `\`) && key.Name == "enter" {
			t.editor.Key(term.Key{Name: "backspace"})
			t.editor.Insert("\n")
			return
		}
		if v.dialog == nil { // the person now waits for what comes
			v.lastTyped = time.Time{}
		}
		v.submit(t.editor.Take(), key.Name == "ctrl+s")
	case "ctrl+c":
		t.editor.Take() // which keeps it in the history
	case "esc":
		v.cancelRun("")
	case "tab":
		v.complete()
	case "shift+tab":
		// A mode applies at once, so the cycle must not pass through auto.
		next := map[event.Mode]event.Mode{event.ModeAsk: event.ModeEdit, event.ModeEdit: event.ModeReadOnly}[v.options().Mode]
		v.change(wire.ChangeRequest{Options: event.Options{Mode: cmp.Or(next, event.ModeAsk)}})
	case "ctrl+l":
		v.screen.Clear()
	default:
		t.editor.Key(key)
	}
}

func (v *View) submit(text string, steer bool) {
	if link, _ := v.Client.Link(); link.State == client.Lost {
		v.after(func() error { return v.Client.Reopen(v.ctx) }, func() {})
	}
	name, argument := splitCommand(text)
	for _, c := range commands() {
		if c.Name == name && c.run != nil {
			c.run(v, argument)
			return
		}
	}
	typ, rest := projections.ParseTyped(text)
	if steer && typ == event.MessagePrompt {
		typ = event.MessageSteer
	}
	v.send(typ, rest, text)
}

// send admits a message. If that fails, what was typed goes back into the editor.
func (v *View) send(typ event.MessageType, text, typed string) {
	t := v.talk
	var attachments []event.Block
	if typ == event.MessagePrompt || typ == event.MessageSteer {
		attachments, t.attachments = t.attachments, nil
	}
	req := wire.SendRequest{Receipt: event.NewID(), Type: typ, Blocks: Blocks(text, attachments)}
	if len(req.Blocks) == 0 && typ != event.MessageCompact {
		return
	}
	v.mine[req.Receipt] = true
	if v.current().IsZero() {
		t.starting = req.Receipt
	}
	request(v, func() func() (wire.Admission, error) {
		req.Task = v.state.Task
		if req.Task.IsZero() {
			req.New, req.Options = t.next, t.chosen
		}
		return func() (wire.Admission, error) { return client.Admit(v.ctx, v.Client, wire.Send, req) }
	}, func(admitted wire.Admission, err error) {
		switch {
		case err != nil:
			t.starting = event.ID{}
			t.editor.Restore(typed)
			t.attachments = append(attachments, t.attachments...)
			v.complain(err)
		case req.Task.IsZero():
			t.chosen, t.next.Title = event.Options{}, ""
			v.subscribe(wire.FollowRequest{Task: admitted.Task, From: &event.Cursor{}})
		}
	})
}

// change alters the task, or the one that the first message will create.
func (v *View) change(req wire.ChangeRequest) {
	t := v.talk
	request(v, func() func() (projections.State, error) {
		req.Task = v.state.Task
		if req.Task.IsZero() {
			t.chosen, t.next.Title = t.chosen.With(req.Options), cmp.Or(req.Title, t.next.Title)
			t.next.Folder = cmp.Or(req.Folder, t.next.Folder)
		}
		return func() (projections.State, error) {
			if req.Task.IsZero() || req.IsEmpty() {
				return projections.State{}, nil
			}
			return client.Call(v.ctx, v.Client, wire.Change, req)
		}
	}, func(_ projections.State, err error) {
		if err != nil {
			v.complain(err)
		}
	})
	v.loadSettings(false, func(problem string) {
		if problem != "" {
			v.transcript.Say(v.screen.Yellow, problem)
		}
	})
}

func (v *View) loadSettings(refresh bool, then func(problem string)) {
	request(v, func() func() (wire.SettingsResult, error) {
		req := wire.SettingsRequest{Task: v.state.Task, Options: v.talk.chosen, Refresh: refresh}
		return func() (wire.SettingsResult, error) { return client.Call(v.ctx, v.Client, wire.Settings, req) }
	}, func(result wire.SettingsResult, err error) {
		if err != nil {
			v.complain(err)
			return
		}
		v.talk.settings = result.Settings
		then(result.Problem)
	})
}
