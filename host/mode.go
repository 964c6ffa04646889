package host

import (
	"slices"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// mode returns the permission mode in force. A run that another task started
// never has more than that task. For a delegate this holds even if the parent's
// mode is lowered in mid-run.
func (t *task) mode() event.Mode {
	mode := modeOf(t.state())
	r := t.running.Load()
	if r == nil {
		return mode
	}
	if r.sender.parent != nil {
		mode = leastMode(mode, r.sender.parent.Mode())
	}
	if r.sender.origin != nil {
		mode = leastMode(mode, r.sender.origin.mode)
	}
	return mode
}

// modeOf returns the mode that was chosen for a task, or else the default that its run started with.
func modeOf(state *projections.State) event.Mode {
	if state.Run == nil {
		return state.Options.ModeOr(event.ModeAsk)
	}
	return state.Options.ModeOr(state.Run.Options.Mode)
}

// leastMode returns the mode that allows less. An unknown mode counts as the one that allows least.
func leastMode(a, b event.Mode) event.Mode {
	least := min(slices.Index(event.Modes, a), slices.Index(event.Modes, b))
	return event.Modes[max(least, 0)]
}

// exceeds reports whether a mode was chosen, and allows more than a limit.
func exceeds(chosen, limit event.Mode) bool {
	return chosen != "" && leastMode(chosen, limit) != chosen
}
