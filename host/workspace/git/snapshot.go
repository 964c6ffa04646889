package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"taskhost/host/gitdir"
	"taskhost/host/safefile"
)

// WithEmptyIndex returns a Repo that has a temporary index of its own, until remove is called.
func (g Repo) WithEmptyIndex() (_ Repo, remove func()) {
	scratch, err := os.MkdirTemp("", "taskhost-index-")
	g.Fail(err)
	g.Env = g.Env.With(map[string]string{"GIT_INDEX_FILE": filepath.Join(scratch, "index")})
	return g.Setting("core.sparseCheckout=false", "core.splitIndex=false", "core.safecrlf=false"), func() { _ = os.RemoveAll(scratch) }
}

// withIndexCopy is [Repo.WithEmptyIndex] with a copy of the checkout's index.
func (g Repo) withIndexCopy() (_ Repo, remove func()) {
	original := g.OwnPath("index")
	g, remove = g.WithEmptyIndex()
	info, err := os.Stat(original)
	if errors.Is(err, fs.ErrNotExist) {
		return g, remove
	}
	g.Fail(err)
	if g.Err() == nil {
		data, err := safefile.ReadFile(original)
		// Git trusts a file's size and time only if the index is newer, so the copy must be as old.
		index := g.Env.Get("GIT_INDEX_FILE")
		g.Fail(errors.Join(err, os.WriteFile(index, data, 0o600), os.Chtimes(index, info.ModTime(), info.ModTime())))
	}
	return g, remove
}

// StagedTree returns what is staged, as a tree. It leaves the index as it is.
func (g Repo) StagedTree() string {
	g, remove := g.withIndexCopy()
	defer remove()
	return g.Run("write-tree")
}

// Snapshot writes the tracked files, as they are on disk, and these untracked
// files into a tree. It changes nothing that git shows.
func (g Repo) Snapshot(untracked []string) (tree string) {
	g, remove := g.withIndexCopy()
	defer remove()
	g.revealHiddenEdits()
	g.addTracked()
	if len(untracked) > 0 {
		g.InputList(untracked).Run("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	return g.Run("write-tree")
}

// addTracked stages the tracked files. Git gives up if one is removed while it works,
// as by a person or another task's landing. The next try finds that file deleted.
func (g Repo) addTracked() {
	const tries = 5
	var err error
	for range tries {
		_, err = g.Try("add", "--update")
		if err == nil || !strings.Contains(err.Error(), "No such file or directory") {
			break
		}
	}
	g.Fail(err)
}

// revealHiddenEdits makes git look at the files that it was told to assume
// unchanged or to skip. Files that a sparse checkout leaves out stay skipped.
func (g Repo) revealHiddenEdits() {
	var hidden []string
	for _, entry := range g.List("ls-files", "-v", "-z") {
		tag, name, _ := strings.Cut(entry, " ")
		if strings.ContainsAny(tag, "hsS") && g.Holds(name) {
			hidden = append(hidden, name)
		}
	}
	if len(hidden) > 0 {
		g.InputList(hidden).Run("update-index", "--no-assume-unchanged", "-z", "--stdin")
		g.InputList(hidden).Run("update-index", "--no-skip-worktree", "-z", "--stdin")
	}
}

// Holds reports whether anything on disk has this name.
func (g Repo) Holds(name string) bool {
	_, err := os.Lstat(g.Path(name))
	return err == nil
}

// Untracked lists the files that git neither tracks nor ignores. It lists
// separately the folders that are git repositories of their own.
func (g Repo) Untracked() (files, repositories []string) {
	for _, name := range g.List("ls-files", "--others", "--exclude-standard", "-z") {
		if strings.HasSuffix(name, "/") {
			repositories = append(repositories, name)
		} else {
			files = append(files, name)
		}
	}
	return files, repositories
}

// SnapshotAll writes every file that is not ignored into a tree. The files of a
// repository inside the checkout count as ordinary ones, and its folder is returned.
func (g Repo) SnapshotAll() (tree string, repositories []string) {
	files, repositories := g.Untracked()
	for i := 0; i < len(repositories); i++ {
		folder := repositories[i]
		for _, name := range g.In(g.Path(folder)).List("ls-files", "--cached", "--others", "--exclude-standard", "-z") {
			info, err := os.Lstat(g.Path(folder + name))
			switch {
			case err != nil:
			case !info.IsDir():
				files = append(files, folder+name)
			case gitdir.IsTop(g.Path(folder + name)):
				repositories = append(repositories, folder+strings.TrimSuffix(name, "/")+"/")
			}
		}
	}
	return g.Snapshot(files), repositories
}

// Occupants returns what is on disk in the place of each name, tracked or not,
// ignored or not. That is the file itself, or a file where one of its folders would be.
func (g Repo) Occupants(changes []Change) []string {
	var found []string
	for _, change := range changes {
		end := 0
		for part := range strings.SplitAfterSeq(change.Name, "/") {
			end += len(part)
			name := change.Name[:end]
			info, err := os.Lstat(g.Path(name))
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
