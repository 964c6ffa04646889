package host

import (
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// origin is the task whose model or agent started a client's process. Such a
// client is not a person: it cannot say yes to anything, and it cannot give any
// task more than its own task has.
type origin struct {
	task event.ID
	mode event.Mode // that task's mode when the client joined
}

// originOf returns nil for a process that no task started.
func (h *Host) originOf(pid int) (*origin, error) {
	id, err := proc.Origin(pid)
	if err != nil {
		return nil, wire.Errorf(wire.Forbidden, "%v", err)
	}
	if id.IsZero() {
		return nil, nil
	}
	mode, _ := h.powersOf(id)
	return &origin{task: id, mode: mode}, nil
}

// powersOf returns a task's mode and folders. A task that cannot be opened has the least mode and no folders.
func (h *Host) powersOf(id event.ID) (event.Mode, []string) {
	t, err := h.open(id)
	if err != nil {
		return event.ModeReadOnly, nil
	}
	defer t.release()
	state := t.state()
	return t.mode(), append([]string{state.Folder}, state.Folders...)
}

func (o *origin) refuse(what string) error {
	return wire.Errorf(wire.Forbidden, "this command was started by task %s, and only a person can %s", o.task, what)
}

// CheckAdministrator fails unless the process with this pid may administer the host.
func (h *Host) CheckAdministrator(pid int) error {
	o, err := h.originOf(pid)
	if o != nil {
		return o.refuse("change permissions or accounts, rebuild a task or stop the host")
	}
	return err
}

// requirePerson fails if a task started the client.
func (s *sender) requirePerson(what string) error {
	if s.origin != nil {
		return s.origin.refuse(what)
	}
	return nil
}

// checkPowers fails if a task started the client and it asks for more than that
// task has. Chosen holds the options in the request, and folders those that it names.
func (s *sender) checkPowers(chosen event.Options, folders ...string) error {
	if s.origin == nil {
		return nil
	}
	own, ownFolders := s.host.powersOf(s.origin.task)
	own = leastMode(own, s.origin.mode)
	if own == event.ModeAuto {
		return nil
	}
	if exceeds(chosen.Mode, own) {
		return s.origin.refuse("use the mode " + string(chosen.Mode) + ", because that task's mode is " + string(own))
	}
	if hasOtherOptions(chosen) {
		return s.origin.refuse("set options other than the engine, the model, the reasoning level and the mode")
	}
	for _, folder := range folders {
		inside := func(ownFolder string) bool {
			_, below := files.Below(files.RealPath(ownFolder), files.RealPath(folder))
			return below
		}
		if !slices.ContainsFunc(ownFolders, inside) {
			return s.origin.refuse("give a task the folder " + folder + ", which is outside that task's folders")
		}
	}
	return nil
}

// hasOtherOptions reports whether o sets anything but the engine, the model, the reasoning level and the mode.
// Any other option may be a power, such as an agent's own mode or computer use.
func hasOtherOptions(o event.Options) bool {
	o.Engine, o.Model, o.Reasoning, o.Mode = "", "", "", ""
	if len(o.Agent) == 0 {
		o.Agent = nil
	}
	return !isZero(o)
}

// checkMayRun refuses a message that no engine could run. If a task started the client, it also
// refuses one that would run with more than that task has. The state is that of the task that would run it.
func (s *sender) checkMayRun(state *projections.State, chosen event.Options, typ event.MessageType) error {
	resolved, err := s.resolve(state.OptionsWith(chosen), typ)
	if err != nil || s.origin == nil {
		return err
	}
	if typ == event.MessageShell {
		return s.origin.refuse("send a !command")
	}
	chosen.Mode = resolved.Mode
	if err := s.checkPowers(chosen); err != nil || state.Run == nil || typ != event.MessageSteer {
		return err
	}
	return s.checkPowers(event.Options{Mode: modeOf(state)})
}
