// Package worktree gives a task a git worktree and branch of its own, shows
// what has changed there, and removes it only when that loses nothing.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

// administering serializes our changes to lists of worktrees. Git reads its
// whole list while adding one, and fails on an entry that is half written.
var administering sync.Mutex

// Inspect reports why a task in folder cannot have a worktree, and otherwise
// whether the checkout has uncommitted changes.
func Inspect(ctx context.Context, env config.Env, folder string) (uncommitted bool, err error) {
	g := gitIn(ctx, folder, env)
	if _, _, _, err := g.position(); err != nil {
		return false, err
	}
	status, err := g.run("status", "--porcelain", "--untracked-files=normal")
	return status != "", err
}

// position returns the checkout's top folder, the way from there to g's, and its commit.
func (g git) position() (top, prefix, commit string, err error) {
	out, err := g.run("rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return "", "", "", fmt.Errorf("a worktree needs a git repository, and %s is not in one (%w)", g.dir, err)
	}
	top, prefix, _ = strings.Cut(out, "\n")
	commit, err = g.run("rev-parse", "--verify", "--quiet", "HEAD^{commit}")
	if err != nil {
		return "", "", "", fmt.Errorf("a worktree starts from a commit, and %s has none yet", top)
	}
	return top, prefix, commit, nil
}

// Create checks out folder's current commit below parent, on a new branch. It
// also returns the task's folder: the same place in the worktree as folder is
// in its own checkout.
func Create(ctx context.Context, env config.Env, folder, parent string, task event.ID) (*event.Worktree, string, error) {
	g := gitIn(ctx, folder, env)
	top, prefix, commit, err := g.position()
	if err != nil {
		return nil, "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, "", err
	}
	name := strings.ToLower(task.String()[18:])
	w := &event.Worktree{Repository: folder, Path: filepath.Join(parent, filepath.Base(top)+"-"+name), Branch: "taskhost/" + name, Base: commit}

	administering.Lock()
	_, err = g.run("worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", w.Branch, w.Path, commit)
	administering.Unlock()
	if err != nil {
		return nil, "", err
	}
	inside := filepath.Join(w.Path, prefix)
	if _, err = gitIn(ctx, w.Path, env).run("reset", "--quiet", "--hard", "--no-recurse-submodules"); err == nil {
		err = os.MkdirAll(inside, 0o777) // git has no record of a folder without tracked files
	}
	if err != nil {
		return nil, "", errors.Join(err, gitIn(context.WithoutCancel(ctx), folder, env).discard(w, "--force"))
	}
	return w, inside, nil
}

// Remove deletes a worktree and its branch, unless they hold anything that
// exists nowhere else: a change, a file that git ignores, or a commit that no
// other branch or tag has. When in doubt, as after an error, it is kept.
func Remove(ctx context.Context, env config.Env, w *event.Worktree) (kept bool, err error) {
	if _, err := os.Lstat(w.Path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	g, err := open(ctx, env, w)
	if err != nil {
		return true, err
	}
	status, err := g.run("status", "--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil || status != "" {
		return true, err
	}
	own, err := g.run("rev-list", "-n1", "HEAD", "refs/heads/"+w.Branch,
		"--not", w.Base, "--exclude="+w.Branch, "--branches", "--remotes", "--tags", "--")
	if err != nil || own != "" {
		return true, err
	}
	err = gitIn(ctx, w.Repository, env).discard(w)
	_, statErr := os.Lstat(w.Path)
	return statErr == nil, err
}

func (g git) discard(w *event.Worktree, flags ...string) error {
	administering.Lock()
	defer administering.Unlock()
	_, err := g.run(append(append([]string{"worktree", "remove"}, flags...), "--", w.Path)...)
	if err == nil {
		_, err = g.run("branch", "--quiet", "-D", "--", w.Branch)
	}
	return err
}

// open checks a worktree's record before any of it reaches a command line: an imported task brings its own.
func open(ctx context.Context, env config.Env, w *event.Worktree) (git, error) {
	if w.Base == "" || strings.Trim(w.Base, "0123456789abcdef") != "" || !strings.HasPrefix(w.Branch, "taskhost/") {
		return git{}, fmt.Errorf("%s is not a worktree that taskhost made", w.Path)
	}
	// Without its .git file, git would take it for part of an enclosing repository.
	if info, err := os.Lstat(filepath.Join(w.Path, ".git")); err != nil || !info.Mode().IsRegular() {
		return git{}, fmt.Errorf("the task's worktree %s no longer exists", w.Path)
	}
	return gitIn(ctx, w.Path, env), nil
}
