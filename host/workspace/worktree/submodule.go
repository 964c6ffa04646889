package worktree

import (
	"fmt"
	"strings"

	"taskhost/host/gitdir"
	"taskhost/host/workspace/git"
)

// submodule is a submodule of a worktree.
type submodule struct {
	name   string
	commit string // as the worktree's index has it
	// source is its folder in the checkout, and clone its folder in the worktree.
	source, clone git.Repo
}

func submodules(checkout, worktree git.Repo) (found []submodule) {
	if !worktree.Holds(".gitmodules") {
		return nil
	}
	for _, entry := range worktree.List("ls-files", "--stage", "-z") {
		// Each entry is "MODE ID STAGE\tNAME".
		if rest, ok := strings.CutPrefix(entry, git.ModeSubmodule+" "); ok {
			commit, _, _ := strings.Cut(rest, " ")
			_, name, _ := strings.Cut(rest, "\t")
			found = append(found, submodule{name, commit, checkout.In(checkout.Path(name)), worktree.In(worktree.Path(name))})
		}
	}
	return found
}

func (s submodule) hasSource() bool { return gitdir.IsTop(s.source.Dir) }

// hasChanges reports whether the worktree's clone has uncommitted changes.
func (s submodule) hasChanges() bool {
	return gitdir.IsTop(s.clone.Dir) && s.clone.Run("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none") != ""
}

// isAhead reports whether the worktree's clone is at a commit that exists nowhere else.
func (s submodule) isAhead() bool {
	if !gitdir.IsTop(s.clone.Dir) {
		return false
	}
	head := s.clone.Resolve("HEAD")
	return !s.clone.IsPushed(head) && (!s.hasSource() || !s.source.Has(head))
}

// fillSubmodules clones each submodule from the checkout's copy of it. That
// needs no network or login, and contacts no address that the repository names.
func (m Making) fillSubmodules(checkout, worktree git.Repo, prefix string) {
	for _, s := range submodules(checkout, worktree) {
		if !exists(s.clone.Dir) {
			continue // A sparse checkout leaves it out.
		}
		if !s.hasSource() || !s.source.Has(s.commit) {
			m.Tell(fmt.Sprintf("The submodule %s is empty, because your checkout lacks its commit. `git submodule update --init` would fetch it.", prefix+s.name))
			continue
		}
		worktree.Setting("protocol.file.allow=always").Run("clone", "--quiet", "--no-checkout", "--origin=origin", "--", s.source.Dir, s.clone.Dir)
		s.clone.Run("checkout", "--quiet", "--detach", s.commit)
		if url, err := s.source.Try("remote", "get-url", "origin"); err == nil {
			s.clone.Run("remote", "set-url", "--", "origin", strings.TrimSpace(url))
		}
		if worktree.Err() != nil {
			return
		}
		m.Report("Filled the submodule " + prefix + s.name + ".")
		m.fillSubmodules(s.source, s.clone, prefix+s.name+"/")
	}
}

// fetchHead copies the commit that another clone is at, and keeps it under a ref.
func fetchHead(g git.Repo, from string) {
	if head := g.In(from).Resolve("HEAD"); !g.Has(head) {
		g.Setting("protocol.file.allow=always").Run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", from, "HEAD:refs/taskhost-landed/"+head)
	}
}
