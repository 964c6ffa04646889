package projections

import (
	"slices"

	"taskhost/eventlog/event"
)

// HasPowers reports whether the task has anything that an import must not
// bring along: open or queued work, an external session, or permissions.
func (s *State) HasPowers() bool {
	queued := s.Run != nil || len(s.Queue) > 0 || len(s.Closing(event.ToolUnknown)) > 0
	return queued || s.Agent != nil || len(s.OtherEngines) > 0 || s.Comparison != nil ||
		!s.Parent.IsZero() || s.Worktree != nil || len(s.Folders) > 0 ||
		permits(s.Options.Mode) || s.Options.IsUnattended() || s.Options.Computer != nil || len(s.Options.Agent) > 0 || s.keepsCommand() ||
		s.Options.Check != nil || s.Former != nil
}

// keepsCommand reports whether a retry would run a shell command, which asks no permission.
func (s *State) keepsCommand() bool {
	return s.Last != nil && s.Last.Message.Type == event.MessageShell && len(s.Last.Message.Blocks) > 0
}

func permits(mode event.Mode) bool {
	return !slices.Contains([]event.Mode{"", event.ModeReadOnly, event.ModeAsk}, mode)
}

// dropPermissions also forgets an external agent's options, one of which may be its own permission mode.
func (s *State) dropPermissions() {
	s.Folders, s.Worktree, s.Options.Computer, s.Options.Agent = nil, nil, nil, nil
	s.Options.Unattended = nil
	s.Options.Check, s.Work = nil, event.Work{}
	if permits(s.Options.Mode) {
		s.Options.Mode = ""
	}
	if s.keepsCommand() {
		last := *s.Last
		last.Message.Blocks, s.Last = nil, &last
	}
}
