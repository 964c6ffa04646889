package worktree

import (
	"bytes"
	"cmp"
	"os"
	"slices"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/safefile"
	"taskhost/host/workspace/git"
)

// work is what a worktree held when it was read, beside the checkout that it came from.
type work struct {
	*event.Worktree
	checkout, worktree git.Repo // they share one failure
	checkoutHead       string

	head   string // the worktree's commit
	tree   string // its files
	commit string // its files, as a commit that descends from head and from the base
	// repositories are the folders in which the task made a repository of its own.
	repositories []string
	submodules   []submodule
}

func readWork(checkout git.Repo, checkoutHead string, record *event.Worktree) *work {
	g := enter(checkout, record)
	w := &work{Worktree: record, checkout: checkout, worktree: g, checkoutHead: checkoutHead, submodules: submodules(checkout, g)}
	w.head = cmp.Or(g.Resolve("HEAD"), w.Base) // The task may have begun a branch with no commits.
	w.tree, w.repositories = g.SnapshotAll()
	w.commit = g.CommitTree(w.tree, w.head, w.Base)
	return w
}

func (w *work) changes() []git.Change { return w.worktree.Count(w.Base, w.tree) }

// ConflictError names the files that both sides changed in ways that cannot be combined.
type ConflictError struct{ Files []string }

func (e *ConflictError) Error() string { return "conflicts in " + Some(e.Files) }

// merged is the result of merging a commit into a tree, in memory.
type merged struct {
	before, after string // trees
	conflicts     []string
}

// err returns a [*ConflictError], or nil if the merge is clean.
func (m merged) err() error {
	if len(m.conflicts) == 0 {
		return nil
	}
	return &ConflictError{m.conflicts}
}

// mergeInto merges the commit theirs into a tree, which is taken to descend from these parents.
func mergeInto(g git.Repo, tree, theirs string, parents ...string) merged {
	after, conflicts := g.Merge(g.CommitTree(tree, parents...), theirs)
	return merged{tree, after, conflicts}
}

// mergeIntoFiles merges theirs into the checkout's files. Of the untracked
// files it reads only those that are where theirs changes base.
func mergeIntoFiles(g git.Repo, head, base, theirs string) merged {
	return mergeInto(g, g.Snapshot(g.Occupants(g.Changes(base, theirs))), theirs, head, base)
}

func (w *work) mergeIntoCheckout() merged {
	return mergeIntoFiles(w.checkout, w.checkoutHead, w.Base, w.commit)
}

const midMerge = "%s is in the middle of a merge; finish or abort that first"

// checkLandable fails if landing would lose something, or would bring in a merge that is half done.
func (w *work) checkLandable() {
	g := w.worktree
	for _, side := range []git.Repo{w.checkout, g} {
		if side.Run("ls-files", "--unmerged") != "" {
			g.Failf(midMerge, side.Dir)
		}
	}
	if w.Start != "" {
		// The markers of a conflict that [Store.Resolve] left there name the base.
		marked := g.Find("grep", "--no-color", "-l", "-z", "--fixed-strings", "-e", "<<<<<<< "+w.Base, w.tree, "--")
		if marked != "" {
			g.Failf("the worktree still has conflict markers in %s", Some(git.Split(strings.ReplaceAll(marked, w.tree+":", ""))))
		}
	}
	for _, folder := range w.repositories {
		if g.In(g.Path(folder)).Resolve("HEAD") != "" {
			g.Failf("%s is a git repository of its own, and landing would lose its commits; move it elsewhere, or remove its .git", g.Path(folder))
		}
	}
	for _, s := range w.submodules {
		if s.hasChanges() {
			g.Failf("the submodule %s has uncommitted changes; commit them there first", s.clone.Dir)
		} else if !s.hasSource() && s.isAhead() {
			g.Failf("the submodule %s is at a commit that exists nowhere else; push it first", s.clone.Dir)
		}
	}
}

// leftBehind lists what is in the worktree but not in its tree of files. Exact copies of the checkout's files are left out.
func (w *work) leftBehind() (names []string) {
	for _, entry := range w.worktree.List("status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all") {
		name, ignored := strings.CutPrefix(entry, "!! ")
		if ignored && !sameContent(w.worktree.Path(name), w.checkout.Path(name)) {
			names = append(names, name)
		}
	}
	for _, folder := range w.repositories {
		names = append(names, folder+".git/")
	}
	for _, s := range w.submodules {
		if s.hasChanges() || !s.hasSource() && s.isAhead() {
			names = append(names, s.name+"/")
		}
	}
	return names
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

// isDisposable reports whether removing the worktree and its branch would lose nothing. After a failure its answer means nothing.
func (w *work) isDisposable() bool {
	if len(w.leftBehind()) > 0 || slices.ContainsFunc(w.submodules, submodule.isAhead) {
		return false
	}
	ownCommit := w.worktree.Run("rev-list", "-n1", w.head, "refs/heads/"+w.Branch,
		"--not", w.Base, "--exclude="+w.Branch, "--branches", "--remotes", "--tags", "--")
	if ownCommit != "" {
		return false
	}
	if w.worktree.Resolve(w.head+"^{tree}") == w.tree {
		return true
	}
	m := w.mergeIntoCheckout()
	return len(m.conflicts) == 0 && m.before == m.after
}
