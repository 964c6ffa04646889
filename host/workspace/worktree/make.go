package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/gitdir"
	"taskhost/host/safefile"
	"taskhost/host/workspace/git"
)

// includeFile names, as a .gitignore would, the untracked files that a worktree needs.
const includeFile = ".worktreeinclude"

// Making describes how to make a pending worktree.
type Making struct {
	Env    config.Env
	Folder string // the task's folder in the worktree
	// Report gets a sentence about each step, and Tell one about anything that the person should not miss.
	Report, Tell func(string)
	// SetUp, if it is not nil, runs once the files are in place. What it changes is no part of the task's work.
	SetUp func(checkout string) error
}

// quietly returns a Making that reports nothing.
func quietly(folder string) Making {
	return Making{Folder: folder, Report: func(string) {}, Tell: func(string) {}}
}

// Make creates a pending worktree and returns its record. It replaces whatever
// an interrupted attempt left, and leaves nothing behind if it fails itself. If
// another task that shares the worktree has completed it, Make only returns it.
func Make(ctx context.Context, pending *event.Worktree, m Making) (*event.Worktree, error) {
	checkout, head := checkoutOf(ctx, m.Env, pending)
	w := asCompleted(checkout, pending)
	if err := checkout.Err(); err != nil || w != nil && gitdir.IsTop(w.Path) {
		return w, err
	}
	w = new(*pending)
	w.Pending, w.Base = false, cmp.Or(w.Base, head)
	m.make(checkout, w)
	return markComplete(checkout, w)
}

// markComplete ends the making of a worktree. If anything has failed, it removes the worktree.
func markComplete(checkout git.Repo, w *event.Worktree) (*event.Worktree, error) {
	checkout.Run("update-ref", baseRef(w), w.Base)
	if err := checkout.Err(); err != nil {
		return nil, errors.Join(err, destroy(checkout, w))
	}
	return w, nil
}

// asCompleted returns the record of a worktree that has been made, or nil if it has not been.
func asCompleted(checkout git.Repo, w *event.Worktree) *event.Worktree {
	if !w.Pending {
		return w
	}
	complete := *w
	complete.Pending, complete.Base = false, checkout.Resolve(baseRef(w))
	if complete.Base == "" {
		return nil
	}
	made := checkout.Run("show", "--no-patch", "--no-show-signature", "--format=%ce %P", complete.Base)
	if parents, ok := strings.CutPrefix(made, git.ScratchAuthor+" "); ok {
		complete.Start, _, _ = strings.Cut(parents, " ")
	}
	return &complete
}

func (m Making) make(checkout git.Repo, w *event.Worktree) {
	var uncommitted []string
	for _, entry := range checkout.List("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal") {
		uncommitted = append(uncommitted, entry[len("?? "):])
	}
	files := w.Base
	if w.WithChanges {
		untracked, _ := checkout.Untracked() // Repositories that the person keeps inside are left out.
		files = checkout.Snapshot(untracked)
	}
	m.checkOut(checkout, w, w.Base, files)
	switch {
	case checkout.Err() != nil:
		return
	case len(uncommitted) > 0 && w.WithChanges:
		m.Report("Brought your uncommitted changes: " + Some(uncommitted) + ".")
	case len(uncommitted) > 0:
		m.Tell("Your uncommitted changes are not in the worktree: " + Some(uncommitted) + ". --with-changes would bring them.")
	}
	if m.SetUp != nil {
		checkout.Fail(m.SetUp(checkout.Dir))
	}
	if w.WithChanges || m.SetUp != nil || checkout.Holds(includeFile) {
		// What the worktree holds now is not the task's work, so it becomes the base.
		g := checkout.In(w.Path)
		if tree, _ := g.SnapshotAll(); tree != g.Resolve(w.Base+"^{tree}") {
			w.Start, w.Base = w.Base, g.CommitTree(tree, w.Base)
		}
	}
}

