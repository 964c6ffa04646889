package worktree

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
)

// work is what a worktree held when it was read, beside the checkout that it came from.
type work struct {
	*event.Worktree
	checkout, worktree git
	checkoutHead       string

	head   string // the worktree's commit
	tree   string // its files
	commit string // its files, as a commit that descends from head and from the base
	// repositories are the folders in which the task made a repository of its own.
	repositories []string
}

func readWork(checkout git, checkoutHead string, record *event.Worktree) (*work, error) {
	worktree, err := open(checkout.ctx, checkout.env, record)
	if err != nil {
		return nil, err
	}
	w := &work{Worktree: record, checkout: checkout, worktree: worktree, checkoutHead: checkoutHead}
	w.head, err = worktree.resolve("HEAD")
	if err != nil {
		return nil, err
	}
	if w.head == "" { // The task has begun a branch with no commits.
		w.head = w.Base
	}
	w.tree, w.repositories, err = worktree.snapshotWork()
	if err != nil {
		return nil, err
	}
	w.commit, err = worktree.commitTree(w.tree, w.head, w.Base)
	return w, err
}

// mergedFiles is the result of merging a commit into the files on disk.
type mergedFiles struct {
	before, after string // trees
	conflicts     []string
}

// mergeIntoFiles merges theirs into the checkout's files, in memory. Of the
// untracked files it reads only those that are where theirs changes base.
func (g git) mergeIntoFiles(head, base, theirs string) (m mergedFiles, err error) {
	changes, _, err := g.diffTrees(base, theirs)
	if err != nil {
		return m, err
	}
	m.before, err = g.snapshot(g.occupants(changes))
	if err != nil {
		return m, err
	}
	m.after, m.conflicts, err = g.mergeInto(m.before, []string{head, base}, theirs)
	return m, err
}

func (w *work) mergeIntoCheckout() (mergedFiles, error) {
	return w.checkout.mergeIntoFiles(w.checkoutHead, w.Base, w.commit)
}

// checkLandable fails if landing would lose something, or would bring in a merge that is half done.
func (w *work) checkLandable() error {
	for _, g := range []git{w.checkout, w.worktree} {
		unmerged, err := g.run("ls-files", "--unmerged")
		if err != nil {
			return err
		} else if unmerged != "" {
			return fmt.Errorf("%s is in the middle of a merge; finish or abort that first", g.dir)
		}
	}
	if err := w.checkSettled(); err != nil {
		return err
	}
	for _, folder := range w.repositories {
		head, err := w.worktree.in(w.worktree.path(folder)).resolve("HEAD")
		if err != nil {
			return err
		} else if head != "" {
			return fmt.Errorf("%s is a git repository of its own, and landing would lose its commits; move it elsewhere, or remove its .git", w.worktree.path(folder))
		}
	}
	changed, ahead, err := unsavedSubmodules(w.checkout, w.worktree)
	if err != nil {
		return err
	} else if len(changed) > 0 {
		return fmt.Errorf("the submodule %s has uncommitted changes; commit them there first", w.worktree.path(changed[0]))
	}
	for _, name := range ahead {
		if !isRepository(w.checkout.path(name)) {
			return fmt.Errorf("the submodule %s is at a commit that exists nowhere else; push it first", w.worktree.path(name))
		}
	}
	return nil
}

// checkSettled fails if a conflict that [Store.Resolve] marked is still there. Its markers name the base.
func (w *work) checkSettled() error {
	if w.Start == "" {
		return nil
	}
	marked, err := w.worktree.list("grep", "--no-color", "-l", "-z", "--fixed-strings", "-e", "<<<<<<< "+w.Base, w.tree, "--")
	if exitedWith(err, 1) {
		return nil
	} else if err != nil {
		return err
	}
	for i := range marked {
		marked[i] = strings.TrimPrefix(marked[i], w.tree+":")
	}
	return errors.New("the worktree still has conflict markers in " + Some(marked))
}

// leftBehind lists what is in the worktree but not in its tree of files. Exact copies of the checkout's files are left out.
func (w *work) leftBehind() ([]string, error) {
	status, err := w.worktree.list("status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range status {
		name, ignored := strings.CutPrefix(entry, "!! ")
		if ignored && !sameContent(w.worktree.path(name), w.checkout.path(name)) {
			names = append(names, name)
		}
	}
	for _, folder := range w.repositories {
		names = append(names, folder+".git/")
	}
	changed, ahead, err := unsavedSubmodules(w.checkout, w.worktree)
	for _, name := range slices.Concat(changed, ahead) {
		if slices.Contains(changed, name) || !isRepository(w.checkout.path(name)) {
			names = append(names, name+"/")
		}
	}
	return names, err
}

// sameContent reports whether two small files are equal. Large ones are not compared.
func sameContent(a, b string) bool {
	const limit = 1 << 20
	var contents [2][]byte
	for i, path := range []string{a, b} {
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
			return false
		}
		contents[i], err = safefile.ReadFile(path)
		if err != nil {
			return false
		}
	}
	return bytes.Equal(contents[0], contents[1])
}

// isDisposable reports whether removing the worktree and its branch would lose nothing.
func (w *work) isDisposable() (bool, error) {
	left, err := w.leftBehind()
	if err != nil || len(left) > 0 {
		return false, err
	}
	_, ahead, err := unsavedSubmodules(w.checkout, w.worktree)
	if err != nil || len(ahead) > 0 {
		return false, err
	}
	own, err := w.worktree.run("rev-list", "-n1", w.head, "refs/heads/"+w.Branch,
		"--not", w.Base, "--exclude="+w.Branch, "--branches", "--remotes", "--tags", "--")
	if err != nil || own != "" {
		return false, err
	}
	committed, err := w.worktree.resolve(w.head + "^{tree}")
	if err != nil || committed == w.tree {
		return err == nil, err
	}
	merged, err := w.mergeIntoCheckout()
	return err == nil && len(merged.conflicts) == 0 && merged.before == merged.after, err
}
