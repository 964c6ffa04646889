package worktree

import (
	"fmt"
	"strings"
)

// submodule is a submodule's folder and the commit that the index has for it.
type submodule struct{ name, commit string }

func (g git) submodules() ([]submodule, error) {
	if !exists(g.path(".gitmodules")) {
		return nil, nil
	}
	entries, err := g.list("ls-files", "--stage", "-z")
	var found []submodule
	for _, entry := range entries {
		// Each entry is "MODE ID STAGE\tNAME".
		if rest, ok := strings.CutPrefix(entry, modeSubmodule+" "); ok {
			commit, _, _ := strings.Cut(rest, " ")
			_, name, _ := strings.Cut(rest, "\t")
			found = append(found, submodule{name, commit})
		}
	}
	return found, err
}

// fillSubmodules clones each submodule from the checkout's copy of it. That
// needs no network or login, and contacts no address that the repository names.
func (m Making) fillSubmodules(checkout, worktree git, prefix string) error {
	submodules, err := worktree.submodules()
	if err != nil {
		return err
	}
	for _, s := range submodules {
		source, clone := checkout.in(checkout.path(s.name)), worktree.in(worktree.path(s.name))
		if !exists(clone.dir) {
			continue // A sparse checkout leaves it out.
		}
		if !isRepository(source.dir) || !source.has(s.commit) {
			m.Tell(fmt.Sprintf("The submodule %s is empty, because your checkout lacks its commit. `git submodule update --init` would fetch it.", prefix+s.name))
			continue
		}
		if err := worktree.setting("protocol.file.allow=always").do("clone", "--quiet", "--no-checkout", "--origin=origin", "--", source.dir, clone.dir); err != nil {
			return err
		}
		if err := clone.do("checkout", "--quiet", "--detach", s.commit); err != nil {
			return err
		}
		if url, err := source.run("remote", "get-url", "origin"); err == nil {
			if err := clone.do("remote", "set-url", "--", "origin", url); err != nil {
				return err
			}
		}
		m.Report("Filled the submodule " + prefix + s.name + ".")
		if err := m.fillSubmodules(source, clone, prefix+s.name+"/"); err != nil {
			return err
		}
	}
	return nil
}

func (g git) has(commit string) bool { return g.do("cat-file", "-e", commit+"^{commit}") == nil }

// isPushed reports whether a remote branch has a commit.
func (g git) isPushed(commit string) (bool, error) {
	unpushed, err := g.run("rev-list", "-n1", commit, "--not", "--remotes", "--")
	return unpushed == "" && err == nil, err
}

// unsavedSubmodules finds the submodules of a worktree that have uncommitted
// changes, and those that are at a commit which exists nowhere else.
func unsavedSubmodules(checkout, worktree git) (changed, ahead []string, err error) {
	submodules, err := worktree.submodules()
	if err != nil {
		return nil, nil, err
	}
	for _, s := range submodules {
		source, clone := checkout.in(checkout.path(s.name)), worktree.in(worktree.path(s.name))
		if !isRepository(clone.dir) {
			continue
		}
		status, err := clone.run("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
		if err != nil {
			return nil, nil, err
		}
		head, err := clone.resolve("HEAD")
		if err != nil {
			return nil, nil, err
		}
		pushed, err := clone.isPushed(head)
		switch {
		case err != nil:
			return nil, nil, err
		case status != "":
			changed = append(changed, s.name)
		case !pushed && (!isRepository(source.dir) || !source.has(head)):
			ahead = append(ahead, s.name)
		}
	}
	return changed, ahead, nil
}

// fetchHead copies the commit that another clone is at, and keeps it under a ref.
func (g git) fetchHead(from string) error {
	head, err := g.in(from).resolve("HEAD")
	if err != nil || g.has(head) {
		return err
	}
	return g.setting("protocol.file.allow=always").do("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", from, "HEAD:refs/taskhost-landed/"+head)
}
