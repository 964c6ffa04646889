package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"taskhost/eventlog/event"
	"taskhost/host/config"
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

func (r Request) read(ctx context.Context) (*work, error) {
	checkout, head, err := checkoutOf(ctx, r.Env, r.Worktree)
	if err != nil {
		return nil, err
	}
	w, err := readWork(checkout, head, r.Worktree)
	if err == nil && r.Version != "" && r.Version != w.tree {
		err = ErrChanged
	}
	return w, err
}

// Preview describes a worktree's work, and what landing it would meet.
type Preview struct {
	Checkout   string
	Version    string
	Size       event.Work
	Files      []Change
	Conflicts  []string
	Problem    error // why it cannot land, apart from conflicts
	LeftBehind []string
}

// PreviewLanding says what [Store.Land] would do.
func PreviewLanding(ctx context.Context, r Request, options event.LandOptions) (Preview, error) {
	w, err := r.read(ctx)
	if err != nil {
		return Preview{}, err
	}
	p := Preview{Checkout: w.checkout.dir, Version: w.tree}
	p.Files, p.Size, err = w.worktree.count(w.Base, w.tree)
	if err != nil {
		return p, err
	}
	p.LeftBehind, err = w.leftBehind()
	if err != nil {
		return p, err
	}
	_, p.Problem = w.planLanding(options)
	if conflict, ok := errors.AsType[*ConflictError](p.Problem); ok {
		p.Conflicts, p.Problem = conflict.Files, nil
	}
	return p, ctx.Err()
}

// landingPlan holds the trees that a landing will put in place.
type landingPlan struct {
	files mergedFiles
	index move // between trees
	// tree is committed on top of parent. Both are empty if the work is left uncommitted.
	tree, parent string
}

func (w *work) planLanding(options event.LandOptions) (p landingPlan, err error) {
	if err := w.checkLandable(); err != nil {
		return p, err
	}
	if options.Branch != "" {
		return w.planBranch(options.Branch)
	}
	p.files, err = w.mergeIntoCheckout()
	if err != nil {
		return p, err
	}
	if len(p.files.conflicts) > 0 {
		return p, &ConflictError{p.files.conflicts}
	}
	if !options.Commit {
		return p, nil
	}
	if merging, err := w.checkout.resolve("MERGE_HEAD"); err != nil || merging != "" {
		return p, cmp.Or(err, fmt.Errorf("%s is in the middle of a merge; finish or abort that first", w.checkout.dir))
	}
	// The commit gets the task's work and none of the person's, staged or not.
	parents := []string{w.checkoutHead, w.Base}
	var conflicts []string
	p.parent = w.checkoutHead
	p.tree, conflicts, err = w.checkout.mergeInto(w.checkoutHead+"^{tree}", parents, w.commit)
	if err == nil && len(conflicts) == 0 {
		p.index, conflicts, err = w.checkout.mergeIntoIndex(parents, w.commit)
	}
	if len(conflicts) > 0 {
		err = fmt.Errorf("the work builds on uncommitted changes to %s; commit those first, or land it uncommitted", Some(conflicts))
	}
	return p, err
}

// mergeIntoIndex merges a commit into what is staged, in memory.
func (g git) mergeIntoIndex(parents []string, theirs string) (index move, conflicts []string, err error) {
	index.From, err = g.stagedTree()
	if err == nil {
		index.To, conflicts, err = g.mergeInto(index.From, parents, theirs)
	}
	return index, conflicts, err
}

// planBranch keeps the task's own commits, and adds one for what it left uncommitted.
func (w *work) planBranch(name string) (p landingPlan, err error) {
	normal, err := w.checkout.run("check-ref-format", "--branch", name)
	if err != nil || normal != name {
		return p, fmt.Errorf("%q is not a name that git allows for a branch", name)
	}
	if taken, err := w.checkout.resolve("refs/heads/" + name); err != nil || taken != "" {
		return p, cmp.Or(err, fmt.Errorf("the branch %s exists already; choose another name", name))
	}
	if w.Start == "" {
		return landingPlan{tree: w.tree, parent: w.head}, nil
	}
	// The base holds uncommitted files, which were never meant for this branch.
	tree, conflicts, err := w.checkout.mergeInto(w.Start+"^{tree}", []string{w.Base}, w.commit)
	if len(conflicts) > 0 {
		err = fmt.Errorf("the work builds on changes to %s that were uncommitted, so it cannot be a branch by itself; land it in the checkout", Some(conflicts))
	}
	return landingPlan{tree: tree, parent: w.Start}, err
}

