package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
	"taskhost/host/workspace/git"
)

// savedWork returns the path of a git pack with the objects of a task's [event.SavedWork].
// No ref holds them, so the repository's garbage collection may remove its own copies.
func (s Store) savedWork(task event.ID) string {
	return filepath.Join(s.Data, "landings", task.String()+".pack")
}

// save keeps everything in a worktree that would otherwise be lost with it.
func (s Store) save(task event.ID, w *work, saved event.SavedWork) {
	for _, sub := range w.submodules {
		if sub.hasSource() && sub.isAhead() {
			fetchHead(sub.source, sub.clone.Dir)
		}
	}
	revisions := []string{saved.Files, "^" + w.checkoutHead}
	for _, tree := range []string{saved.Before, saved.After} {
		if tree != "" {
			// Git leaves out what the checkout's commit has only if a tree is given as a child of it.
			revisions = append(revisions, w.checkout.CommitTree(tree, w.checkoutHead))
		}
	}
	g := w.checkout.Input(strings.Join(revisions, "\n") + "\n")
	g.Fail(writeDurably(s.savedWork(task), func(file *os.File) error {
		g.Stdout = file
		g.Run("pack-objects", "--quiet", "--revs", "--stdout", "--window=0") // The search for deltas is most of the time.
		return g.Err()
	}))
}

// Restore undoes a landing, or a discard if landed is nil. It makes the worktree
// again, and takes the work out of the checkout while keeping later changes there.
// The caller logs the event that is returned, and then finishes the transaction.
func (s Store) Restore(ctx context.Context, r Request, folder string, saved event.SavedWork, landed *event.LandOptions) (*Transaction, *event.WorktreeRestored, error) {
	g, head := checkoutOf(ctx, r.Env, r.Worktree)
	if g.Resolve(baseRef(r.Worktree)) != "" {
		g.Failf("another task is using the worktree %s again", r.Worktree.Path)
	}
	s.unpackSaved(g, r.Task)
	var files merged
	if saved.Before != saved.After {
		after := g.CommitTree(saved.After)
		files = mergeIntoFiles(g, after, after, g.CommitTree(saved.Before, after))
		g.Fail(files.err())
	}
	t, restored := s.begin(r, g), &event.WorktreeRestored{}
	if landed != nil && saved.Commit != "" {
		restored.CommitKept = t.planUncommit(head, saved.Commit, landed.Branch)
	}
	t.Made = r.Worktree
	t.Refs = append(t.Refs, move{Name: baseRef(r.Worktree), To: r.Worktree.Base})
	t.prepare = func() { quietly(folder).checkOut(g, r.Worktree, saved.Files+"^", saved.Files) }
	return t, restored, t.apply(files, "")
}

func (s Store) unpackSaved(g git.Repo, task event.ID) {
	pack, _, err := safefile.Open(s.savedWork(task))
	if err != nil {
		g.Failf("the saved work cannot be read: %w", err)
		return
	}
	defer pack.Close()
	g.Stdin = pack
	g.Run("unpack-objects", "-q")
}

// planUncommit plans to take back a landing's commit or branch. It reports that
// they are kept if they have been pushed, checked out or built on.
func (t *Transaction) planUncommit(head, commit, branch string) (kept bool) {
	g := t.git
	if branch != "" {
		ref := "refs/heads/" + branch
		found := g.Run("for-each-ref", "--format=%(objectname)%(worktreepath)%(upstream)", ref)
		if found == commit {
			t.Refs = []move{{Name: ref, From: commit}}
		}
		return found != commit && found != ""
	}
	if head != commit || g.IsPushed(commit) {
		return true
	}
	index := mergeInto(g, g.StagedTree(), g.CommitTree(commit+"^^{tree}", commit), commit)
	g.Fail(index.err())
	t.moveHead(commit, g.Resolve(commit+"^"), index)
	return false
}