// checkOut creates a worktree whose branch is at head. Its files are those of
// the tree that files names, so that any difference from head is uncommitted.
func (m Making) checkOut(checkout git.Repo, w *event.Worktree, head, files string) {
	g := checkout.In(w.Path)
	if g.Err() == nil && exists(w.Path) {
		g.Fail(destroy(checkout, w))
	}
	g.Fail(os.MkdirAll(filepath.Dir(w.Path), 0o700))
	administering.Lock()
	checkout.Run("worktree", "add", "--quiet", "--force", "--force", "--no-checkout", "--no-track", "-B", w.Branch, w.Path, head)
	administering.Unlock()
	claimFolder(g)
	g.Fail(shareGitCryptKeys(checkout, g))
	verbose := g.Setting("checkout.workers=0")
	verbose.Stderr = &progress{report: m.Report}
	verbose.Run("read-tree", "-v", "--reset", "-u", files)
	if files != head {
		g.Run("read-tree", "--reset", head)
	}
	if g.Err() != nil {
		return
	}
	m.Tell(fmt.Sprintf("Working in %s, on the branch %s.", m.Folder, w.Branch))
	m.fillSubmodules(checkout, g, "")
	g.Fail(m.copyIncluded(checkout, g))
	g.Fail(os.MkdirAll(m.Folder, 0o777)) // Git has no record of a folder without tracked files.
}

// claimFolder makes sure that git takes a new worktree's own folder for its files.
// In a submodule or a bare repository that has settings for each worktree, a new
// one inherits the first one's, and a checkout would overwrite that one's files.
func claimFolder(g git.Repo) {
	if isAtTop(g) {
		return
	}
	if g.IsOn("extensions.worktreeConfig") {
		g.Run("config", "--worktree", "core.bare", "false")
		g.Run("config", "--worktree", "core.worktree", g.Dir)
	}
	if !isAtTop(g) {
		g.Failf("the repository's core.worktree or core.bare setting keeps git from working in %s", g.Dir)
	}
}

func isAtTop(g git.Repo) bool {
	top, err := g.Try("rev-parse", "--show-toplevel")
	theirs, _ := os.Stat(strings.TrimSuffix(top, "\n"))
	ours, _ := os.Stat(g.Dir)
	return err == nil && os.SameFile(theirs, ours)
}

// shareGitCryptKeys unlocks a worktree if its checkout is unlocked. git-crypt
// looks for its keys among the files that git keeps apart for each worktree.
func shareGitCryptKeys(checkout, worktree git.Repo) error {
	keys := checkout.OwnPath("git-crypt")
	if !exists(keys) {
		return nil
	}
	shared := worktree.OwnPath("git-crypt")
	if err := os.Mkdir(shared, 0o700); err != nil {
		return err
	}
	return os.CopyFS(shared, os.DirFS(keys)) //nolint:forbidigo // No task can write inside .git, so nothing there leads to the database.
}

// progress reads git's progress meter, and reports each tenth of the way.
type progress struct {
	report func(string)
	tenths int
}

var meter = regexp.MustCompile(`(\d+)% \((\d+)/(\d+)\)`)

func (p *progress) Write(text []byte) (int, error) {
	for _, match := range meter.FindAllSubmatch(text, -1) {
		percent, _ := strconv.Atoi(string(match[1]))
		if percent/10 > p.tenths && percent < 100 {
			p.tenths = percent / 10
			p.report(fmt.Sprintf("Checked out %s of %s files.", match[2], match[3]))
		}
	}
	return len(text), nil
}

// copyIncluded copies the checkout's untracked files that its .worktreeinclude names.
func (m Making) copyIncluded(checkout, worktree git.Repo) error {
	if !checkout.Holds(includeFile) {
		return nil
	}
	root, err := safefile.OpenRoot(worktree.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var copied []string
	for _, name := range checkout.List("ls-files", "--others", "--ignored", "--exclude-from="+includeFile, "-z") {
		if strings.HasSuffix(name, "/") || worktree.Holds(name) {
			continue
		}
		if err := cmp.Or(checkout.Err(), copyFile(checkout.Path(name), root, filepath.FromSlash(name))); err != nil {
			return fmt.Errorf("copying %s, which %s names: %w", name, includeFile, err)
		}
		copied = append(copied, name)
	}
	if len(copied) > 0 {
		m.Report("Copied what " + includeFile + " names: " + Some(copied) + ".")
	}
	return nil
}

// copyFile copies a file with its permissions, or a link as a link.
func copyFile(from string, root *os.Root, name string) error {
	info, err := os.Lstat(from)
	if err := cmp.Or(err, root.MkdirAll(filepath.Dir(name), 0o777)); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	}
	source, _, err := safefile.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:forbidigo // A new file cannot be the database.
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(info.Mode().Perm()), target.Close())
}

// Some lists the first few of some names, for a message.
func Some(names []string) string {
	const shown = 10
	list := strings.ToValidUTF8(strings.Join(names[:min(len(names), shown)], ", "), "?")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return list
}
