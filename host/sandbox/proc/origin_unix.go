//go:build unix

package proc

import "taskhost/eventlog/event"

// treeOrigin walks from a process up to the root of a tree.
func treeOrigin(pid int) (event.ID, error) {
	unreadable := 0
	for current := pid; current > 1; {
		parent, session, err := lineage(current)
		switch {
		case err != nil && current == pid:
			return event.ID{}, ErrProcessGone
		case err != nil && current == unreadable:
			return event.ID{}, nil // it is still there, so it is another user's and hidden from us
		case err != nil:
			// An ancestor has just exited, and its children have a new parent. Start again.
			unreadable, current = current, pid
			continue
		}
		if task := origins.find(func(t *tree) bool { return t.root == parent || t.root == session }); !task.IsZero() {
			return task, nil
		}
		current = parent
	}
	return event.ID{}, nil
}
