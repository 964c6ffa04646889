package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/gitdir"
	"taskhost/host/workspace/git"
)

// Store is a profile's worktrees, with what it keeps to undo a landing or to recover from one.
// Its caller runs one transaction at a time, and nothing else in that worktree meanwhile.
type Store struct {
	Data string
	// Announce, if set, is told of each file that a landing is about to write, with
	// its content or a link's target. The mode is zero for a removal.
	Announce func(path string, mode event.FileMode, data []byte)
}

// Folder returns the folder that holds the worktrees.
func (s Store) Folder() string { return filepath.Join(s.Data, "worktrees") }

// Forget removes what was kept to undo a task's landing or discard.
func (s Store) Forget(task event.ID) error {
	if err := os.Remove(s.savedWork(task)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Request is what every transaction needs to know.
type Request struct {
	Env      config.Env
	Account  string // with Receipt, it finds the event in the log after a crash
	Task     event.ID
	Receipt  event.ID
	Worktree *event.Worktree
	// Version, unless empty, is a [Preview]'s. Work that has changed since fails with [ErrChanged].
	Version string
}

// ErrChanged says that a worktree is no longer as its preview showed.
var ErrChanged = errors.New("the task's work has changed since it was shown; look at it again")

func (r Request) read(ctx context.Context) *work {
	checkout, head := checkoutOf(ctx, r.Env, r.Worktree)
	w := readWork(checkout, head, r.Worktree)
	if r.Version != "" && r.Version != w.tree {
		checkout.Fail(ErrChanged)
	}
	return w
}

// Preview describes a worktree's work, and what landing it would meet.
type Preview struct {
	Checkout   string
	Version    string
	Size       event.Work
	Files      []git.Change
	Conflicts  []string
	Problem    error // why it cannot land, apart from conflicts
	LeftBehind []string
}

// PreviewLanding says what [Store.Land] would do.
func PreviewLanding(ctx context.Context, r Request, options event.LandOptions) (Preview, error) {
	w := r.read(ctx)
	p := Preview{Checkout: w.checkout.Dir, Version: w.tree, Files: w.changes(), LeftBehind: w.leftBehind()}
	p.Size = sizeOf(p.Files)
	if err := w.checkout.Err(); err != nil {
		return p, err
	}
	w.planLanding(options)
	p.Problem = w.checkout.Err()
	if conflict, ok := errors.AsType[*ConflictError](p.Problem); ok {
		p.Conflicts, p.Problem = conflict.Files, nil
	}
	return p, ctx.Err()
}

// landingPlan holds the trees that a landing will put in place.
type landingPlan struct {
	files, index merged
	// tree is committed on top of parent. Both are empty if the work is left uncommitted.
	tree, parent string
}

func (w *work) planLanding(options event.LandOptions) landingPlan {
	w.checkLandable()
	if options.Branch != "" {
		return w.planBranch(options.Branch)
	}
	g, files := w.checkout, w.mergeIntoCheckout()
	g.Fail(files.err())
	if !options.Commit {
		return landingPlan{files: files}
	}
	if g.Resolve("MERGE_HEAD") != "" {
		g.Failf(midMerge, g.Dir)
	}
	// The commit gets the task's work and none of the person's, staged or not.
	committed := mergeInto(g, w.checkoutHead+"^{tree}", w.commit, w.checkoutHead, w.Base)
	index := mergeInto(g, g.StagedTree(), w.commit, w.checkoutHead, w.Base)
	for _, m := range []merged{committed, index} {
		if len(m.conflicts) > 0 {
			g.Failf("the work builds on uncommitted changes to %s; commit those first, or land it uncommitted", Some(m.conflicts))
		}
	}
	return landingPlan{files: files, index: index, tree: committed.after, parent: w.checkoutHead}
}

// planBranch keeps the task's own commits, and adds one for what it left uncommitted.
func (w *work) planBranch(name string) landingPlan {
	g := w.checkout
	if normal, _ := g.Try("check-ref-format", "--branch", name); normal != name+"\n" {
		g.Failf("%q is not a name that git allows for a branch", name)
	}
	if g.Resolve("refs/heads/"+name) != "" {
		g.Failf("the branch %s exists already; choose another name", name)
	}
	if w.Start == "" {
		return landingPlan{tree: w.tree, parent: w.head}
	}
	// The base holds uncommitted files, which were never meant for this branch.
	m := mergeInto(g, w.Start+"^{tree}", w.commit, w.Base)
	if len(m.conflicts) > 0 {
		g.Failf("the work builds on changes to %s that were uncommitted, so it cannot be a branch by itself; land it in the checkout", Some(m.conflicts))
	}
	return landingPlan{tree: m.after, parent: w.Start}
}

// Land merges a worktree's work into its checkout. A conflict is a [*ConflictError].
// The caller logs the event that is returned, and then finishes the transaction.
func (s Store) Land(ctx context.Context, r Request, options event.LandOptions, message string) (*Transaction, *event.WorktreeLanded, error) {
	w := r.read(ctx)
	plan := w.planLanding(options)
	landed := &event.WorktreeLanded{LandOptions: options, Work: sizeOf(w.changes())}
	landed.Saved = event.SavedWork{Files: w.commit, Before: plan.files.before, After: plan.files.after}
	t := s.begin(r, w.checkout)
	t.Finished = r.Worktree
	if plan.tree != "" {
		commit := commitAsPerson(w.checkout, plan.tree, plan.parent, message)
		if options.Branch != "" {
			t.Refs, landed.Saved.Commit = []move{{Name: "refs/heads/" + options.Branch, To: commit}}, commit
		} else if commit != plan.parent {
			t.moveHead(plan.parent, commit, plan.index)
			landed.Saved.Commit = commit
		}
	}
	s.save(r.Task, w, landed.Saved)
	return t, landed, t.apply(plan.files, w.worktree.Dir)
}

// commitAsPerson commits a tree under the person's name, signed if they sign
// their commits. It returns parent if the tree is the same as parent's.
func commitAsPerson(g git.Repo, tree, parent, message string) string {
	if g.Resolve(parent+"^{tree}") == tree {
		return parent
	}
	args := []string{"commit-tree", "-p", parent, tree}
	if g.IsOn("commit.gpgSign") {
		args = append(args, "--gpg-sign")
	}
	return g.Input(message + "\n").Run(args...)
}

// Discard gives up a worktree's work. The caller logs the event that is
// returned, and then finishes the transaction, which removes the worktree.
func (s Store) Discard(ctx context.Context, r Request) (*Transaction, *event.WorktreeDiscarded, error) {
	var checkout git.Repo
	discarded := &event.WorktreeDiscarded{}
	if r.Worktree.Pending || !gitdir.IsTop(r.Worktree.Path) {
		// There are no files to save. Only the branch and git's record of the worktree are left to remove.
		checkout, _ = checkoutOf(ctx, r.Env, r.Worktree)
	} else {
		w := r.read(ctx)
		checkout, discarded.Saved.Files, discarded.Work = w.checkout, w.commit, sizeOf(w.changes())
		s.save(r.Task, w, discarded.Saved)
	}
	t := s.begin(r, checkout)
	t.Finished = r.Worktree
	return t, discarded, t.apply(merged{}, "")
}

// Resolve merges the checkout's files into a worktree, and marks the conflicts
// there. It returns the worktree with those files as its new base, and the names
// of the conflicts. The caller logs that, and then finishes the transaction.
func (s Store) Resolve(ctx context.Context, r Request) (*Transaction, *event.Worktree, []string, error) {
	w := r.read(ctx)
	g := w.checkout
	// Ignored files stay out of a snapshot, unless the work has put a file in their place.
	untracked, _ := g.Untracked()
	tree := g.Snapshot(append(untracked, g.Occupants(g.Changes(w.Base, w.tree))...))
	rebased := *r.Worktree
	rebased.Start, rebased.Base = w.checkoutHead, g.CommitTree(tree, w.checkoutHead, w.Base)
	files := merged{before: w.tree}
	files.after, files.conflicts = g.Merge(rebased.Base, w.commit)
	t := s.begin(r, w.worktree)
	t.Refs = []move{{baseRef(w.Worktree), g.Resolve(baseRef(w.Worktree)), rebased.Base}}
	return t, &rebased, files.conflicts, t.apply(files, g.Dir)
}
