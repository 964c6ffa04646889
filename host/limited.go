package host

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// A limited device is one that was paired without --full. The server offers it
// only some methods, and this file holds what it may ask of those. Each check
// clears the fields that are allowed and refuses a request that has any other,
// so a field that is added later is refused until it is named here.

// IsLimited reports whether the client acts for a limited device.
func (c *Client) IsLimited() bool { return c.device != nil && !c.device.Full }

// RefuseDevice returns the error for something that a limited device cannot do.
func RefuseDevice(what string) error {
	return wire.Errorf(wire.Forbidden, "a device cannot %s, unless it was paired with --full", what)
}

func isZero(v any) bool { return reflect.ValueOf(v).IsZero() }

// checkDeviceSend fails if a limited device may not send this.
func (c *Client) checkDeviceSend(r wire.SendRequest) error {
	if !c.IsLimited() {
		return nil
	}
	rest := r
	rest.Receipt, rest.Task, rest.Type, rest.Blocks, rest.Mentions = event.ID{}, event.ID{}, "", nil, nil
	rest.Options, rest.IfRunning, rest.Transport = event.Options{}, false, ""
	rest.New.Folder, rest.New.Title, rest.New.Worktree, rest.New.WithChanges = "", "", false, false
	if !isZero(rest) {
		return RefuseDevice("import a session or give a task further folders")
	}
	state, _, err := c.stateAt(wire.Place{Task: r.Task, Folder: r.New.Folder})
	if err != nil {
		return err
	}
	return c.checkDeviceMessage(state, projections.Message{Type: r.Type, Blocks: r.Blocks}, r.Options)
}

// checkDeviceMessage fails if a limited device may not have a task run this message with these options.
func (c *Client) checkDeviceMessage(state *projections.State, m projections.Message, chosen event.Options) error {
	if !c.IsLimited() {
		return nil
	}
	m.Type = cmp.Or(m.Type, event.MessagePrompt)
	if !slices.Contains([]event.MessageType{event.MessagePrompt, event.MessageSteer, event.MessageCompact}, m.Type) {
		return RefuseDevice("run a !command")
	}
	// A message's mode applies when its turn comes, and the task's may have been lowered by then.
	if !state.Task.IsZero() && chosen.Mode != "" && chosen.Mode != event.ModeReadOnly {
		return RefuseDevice("send a mode along with a message")
	}
	// An agent's own commands can change its mode or its login.
	if slices.ContainsFunc(m.Blocks, startsLikeCommand) && c.mayReachAgent(state, chosen) {
		return RefuseDevice("use an external agent's /commands")
	}
	return c.checkDeviceOptions(state, chosen)
}

// startsLikeCommand reports whether a block's first word is /NAME, and not a longer path.
func startsLikeCommand(b event.Block) bool {
	for word := range strings.FieldsSeq(b.Text) {
		return b.Type == event.BlockText && strings.LastIndex(word, "/") == 0
	}
	return false
}

// mayReachAgent reports whether a message that is sent now could go to an external agent.
func (c *Client) mayReachAgent(state *projections.State, chosen event.Options) bool {
	engines := []string{c.engineOf(state.OptionsWith(chosen))}
	if state.Run != nil {
		engines = append(engines, state.Run.Options.Engine)
	}
	for _, queued := range state.Queue {
		engines = append(engines, queued.Options.Engine)
	}
	return slices.ContainsFunc(engines, func(name string) bool { return name != "" && isExternal(name) })
}

// engineOf returns the engine that would run a prompt, or "" if none is set up. A send reports why not.
func (c *Client) engineOf(o event.Options) string {
	caller, err := c.sender.callerNow()
	if err == nil {
		o, _ = c.host.resolve(caller, o, event.MessagePrompt)
	}
	return o.Engine
}

// checkDeviceChange fails if a limited device may not make this change.
func (c *Client) checkDeviceChange(state *projections.State, r wire.ChangeRequest) error {
	if !c.IsLimited() {
		return nil
	}
	rest := r
	rest.Task, rest.Options = event.ID{}, event.Options{}
	if !isZero(rest) {
		return RefuseDevice("rename or move a task")
	}
	return c.checkDeviceOptions(state, r.Options)
}

// checkDeviceOptions fails if options could let a task do more than it can now.
func (c *Client) checkDeviceOptions(state *projections.State, chosen event.Options) error {
	caller, err := c.sender.callerNow()
	if err != nil {
		return err
	}
	mode := state.Options.ModeOr(caller.Config.Mode)
	if state.Run != nil {
		mode = leastMode(mode, modeOf(state))
	}
	if exceeds(chosen.Mode, mode) {
		return RefuseDevice("raise the mode above " + string(mode))
	}
	// An external agent runs its own tools, which the sandbox may not hold.
	if chosen.Engine != "" && isExternal(chosen.Engine) && chosen.Engine != c.engineOf(state.Options) {
		return RefuseDevice("hand a task to another agent")
	}
	if hasOtherOptions(chosen) {
		return RefuseDevice("set options other than the model, the reasoning level and a lower mode")
	}
	return nil
}

// checkDeviceAnswer fails if a limited device picks a choice that outlasts its question.
func (c *Client) checkDeviceAnswer(q *event.QuestionAsked, a event.Answer) error {
	lasting := func(choice event.Choice) bool {
		return choice.ID == a.Choice && choice.Type != event.AllowOnce && choice.Type != event.RejectOnce
	}
	if c.IsLimited() && slices.ContainsFunc(q.Choices, lasting) {
		return RefuseDevice("give a standing answer")
	}
	return nil
}

// checkDeviceFolder fails if a limited device names a folder that is not the project of a task.
// The refusal is the same whether or not the folder exists.
func (c *Client) checkDeviceFolder(folder string) error {
	if !c.IsLimited() {
		return nil
	}
	isProject := func(t projections.Summary) bool { return files.RealPath(t.Project) == files.RealPath(folder) }
	if folder != "" {
		tasks, err := c.allTasks(folder)
		if err != nil || slices.ContainsFunc(tasks, isProject) {
			return err
		}
	}
	return RefuseDevice("use a folder that has no task yet")
}