// Land merges a worktree's work into its checkout. A conflict is a [*ConflictError].
// The caller logs the event that is returned, and then finishes the transaction.
func (s Store) Land(ctx context.Context, r Request, options event.LandOptions, message string) (*Transaction, *event.WorktreeLanded, error) {
	w, err := r.read(ctx)
	if err != nil {
		return nil, nil, err
	}
	plan, err := w.planLanding(options)
	if err != nil {
		return nil, nil, err
	}
	landed := &event.WorktreeLanded{LandOptions: options}
	landed.Saved = event.SavedWork{Files: w.commit, Before: plan.files.before, After: plan.files.after}
	_, landed.Work, err = w.worktree.count(w.Base, w.tree)
	if err != nil {
		return nil, nil, err
	}
	t := s.begin(r, w.checkout)
	t.Finished = r.Worktree
	if plan.tree != "" {
		commit, err := w.checkout.commitAsPerson(plan.tree, plan.parent, message)
		switch {
		case err != nil:
			return nil, nil, err
		case options.Branch != "":
			t.Refs, landed.Saved.Commit = []move{{Name: "refs/heads/" + options.Branch, To: commit}}, commit
		case commit != plan.parent:
			// Naming the branch, and not HEAD, keeps a rollback right after the person has switched branches.
			branch, err := w.checkout.run("rev-parse", "--symbolic-full-name", "HEAD")
			if err != nil {
				return nil, nil, err
			}
			t.Refs, t.Index, landed.Saved.Commit = []move{{branch, plan.parent, commit}}, plan.index, commit
		}
	}
	if err := s.save(r.Task, w, landed.Saved); err != nil {
		return nil, nil, err
	}
	return t, landed, t.apply(plan.files, w.worktree.dir)
}

// commitAsPerson commits a tree under the person's name, signed if they sign
// their commits. It returns parent if the tree is the same as parent's.
func (g git) commitAsPerson(tree, parent, message string) (string, error) {
	unchanged, err := g.resolve(parent + "^{tree}")
	if err != nil || unchanged == tree {
		return parent, err
	}
	args := []string{"commit-tree", "-p", parent, tree}
	if signs, _ := g.run("config", "--type=bool", "commit.gpgSign"); signs == "true" {
		args = append(args, "--gpg-sign")
	}
	return g.input(message + "\n").run(args...)
}

// Discard gives up a worktree's work. The caller logs the event that is
// returned, and then finishes the transaction, which removes the worktree.
func (s Store) Discard(ctx context.Context, r Request) (*Transaction, *event.WorktreeDiscarded, error) {
	checkout, _, err := checkoutOf(ctx, r.Env, r.Worktree)
	if err != nil {
		return nil, nil, err
	}
	discarded := &event.WorktreeDiscarded{}
	// If someone has removed the folder, only the branch and git's record of it are left to remove.
	if !r.Worktree.Pending && isRepository(r.Worktree.Path) {
		w, err := r.read(ctx)
		if err != nil {
			return nil, nil, err
		}
		discarded.Saved.Files = w.commit
		_, discarded.Work, err = w.worktree.count(w.Base, w.tree)
		if err != nil {
			return nil, nil, err
		}
		if err := s.save(r.Task, w, discarded.Saved); err != nil {
			return nil, nil, err
		}
	}
	t := s.begin(r, checkout)
	t.Finished = r.Worktree
	return t, discarded, t.apply(mergedFiles{}, "")
}

// Resolve merges the checkout's files into a worktree, and marks the conflicts
// there. It returns the worktree with those files as its new base, and the names
// of the conflicts. The caller logs that, and then finishes the transaction.
func (s Store) Resolve(ctx context.Context, r Request) (*Transaction, *event.Worktree, []string, error) {
	w, err := r.read(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	// Ignored files stay out of a snapshot, unless the work has put a file in their place.
	changes, _, err := w.checkout.diffTrees(w.Base, w.tree)
	if err != nil {
		return nil, nil, nil, err
	}
	untracked, _, err := w.checkout.untracked()
	if err != nil {
		return nil, nil, nil, err
	}
	tree, err := w.checkout.snapshot(append(untracked, w.checkout.occupants(changes)...))
	if err != nil {
		return nil, nil, nil, err
	}
	rebased := *r.Worktree
	rebased.Start = w.checkoutHead
	rebased.Base, err = w.checkout.commitTree(tree, w.checkoutHead, w.Base)
	if err != nil {
		return nil, nil, nil, err
	}
	files := mergedFiles{before: w.tree}
	files.after, files.conflicts, err = w.checkout.merge(rebased.Base, w.commit)
	if err != nil {
		return nil, nil, nil, err
	}
	t := s.begin(r, w.worktree)
	oldBase, err := w.checkout.resolve(baseRef(w.Worktree))
	if err != nil {
		return nil, nil, nil, err
	}
	t.Refs = []move{{baseRef(w.Worktree), oldBase, rebased.Base}}
	return t, &rebased, files.conflicts, t.apply(files, w.checkout.dir)
}
