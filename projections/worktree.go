package projections

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"taskhost/eventlog/event"
)

// FormerWorktree is a worktree that was landed or discarded, and can be restored.
type FormerWorktree struct {
	Worktree event.Worktree  `json:"worktree"`
	Folder   string          `json:"folder"` // the task's folder in it
	Work     event.Work      `json:"work"`
	Saved    event.SavedWork `json:"saved"`
	// Landed is how the work landed, or nil if it was discarded.
	Landed *event.LandOptions `json:"landed,omitempty"`
}

// HasWorktree reports whether the task has a worktree that has been made.
func (s *State) HasWorktree() bool { return s.Worktree != nil && !s.Worktree.Pending }

// RecordedFolders lists the folders in which a task's changes are recorded.
// A worktree counts whole, since all of it lands, even if the task works in a subfolder.
func (s *State) RecordedFolders() []string {
	own := s.Folder
	if s.HasWorktree() && strings.HasPrefix(own, s.Worktree.Path+string(filepath.Separator)) {
		own = s.Worktree.Path
	}
	return append([]string{own}, s.Folders...)
}

// worktree folds the events of a task's worktree and of its check.
func (f fold) worktree() {
	switch d := f.e.Data.(type) {
	case *event.WorktreeUpdated:
		f.Worktree, f.Former = &d.Worktree, nil
	case *event.WorktreeMeasured:
		f.Work = d.Work
	case *event.WorktreeLanded:
		f.landed(d)
	case *event.WorktreeDiscarded:
		f.discarded(d)
	case *event.WorktreeRestored:
		f.restored(d)
	case *event.TaskChanged:
		if d.Folder != "" {
			f.Work, f.Former = event.Work{}, nil
		}
	case *event.TaskCopied:
		f.Former = nil // The saved objects belong to the original task.
	case *event.RunStarted:
		if f.Run != nil && f.Run.Message.IsChecked() {
			f.Check = ""
		}
	case *event.CheckEnded:
		f.Check = d.Result
	case *event.FilesReverted:
		f.Check = "" // The result was for the files before the revert.
	}
}

// IsChecked reports whether the task's check follows a run of this message.
func (m Message) IsChecked() bool {
	_, compacts := m.Compacts()
	return m.Type != event.MessageShell && !compacts
}

func (f fold) landed(d *event.WorktreeLanded) {
	if f.Worktree == nil {
		return
	}
	f.Former = &FormerWorktree{Worktree: *f.Worktree, Folder: f.Folder, Work: d.Work, Saved: d.Saved, Landed: &d.LandOptions}
	f.Folder, f.Real = f.Worktree.Repository, d.Real
	f.Worktree, f.Work = nil, event.Work{}

	text := fmt.Sprintf("Landed %s in %s, uncommitted.", DescribeWork(d.Work), f.Folder)
	switch {
	case d.Branch != "":
		text = fmt.Sprintf("Landed %s on the branch %s. The task goes on in %s.", DescribeWork(d.Work), d.Branch, f.Folder)
	case d.Saved.Commit != "":
		text = fmt.Sprintf("Landed %s in %s, as the commit %.10s.", DescribeWork(d.Work), f.Folder, d.Saved.Commit)
	}
	f.add(Row{Type: RowNotice, Text: text})
}

func (f fold) discarded(d *event.WorktreeDiscarded) {
	if f.Worktree == nil {
		return
	}
	f.Former = nil
	if d.Saved.Files != "" {
		f.Former = &FormerWorktree{Worktree: *f.Worktree, Folder: f.Folder, Work: d.Work, Saved: d.Saved}
	}
	next := *f.Worktree
	next.Base, next.Start, next.Pending = "", "", true
	f.Worktree, f.Work, f.Check = &next, event.Work{}, ""
	f.add(Row{Type: RowNotice, Text: fmt.Sprintf("Discarded the worktree, with %s. The next message gets a new one.", DescribeWork(d.Work))})
}

func (f fold) restored(d *event.WorktreeRestored) {
	former := f.Former
	if former == nil {
		return
	}
	f.Worktree, f.Folder, f.Real = &former.Worktree, former.Folder, ""
	f.Work, f.Former = former.Work, nil

	text := fmt.Sprintf("Restored the worktree %s, with %s.", former.Worktree.Path, DescribeWork(former.Work))
	if d.CommitKept && former.Landed != nil {
		kept := cmp.Or(former.Landed.Branch, fmt.Sprintf("The commit %.10s", former.Saved.Commit))
		text += " " + kept + " stays, because it has been pushed or built on."
	}
	f.add(Row{Type: RowNotice, Text: text})
}

// DescribeWork words the size of some work, as in "3 files (+20 -4)".
func DescribeWork(w event.Work) string {
	switch w.Files {
	case 0:
		return "no changes"
	case 1:
		return fmt.Sprintf("1 file (+%d -%d)", w.Added, w.Removed)
	}
	return fmt.Sprintf("%d files (+%d -%d)", w.Files, w.Added, w.Removed)
}
