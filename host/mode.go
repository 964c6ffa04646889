package host

import (
	"slices"

	"taskhost/eventlog/event"
)

// mode returns the permission mode in force. A delegate never has more than
// its parent, even if the parent's mode is lowered in mid-run.
func (t *task) mode() event.Mode {
	state := t.state()
	mode := state.Options.Mode
	if mode == "" && state.Run != nil {
		mode = state.Run.Options.Mode
	}
	if mode == "" {
		return event.ModeAsk
	}
	if r := t.running.Load(); r != nil && r.sender.parent != nil {
		return leastMode(mode, r.sender.parent.Mode())
	}
	return mode
}

// leastMode returns the mode that allows less. An unknown mode counts as the one that allows least.
func leastMode(a, b event.Mode) event.Mode {
	least := min(slices.Index(event.Modes, a), slices.Index(event.Modes, b))
	return event.Modes[max(least, 0)]
}
