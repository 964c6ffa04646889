package worktree

import "taskhost/eventlog/event"

// RemovalCommands returns the commands with which a person removes a worktree that [Remove] kept, and its refs.
func RemovalCommands(w *event.Worktree) [][]string {
	return [][]string{
		{"git", "-C", w.Repository, "worktree", "remove", "--force", w.Path},
		{"git", "-C", w.Repository, "branch", "-D", w.Branch},
		{"git", "-C", w.Repository, "update-ref", "-d", baseRef(w)},
	}
}
