package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// savedWork returns the path of a git pack with the objects of a task's [event.SavedWork].
// No ref holds them, so the repository's garbage collection may remove its own copies.
func (s Store) savedWork(task event.ID) string {
	return filepath.Join(s.Data, "landings", task.String()+".pack")
}

// save keeps everything in a worktree that would otherwise be lost with it.
func (s Store) save(task event.ID, w *work, saved event.SavedWork) error {
	_, ahead, err := unsavedSubmodules(w.checkout, w.worktree)
	if err != nil {
		return err
	}
	for _, name := range ahead {
		if source := w.checkout.path(name); isRepository(source) {
			if err := w.checkout.in(source).fetchHead(w.worktree.path(name)); err != nil {
				return err
			}
		}
	}
	revisions := []string{saved.Files, "^" + w.checkoutHead}
	for _, tree := range []string{saved.Before, saved.After} {
		if tree == "" {
			continue
		}
		// Git leaves out what the checkout's commit has only if a tree is given as a child of it.
		commit, err := w.checkout.commitTree(tree, w.checkoutHead)
		if err != nil {
			return err
		}
		revisions = append(revisions, commit)
	}
	return writeDurably(s.savedWork(task), func(file *os.File) error {
		g := w.checkout.input(strings.Join(revisions, "\n") + "\n")
		g.stdout = file
		return g.do("pack-objects", "--quiet", "--revs", "--stdout")
	})
}

// Restore undoes a landing, or a discard if landed is nil. It makes the worktree
// again, and takes the work out of the checkout while keeping later changes there.
// The caller logs the event that is returned, and then finishes the transaction.
func (s Store) Restore(ctx context.Context, r Request, folder string, saved event.SavedWork, landed *event.LandOptions) (*Transaction, *event.WorktreeRestored, error) {
	checkout, head, err := checkoutOf(ctx, r.Env, r.Worktree)
	if err != nil {
		return nil, nil, err
	}
	if complete, err := checkout.resolve(baseRef(r.Worktree)); err != nil {
		return nil, nil, err
	} else if complete != "" {
		return nil, nil, fmt.Errorf("another task is using the worktree %s again", r.Worktree.Path)
	}
	pack, _, err := safefile.Open(s.savedWork(r.Task))
	if err != nil {
		return nil, nil, fmt.Errorf("the saved work cannot be read: %w", err)
	}
	defer pack.Close()
	unpacking := checkout
	unpacking.stdin = pack
	if err := unpacking.do("unpack-objects", "-q"); err != nil {
		return nil, nil, err
	}

	t := s.begin(r, checkout)
	restored := &event.WorktreeRestored{}
	var files mergedFiles
	if saved.Before != saved.After {
		files, err = checkout.unmerge(saved)
		if err != nil {
			return nil, nil, err
		}
	}
	if landed != nil && saved.Commit != "" {
		restored.CommitKept, err = t.planUncommit(head, saved.Commit, landed.Branch)
		if err != nil {
			return nil, nil, err
		}
	}
	t.Made = r.Worktree
	t.Refs = append(t.Refs, move{Name: baseRef(r.Worktree), To: r.Worktree.Base})
	t.prepare = func() error {
		making := Making{Env: r.Env, Folder: folder, Report: func(string) {}, Tell: func(string) {}}
		_, err := making.checkOut(checkout, r.Worktree, saved.Files+"^", saved.Files)
		return err
	}
	return t, restored, t.apply(files, "")
}

// unmerge takes a landing's changes out of the checkout's files, in memory.
func (g git) unmerge(saved event.SavedWork) (mergedFiles, error) {
	landed, err := g.commitTree(saved.After)
	if err != nil {
		return mergedFiles{}, err
	}
	undone, err := g.commitTree(saved.Before, landed)
	if err != nil {
		return mergedFiles{}, err
	}
	files, err := g.mergeIntoFiles(landed, landed, undone)
	if len(files.conflicts) > 0 {
		err = &ConflictError{files.conflicts}
	}
	return files, err
}

// planUncommit plans to take back a landing's commit or branch. It reports that
// they are kept if they have been pushed, checked out or built on.
func (t *Transaction) planUncommit(head, commit, branch string) (kept bool, err error) {
	g := t.git
	if branch != "" {
		ref := "refs/heads/" + branch
		found, err := g.run("for-each-ref", "--format=%(objectname)%(worktreepath)%(upstream)", ref)
		if found == commit {
			t.Refs = []move{{Name: ref, From: commit}}
		}
		return found != commit && found != "", err
	}
	if head != commit {
		return true, nil
	}
	if pushed, err := g.isPushed(commit); pushed || err != nil {
		return true, err
	}
	parent, parentErr := g.resolve(commit + "^")
	name, nameErr := g.run("rev-parse", "--symbolic-full-name", "HEAD")
	undone, undoneErr := g.commitTree(commit+"^^{tree}", commit)
	if err := errors.Join(parentErr, nameErr, undoneErr); err != nil {
		return false, err
	}
	index, conflicts, err := g.mergeIntoIndex([]string{commit}, undone)
	if len(conflicts) > 0 {
		err = &ConflictError{conflicts}
	}
	t.Refs, t.Index = []move{{name, commit, parent}}, index
	return false, err
}
