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
	"taskhost/host/safefile"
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

// Make creates a pending worktree and returns its record. It replaces whatever
// an interrupted attempt left, and leaves nothing behind if it fails itself. If
// another task that shares the worktree has completed it, Make only returns it.
func Make(ctx context.Context, pending *event.Worktree, m Making) (*event.Worktree, error) {
	checkout, head, err := checkoutOf(ctx, m.Env, pending)
	if err != nil {
		return nil, err
	}
	w, err := checkout.asCompleted(pending)
	if err != nil || w != nil && isRepository(w.Path) {
		return w, err
	}
	w = new(*pending)
	w.Pending, w.Base = false, cmp.Or(w.Base, head)
	if err := m.make(checkout, w); err != nil {
		return nil, errors.Join(err, checkout.destroy(w))
	}
	return w, nil
}

// asCompleted returns the record of a worktree that has been made, or nil if it has not been.
func (g git) asCompleted(w *event.Worktree) (*event.Worktree, error) {
	if !w.Pending {
		return w, nil
	}
	base, err := g.resolve(baseRef(w))
	if base == "" {
		return nil, err
	}
	complete := *w
	complete.Pending, complete.Base = false, base
	made, err := g.run("show", "--no-patch", "--no-show-signature", "--format=%ce %P", base)
	if parents, ok := strings.CutPrefix(made, "taskhost@localhost "); ok {
		complete.Start, _, _ = strings.Cut(parents, " ")
	}
	return &complete, err
}

func (m Making) make(checkout git, w *event.Worktree) error {
	files := w.Base
	uncommitted, err := checkout.list("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
	if err != nil {
		return err
	}
	if w.WithChanges {
		files, err = checkout.snapshotCheckout()
		if err != nil {
			return err
		}
	}
	g, err := m.checkOut(checkout, w, w.Base, files)
	if err != nil {
		return err
	}
	for i, entry := range uncommitted {
		uncommitted[i] = entry[len("?? "):]
	}
	if len(uncommitted) > 0 && w.WithChanges {
		m.Report("Brought your uncommitted changes: " + Some(uncommitted) + ".")
	} else if len(uncommitted) > 0 {
		m.Tell("Your uncommitted changes are not in the worktree: " + Some(uncommitted) + ". --with-changes would bring them.")
	}
	if m.SetUp != nil {
		if err := m.SetUp(checkout.dir); err != nil {
			return err
		}
	}
	if w.WithChanges || m.SetUp != nil || exists(checkout.path(includeFile)) {
		if err := g.rebaseOnFiles(w); err != nil {
			return err
		}
	}
	return checkout.do("update-ref", baseRef(w), w.Base)
}

// rebaseOnFiles makes the worktree's present files its base.
func (g git) rebaseOnFiles(w *event.Worktree) error {
	tree, _, err := g.snapshotWork()
	if err != nil {
		return err
	}
	committed, err := g.resolve(w.Base + "^{tree}")
	if err != nil || tree == committed {
		return err
	}
	w.Start = w.Base
	w.Base, err = g.commitTree(tree, w.Start)
	return err
}

// checkOut creates a worktree whose branch is at head. Its files are those of
// the tree that files names, so that any difference from head is uncommitted.
func (m Making) checkOut(checkout git, w *event.Worktree, head, files string) (git, error) {
	g := checkout.in(w.Path)
	if exists(w.Path) {
		if err := checkout.destroy(w); err != nil {
			return g, err
		}
	}
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return g, err
	}
	administering.Lock()
	err := checkout.do("worktree", "add", "--quiet", "--force", "--force", "--no-checkout", "--no-track", "-B", w.Branch, w.Path, head)
	administering.Unlock()
	if err != nil {
		return g, err
	}
	if err := g.claimFolder(); err != nil {
		return g, err
	}
	if err := shareGitCryptKeys(checkout, g); err != nil {
		return g, err
	}
	verbose := g.setting("checkout.workers=0")
	verbose.stderr = &progress{report: m.Report}
	if err := verbose.do("read-tree", "-v", "--reset", "-u", files); err != nil {
		return g, err
	}
	if files != head {
		if err := g.do("read-tree", "--reset", head); err != nil {
			return g, err
		}
	}
	m.Tell(fmt.Sprintf("Working in %s, on the branch %s.", m.Folder, w.Branch))
	if err := m.fillSubmodules(checkout, g, ""); err != nil {
		return g, err
	}
	if err := m.copyIncluded(checkout, g); err != nil {
		return g, err
	}
	return g, os.MkdirAll(m.Folder, 0o777) // Git has no record of a folder without tracked files.
}

// claimFolder makes sure that git takes a new worktree's own folder for its files.
// In a submodule or a bare repository that has settings for each worktree, a new
// one inherits the first one's, and a checkout would overwrite that one's files.
func (g git) claimFolder() error {
	if g.isAtTop() {
		return nil
	}
	if separate, _ := g.run("config", "--type=bool", "extensions.worktreeConfig"); separate == "true" {
		err := errors.Join(g.do("config", "--worktree", "core.bare", "false"), g.do("config", "--worktree", "core.worktree", g.dir))
		if err != nil || g.isAtTop() {
			return err
		}
	}
	return fmt.Errorf("the repository's core.worktree or core.bare setting keeps git from working in %s", g.dir)
}

func (g git) isAtTop() bool {
	top, err := g.run("rev-parse", "--show-toplevel")
	theirs, _ := os.Stat(top)
	ours, _ := os.Stat(g.dir)
	return err == nil && os.SameFile(theirs, ours)
}

// shareGitCryptKeys unlocks a worktree if its checkout is unlocked. git-crypt
// looks for its keys among the files that git keeps apart for each worktree.
func shareGitCryptKeys(checkout, worktree git) error {
	keys, err := checkout.gitPath("git-crypt")
	if err != nil || !exists(keys) {
		return err
	}
	shared, err := worktree.gitPath("git-crypt")
	if err != nil {
		return err
	}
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
func (m Making) copyIncluded(checkout, worktree git) error {
	if !exists(checkout.path(includeFile)) {
		return nil
	}
	names, err := checkout.list("ls-files", "--others", "--ignored", "--exclude-from="+includeFile, "-z")
	if err != nil {
		return err
	}
	root, err := safefile.OpenRoot(worktree.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var copied []string
	for _, name := range names {
		if strings.HasSuffix(name, "/") || exists(worktree.path(name)) {
			continue
		}
		if err := cmp.Or(checkout.ctx.Err(), copyFile(checkout.path(name), root, filepath.FromSlash(name))); err != nil {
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
