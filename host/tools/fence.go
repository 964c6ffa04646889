package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"taskhost/host/config"
	"taskhost/projections"
)

const (
	maxLinks = 40
	maxPath  = 4096
)

// File is a path placed against a task's fence. It need not exist.
type File struct {
	// Path is absolute, with every symlink followed, a dangling one too.
	Path string
	// Name is Path for a person: from the task's folder, if it lies there.
	Name string
	// Outside says that it is in none of the task's folders, or is in the profile.
	Outside bool

	root    string // an existing folder that access cannot leave
	profile bool
	potent  bool
}

// Potent reports whether changing the file would run code or grant permission later.
func (f *File) Potent() bool { return f.potent }

// Locate resolves a path that is absolute or relative to the task's folder.
func (b *Box) Locate(path string) (*File, error) {
	return Locate(b.task.State(), b.currentCaller(), path)
}

// Locate is [Box.Locate] for a task that has no worker.
func Locate(task *projections.State, caller config.Caller, path string) (*File, error) {
	switch home := caller.Env.Get("HOME"); {
	case path == "":
		return nil, required("path")
	case len(path) > maxPath || strings.ContainsRune(path, 0):
		return nil, fmt.Errorf("%.80q is not a path", path)
	case home != "" && strings.HasPrefix(path+"/", "~/"):
		path = filepath.Join(home, path[1:])
	case !filepath.IsAbs(path):
		path = filepath.Join(task.Folder, path)
	}
	folder, err := filepath.EvalSymlinks(task.Folder)
	if err != nil {
		return nil, fmt.Errorf("the task's folder %s does not exist", task.Folder)
	}
	existing, missing, err := resolve(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	f := &File{Path: filepath.Join(existing, missing), root: existing, Outside: true}
	f.Name = f.Path
	if !utf8.ValidString(f.Path) {
		return nil, fmt.Errorf("%q is not a UTF-8 path", f.Path)
	}
	if missing == "" {
		f.root = filepath.Dir(existing)
	}
	for _, fence := range slices.Backward(append(realPaths(task.Folders...), folder)) {
		if rest, ok := Below(fence, f.Path); ok {
			asked, _ := Below(task.Folder, path)
			f.root, f.Outside, f.potent = fence, false, isPotent(rest) || isPotent(asked)
			if fence == folder {
				f.Name = filepath.ToSlash(rest)
			}
			break
		}
	}
	// A task's own worktree may lie in the profile, and is not part of it.
	for _, private := range realPaths(caller.DataDir, caller.ConfigDir) {
		rest, own := Below(private, f.root)
		if _, in := Below(foldCase(private), foldCase(f.Path)); in && (f.Outside || !own || rest == ".") {
			f.Outside, f.profile, f.Name = true, true, f.Path
		}
	}
	return f, nil
}

// RealPath follows every link in an absolute path, which need not exist. One
// that cannot be followed is returned as it is, to fail where it is used.
func RealPath(path string) string {
	existing, missing, err := resolve(filepath.Clean(path))
	if err != nil {
		return path
	}
	return filepath.Join(existing, missing)
}

// resolve splits a clean absolute path into its real existing part and the rest.
func resolve(path string) (existing, missing string, err error) {
	for links := 0; links <= maxLinks; {
		existing, err = filepath.EvalSymlinks(path)
		parent := filepath.Dir(path)
		if !errors.Is(err, fs.ErrNotExist) || parent == path {
			return existing, missing, plain(path, err)
		}
		target, linkErr := os.Readlink(path)
		switch {
		case linkErr != nil:
			path, missing = parent, filepath.Join(filepath.Base(path), missing)
			continue
		case !filepath.IsAbs(target):
			parent, err = filepath.EvalSymlinks(parent)
			if err != nil {
				return "", "", plain(path, err)
			}
			target = filepath.Join(parent, target)
		}
		path, links = filepath.Clean(target), links+1
	}
	return "", "", fmt.Errorf("%s: too many links", path)
}

// realPaths resolves the links in those of paths that exist.
func realPaths(paths ...string) []string {
	var found []string
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
			found = append(found, resolved)
		}
	}
	return found
}

// Below returns path relative to folder, if it is folder or lies in it.
func Below(folder, path string) (string, bool) {
	rest, err := filepath.Rel(folder, path)
	if err != nil || !filepath.IsLocal(rest) {
		return "", false
	}
	return rest, true
}

// foldCase is for checks that must hold on file systems that ignore case.
func foldCase(path string) string {
	if runtime.GOOS == "linux" {
		return path
	}
	return strings.ToLower(path)
}

// potentNames are the files and folders that git, shells, editors and agents
// take commands or permissions from without being told to.
var potentNames = []string{
	".git", ".gitconfig", ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml",
	".envrc", ".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile", ".ssh",
	".vscode", ".zed", ".idea", ".cursor", ".claude", ".codex", ".gemini", ".opencode", "opencode.json", ".mcp.json",
}

func isPotent(relative string) bool {
	for name := range strings.SplitSeq(strings.ToLower(filepath.ToSlash(relative)), "/") {
		// Windows takes ".git." and ".git:stream" to mean ".git".
		name, _, _ = strings.Cut(name, ":")
		if slices.Contains(potentNames, strings.TrimRight(name, ". ")) {
			return true
		}
	}
	return false
}

// plain restates a file error without the system call, under the name that the caller knows.
func plain(name string, err error) error {
	if err == nil {
		return nil
	}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		err = cause
	}
	return fmt.Errorf("%s: %w", name, err)
}
