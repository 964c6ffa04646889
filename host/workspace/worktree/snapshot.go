package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"taskhost/host/safefile"
)

// withEmptyIndex calls use with a git that has a temporary index of its own.
func (g git) withEmptyIndex(use func(git) error) error {
	scratch, err := os.MkdirTemp("", "taskhost-index-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	g.env = g.env.With(map[string]string{"GIT_INDEX_FILE": filepath.Join(scratch, "index")})
	return use(g.setting("core.sparseCheckout=false", "core.splitIndex=false", "core.safecrlf=false"))
}

// withIndexCopy calls use with a git that has a temporary copy of the checkout's index.
func (g git) withIndexCopy(use func(git) error) error {
	original, err := g.gitPath("index")
	if err != nil {
		return err
	}
	return g.withEmptyIndex(func(g git) error {
		info, err := os.Stat(original)
		if errors.Is(err, fs.ErrNotExist) {
			return use(g)
		} else if err != nil {
			return err
		}
		data, err := safefile.ReadFile(original)
		// Git trusts a file's size and time only if the index is newer, so the copy must be as old.
		index := g.env.Get("GIT_INDEX_FILE")
		err = errors.Join(err, os.WriteFile(index, data, 0o600), os.Chtimes(index, info.ModTime(), info.ModTime()))
		if err != nil {
			return err
		}
		return use(g)
	})
}

// stagedTree returns what is staged, as a tree. It leaves the index as it is.
func (g git) stagedTree() (tree string, err error) {
	err = g.withIndexCopy(func(g git) error {
		tree, err = g.run("write-tree")
		return err
	})
	return tree, err
}

// snapshot writes the tracked files, as they are on disk, and these untracked
// files into a tree. It changes nothing that git shows.
func (g git) snapshot(untracked []string) (tree string, err error) {
	err = g.withIndexCopy(func(g git) error {
		if err := g.revealHiddenEdits(); err != nil {
			return err
		}
		if err := g.do("add", "--update"); err != nil {
			return err
		}
		if len(untracked) > 0 {
			if err := g.inputList(untracked).do("update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
				return err
			}
		}
		tree, err = g.run("write-tree")
		return err
	})
	return tree, err
}

// revealHiddenEdits makes git look at the files that it was told to assume
// unchanged or to skip. Files that a sparse checkout leaves out stay skipped.
func (g git) revealHiddenEdits() error {
	entries, err := g.list("ls-files", "-v", "-z")
	if err != nil {
		return err
	}
	var hidden []string
	for _, entry := range entries {
		tag, name, _ := strings.Cut(entry, " ")
		if strings.ContainsAny(tag, "hsS") && exists(g.path(name)) {
			hidden = append(hidden, name)
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return errors.Join(
		g.inputList(hidden).do("update-index", "--no-assume-unchanged", "-z", "--stdin"),
		g.inputList(hidden).do("update-index", "--no-skip-worktree", "-z", "--stdin"),
	)
}

// untracked lists the files that git neither tracks nor ignores, and apart from
// them the folders that are git repositories of their own.
func (g git) untracked() (files, repositories []string, err error) {
	names, err := g.list("ls-files", "--others", "--exclude-standard", "-z")
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			repositories = append(repositories, name)
		} else {
			files = append(files, name)
		}
	}
	return files, repositories, err
}

// snapshotCheckout writes a person's files into a tree. Repositories that they keep inside are left out.
func (g git) snapshotCheckout() (string, error) {
	files, _, err := g.untracked()
	if err != nil {
		return "", err
	}
	return g.snapshot(files)
}

// snapshotWork writes a task's files into a tree. If the task made a repository
// inside the worktree, its files count as ordinary ones, and its folder is returned.
func (g git) snapshotWork() (tree string, repositories []string, err error) {
	files, repositories, err := g.untracked()
	if err != nil {
		return "", nil, err
	}
	for i := 0; i < len(repositories); i++ {
		folder := repositories[i]
		names, err := g.in(g.path(folder)).list("ls-files", "--cached", "--others", "--exclude-standard", "-z")
		if err != nil {
			return "", nil, err
		}
		for _, name := range names {
			info, err := os.Lstat(g.path(folder + name))
			switch {
			case err != nil:
			case !info.IsDir():
				files = append(files, folder+name)
			case isRepository(g.path(folder + name)):
				repositories = append(repositories, folder+strings.TrimSuffix(name, "/")+"/")
			}
		}
	}
	tree, err = g.snapshot(files)
	return tree, repositories, err
}

// occupants returns what is on disk in the place of each name, tracked or not,
// ignored or not. That is the file itself, or a file where one of its folders would be.
func (g git) occupants(changes []treeChange) []string {
	var found []string
	for _, change := range changes {
		end := 0
		for part := range strings.SplitAfterSeq(change.name, "/") {
			end += len(part)
			name := change.name[:end]
			info, err := os.Lstat(g.path(name))
			if err != nil {
				break
			}
			if !info.IsDir() {
				found = append(found, strings.TrimSuffix(name, "/"))
				break
			}
		}
	}
	return found
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isRepository(folder string) bool { return exists(filepath.Join(folder, ".git")) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
