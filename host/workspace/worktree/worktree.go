// Package worktree gives a task a git worktree and branch of its own, shows what
// has changed there, and lands that work in the checkout or discards it.
//
// Invariants:
//
//   - A worktree is planned, and logged as its task's, before any of it exists.
//     So whatever a crash leaves behind has an owner.
//   - A worktree is complete once the ref refs/taskhost-base/NAME points at its base.
//     Without that ref a pending worktree holds nothing of value.
//   - Files are compared and merged as git trees, built in temporary indexes. The
//     person's own index and branch change only when they ask for a commit.
//   - A landing happens entirely or not at all. See [Transaction].
//
// A function here that returns no error leaves its failure in the [git.Repo] that it used.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/git"
)

const branchPrefix = "taskhost/"

// administering serializes our changes to lists of worktrees. Git reads its
// whole list while adding one, and fails on an entry that is half written.
var administering sync.Mutex

// Inspect reports why a task in folder cannot have a worktree, and otherwise
// whether the checkout has uncommitted changes.
func Inspect(ctx context.Context, env config.Env, folder string) (uncommitted bool, err error) {
	g := git.Open(ctx, folder, env)
	position(g)
	status := g.Run("status", "--porcelain", "--untracked-files=normal")
	return status != "", g.Err()
}

// position returns the checkout's top folder, the way from there to g's folder, and its commit.
// It fails if no worktree could be made from there.
func position(g git.Repo) (top, prefix, commit string) {
	out, err := g.Try("rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		g.Failf("a worktree needs a git repository, and %s is not in one (%w)", g.Dir, err)
	}
	top, prefix, _ = strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	commit = g.Resolve("HEAD^{commit}")
	if commit == "" {
		g.Failf("a worktree starts from a commit, and %s has none yet", top)
	}
	return filepath.FromSlash(top), prefix, commit
}

// checkoutOf returns git at the top of the checkout that a worktree is made from, and the commit that it is at.
func checkoutOf(ctx context.Context, env config.Env, w *event.Worktree) (checkout git.Repo, head string) {
	// The task may have begun in a subfolder that the checkout no longer has.
	folder := w.Repository
	for !isFolder(folder) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	g := git.Open(ctx, folder, env)
	g.Fail(checkRecord(w))
	top, _, head := position(g)
	if filepath.Base(top)+"-"+nameOf(w) != filepath.Base(w.Path) && folder != w.Repository {
		g.Failf("the checkout %s no longer exists", w.Repository)
	}
	return g.In(top), head
}

// Plan chooses a worktree below parent for a task in folder, at the checkout's
// current commit. It also returns the task's folder, which is the same place in
// the worktree as folder is in the checkout. It creates nothing: see [Make].
func Plan(ctx context.Context, env config.Env, folder, parent string, task event.ID) (*event.Worktree, string, error) {
	g := git.Open(ctx, folder, env)
	top, prefix, commit := position(g)
	name := strings.ToLower(task.String()[18:])
	w := &event.Worktree{
		Repository: folder, Path: filepath.Join(parent, filepath.Base(top)+"-"+name),
		Branch: branchPrefix + name, Base: commit, Pending: true,
	}
	return w, filepath.Join(w.Path, prefix), g.Err()
}

func nameOf(w *event.Worktree) string { return strings.TrimPrefix(w.Branch, branchPrefix) }

// baseRef keeps a worktree's base from git's garbage collection, and marks the worktree as complete.
func baseRef(w *event.Worktree) string { return "refs/taskhost-base/" + nameOf(w) }

// checkRecord checks a worktree's record before any of it reaches a command
// line or is removed, because an imported task brings its own.
func checkRecord(w *event.Worktree) error {
	name := nameOf(w)
	isName := name != w.Branch && name != "" && strings.Trim(name, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
	if !isHex(w.Base+w.Start) || !isName || !strings.HasSuffix(w.Path, "-"+name) || w.Base == "" && !w.Pending {
		return fmt.Errorf("%s is not a worktree that taskhost made", w.Path)
	}
	return nil
}

// enter returns git at the top of a worktree.
func enter(g git.Repo, w *event.Worktree) git.Repo {
	g.Fail(checkRecord(w))
	// Without its .git file, git would take it for part of an enclosing repository.
	if info, err := os.Lstat(filepath.Join(w.Path, ".git")); err != nil || !info.Mode().IsRegular() {
		g.Failf("the task's worktree %s no longer exists", w.Path)
	}
	return g.In(w.Path)
}

// Remove deletes a worktree and its branch, unless they hold anything that
// exists nowhere else: a change that the checkout lacks, a file that git ignores,
// or a commit that no other branch or tag has. After an error it keeps them.
func Remove(ctx context.Context, env config.Env, w *event.Worktree) (kept bool, err error) {
	checkout, head := checkoutOf(ctx, env, w)
	complete := asCompleted(checkout, w)
	// If the folder of a complete worktree has gone, its branch may be all that is left of the work.
	disposable := complete == nil || exists(w.Path) && readWork(checkout, head, complete).isDisposable()
	err = checkout.Err()
	if err == nil && disposable {
		err = destroy(checkout, w)
	}
	return exists(w.Path), err
}

// destroy removes a worktree, its branch and its base ref, or whatever exists of them.
// Unlike most of this package, it acts even after the checkout's work has failed.
func destroy(checkout git.Repo, w *event.Worktree) error {
	g := checkout.Regardless()
	// The ref goes first, so that a worktree that is half removed never counts as complete.
	g.Run("update-ref", "-d", baseRef(w))
	list := g.OwnPath("worktrees")
	if err := g.Err(); err != nil {
		return err
	}
	err := files.RemoveAll(w.Path)
	if err != nil {
		return err
	}
	administering.Lock()
	defer administering.Unlock()
	// `git worktree remove` fails on an entry that is half written, and `prune`
	// would also drop other people's worktrees that are on an unplugged disk.
	entries, _ := os.ReadDir(list)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), "-"+nameOf(w)) {
			err = errors.Join(err, files.RemoveAll(filepath.Join(list, entry.Name())))
		}
	}
	g.Run("update-ref", "-d", "refs/heads/"+w.Branch)
	return errors.Join(err, g.Err())
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
