package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"taskhost/host/gitdir"
	"taskhost/host/workspace/files"
)

// maxSearched is how many entries of a task's folders are searched for protected
// names, nearest the top first. That takes a few milliseconds, once a turn.
const maxSearched = 5000

// unsearched are the folders that hold other people's code. Their settings configure nothing here.
var unsearched = []string{"node_modules", "vendor", "target", ".venv", "venv"}

// findProtected returns what must stay read-only besides the names at the top of
// each folder: such names further down, those that are known already, and whatever their repositories refer to.
func findProtected(folders, known []string, home string) []string {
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
			commands, submodules := readCheckout(top, home)
			found, repositories = append(found, commands...), append(repositories, submodules...)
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

// readCheckout returns the paths that git takes commands from in one checkout: its .git, the real
// one of a worktree or submodule, its hooks and included config. It also returns its submodules.
func readCheckout(top, home string) (commands, submodules []string) {
	paths := func(config, section, name, base string) []string {
		values := gitdir.Settings(config, section, name)
		for i, value := range values {
			values[i] = gitdir.Path(value, base, home)
		}
		return values
	}
	own, shared := gitdir.Folders(top)
	config := gitdir.Read(filepath.Join(shared, "config"))
	commands = slices.Concat(
		[]string{filepath.Join(top, ".git"), own, shared},
		paths(config, "core", "hooksPath", top), paths(config, "include", "path", shared), paths(config, "includeIf", "path", shared),
	)
	return commands, paths(gitdir.Read(filepath.Join(top, ".gitmodules")), "submodule", "path", top)
}
