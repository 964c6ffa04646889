package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/host/gitdir"
	"taskhost/host/safefile"
	"taskhost/host/workspace/files"
)

// maxSearched is how many entries of a task's folders are searched for protected
// names, nearest the top first. That takes a few milliseconds, once a turn.
const maxSearched = 5000

// unsearched are the folders that hold other people's code. Their settings configure nothing here.
var unsearched = []string{"node_modules", "vendor", "target", ".venv", "venv"}

// findProtected returns what must stay read-only besides the names at the top of
// each folder: such names further down, those that are known already, and whatever their repositories refer to.
func findProtected(folders, known []string) []string {
	found := slices.Clone(known)
	var repositories []string
	for _, path := range known {
		if filepath.Base(path) == ".git" {
			repositories = append(repositories, filepath.Dir(path))
		}
	}
	for _, folder := range folders {
		if top := gitdir.Top(folder); top != "" {
			repositories = append(repositories, top)
		}
	}
	queue := slices.Clone(folders)
	for budget := maxSearched; len(queue) > 0 && budget > 0; queue = queue[1:] {
		entries := firstEntries(queue[0], budget)
		budget -= len(entries) + 10 // opening a folder costs as much as several entries
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			switch {
			case entry.Name() == ".git":
				repositories = append(repositories, queue[0])
			case slices.Contains(files.CommandNames, entry.Name()):
				found = append(found, path)
			case entry.IsDir() && !slices.Contains(unsearched, entry.Name()):
				queue = append(queue, path)
			}
		}
	}
	for seen := map[string]bool{}; len(repositories) > 0 && len(seen) < maxSearched; repositories = repositories[1:] {
		if top := files.RealPath(repositories[0]); !seen[top] {
			seen[top] = true
			found = append(found, gitFiles(top)...)
			repositories = append(repositories, pathsIn(filepath.Join(top, ".gitmodules"), "path =", top)...)
		}
	}
	return found
}

func firstEntries(folder string, limit int) []os.DirEntry {
	dir, err := os.Open(folder + "/.") //nolint:forbidigo // with that ending it can only be a folder
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(limit) // what cannot be listed, a command cannot list either
	return entries
}

// gitFiles returns the paths that git takes commands from in one checkout: its
// .git, the real one of a worktree or submodule, its hooks and included config.
func gitFiles(top string) []string {
	gitDirs := []string{filepath.Join(top, ".git")}
	gitDirs = append(gitDirs, pathsIn(gitDirs[0], "gitdir:", top)...)
	own := gitDirs[len(gitDirs)-1]
	gitDirs = append(gitDirs, pathsIn(filepath.Join(own, "commondir"), "", own)...)
	common := gitDirs[len(gitDirs)-1]
	settings := filepath.Join(common, "config")
	return slices.Concat(gitDirs, pathsIn(settings, "hookspath =", top), pathsIn(settings, "path =", common))
}

// pathsIn returns the paths that follow a key on the lines of one of git's own
// files. The key is in lower case, and relative paths start from base.
func pathsIn(file, key, base string) []string {
	if info, err := os.Stat(file); err != nil || info.Size() > 1<<20 {
		return nil
	}
	text, _ := safefile.ReadFile(file) // a folder names nothing
	var paths []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if name, value, assigns := strings.Cut(line, "="); assigns && strings.HasSuffix(key, "=") {
			line = strings.TrimSpace(name) + " =" + value
		}
		if len(line) <= len(key) || !strings.EqualFold(line[:len(key)], key) {
			continue
		}
		path := strings.Trim(strings.TrimSpace(line[len(key):]), `"`)
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}
