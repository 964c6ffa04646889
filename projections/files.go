package projections

import (
	"fmt"
	"strings"

	"taskhost/eventlog/event"
)

// files adds the notices of what checkpoints found and of reverts.
func (f fold) files() {
	switch d := f.e.Data.(type) {
	case *event.GitMoved:
		f.add(Row{Type: RowNotice, Text: DescribeMove(d)})
	case *event.FolderUncovered:
		f.add(Row{Type: RowNotice, Warning: true, Text: DescribeUncovered(d)})
	case *event.FilesReverted:
		f.add(Row{Type: RowNotice, Text: "Reverted " + ListNames(d.Files) + "."})
	}
}

// DescribeMove says what git did, and that a revert does not undo it.
func DescribeMove(m *event.GitMoved) string {
	if m.From == "" {
		return "git " + m.Operation + " changed the uncommitted work. A revert brings those files back, and leaves the stash as it is."
	}
	files := fmt.Sprintf("%d files", m.Files)
	if m.Files == 1 {
		files = "1 file"
	}
	return fmt.Sprintf("git %s moved the folder from %s to %s, which changed %s. Only git can take that back.", m.Operation, m.From, m.To, files)
}

// DescribeUncovered says what is not recorded, and why.
func DescribeUncovered(u *event.FolderUncovered) string {
	return "What commands change in " + u.Folder + " is not recorded and cannot be reverted: " + u.Reason + "."
}

// ListNames lists some files for a person, and counts the rest.
func ListNames(files event.ChangedFiles) string { return listNames(files, 10) }

// listNames lists at most limit names, and counts the rest.
func listNames(files event.ChangedFiles, limit int) string {
	shown := files.Names[:min(len(files.Names), limit)]
	list := strings.Join(shown, ", ")
	if rest := files.Count - len(shown); rest > 0 {
		list += fmt.Sprintf(", and %d more", rest)
	}
	return list
}

// MayWrite reports whether a tool call of this name and category could change files.
// What a delegate changes is in its own log.
func MayWrite(name, category string) bool {
	switch category {
	case "read", "search", "think", "fetch":
		return false
	}
	return name != "ask" && name != "delegate"
}

// changedNote tells a model which files a call changed.
func changedNote(t *Tool) string {
	if t.Changed == nil {
		return ""
	}
	return "[Files changed: " + listNames(*t.Changed, len(t.Changed.Names)) + "]"
}

// FilesNote tells an engine that its files were reverted, moved, removed or set aside. It is empty for any other event.
func FilesNote(data event.Data) string {
	switch d := data.(type) {
	case *event.FilesReverted:
		return "[The user reverted changes to " + listNames(d.Files, len(d.Files.Names)) + ". Read such a file again before you rely on it.]"
	case *event.FileChanged:
		if IsOldRevert(d) {
			return "[The user reverted changes to " + d.Path + ". Read it again before you rely on it.]"
		}
	case *event.Notice:
		return d.Note
	case *event.WorktreeLanded:
		if d.Branch != "" {
			return "[The user put your work on the branch " + d.Branch + " and removed your worktree. You now work in the original checkout, which does not have that work.]"
		}
		return "[The user merged your work into the original checkout and removed your worktree. You now work in that checkout, so paths have changed.]"
	case *event.WorktreeDiscarded:
		return "[The user discarded all your changes to files. You now work in a fresh worktree.]"
	case *event.WorktreeRestored:
		return "[The user restored your worktree with your earlier changes. You work there again.]"
	}
	return ""
}

// IsOldRevert reports whether a change belongs to a revert by the first release,
// which logged no modes in its versions and no [event.FilesReverted].
func IsOldRevert(d *event.FileChanged) bool {
	hasMode := d.Before != nil && d.Before.Mode != 0 || d.After != nil && d.After.Mode != 0
	return !d.Revert.IsZero() && !hasMode
}
