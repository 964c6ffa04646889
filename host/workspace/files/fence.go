// Package files places paths against a task's fence, and reads and replaces files there.
//
// The fence is the task's folders, without the profile's. A path is judged after all
// of its links are followed, and is then opened in a way that no later link can
// redirect. A file is replaced atomically, and only once the change is in the log.
package files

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
	// InProfile says that it is one of taskhost's own files, such as the config or the grants.
	InProfile bool
	// RunsCommands says that other programs take commands or permissions from it: see [CommandNames].
	RunsCommands bool
	// Root is an existing folder that access to the file cannot leave.
	Root string

	umask fs.FileMode // for what is created at Path
}

// Locate resolves a path that is absolute, or relative to the task's folder or to "~".
func Locate(task *projections.State, caller config.Caller, path string) (*File, error) {
	home := caller.Env.Get("HOME")
	switch {
	case path == "":
		return nil, errors.New(`the argument "path" is required`)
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
	resolved := filepath.Join(existing, missing)
	if !utf8.ValidString(resolved) {
		return nil, fmt.Errorf("%q is not a UTF-8 path", resolved)
	}
	f := &File{Path: resolved, Name: resolved, Root: existing, Outside: true, umask: caller.Env.Umask()}
	if missing == "" {
		f.Root = filepath.Dir(existing)
	}
	for _, fence := range slices.Backward(append(RealPaths(task.Folders...), folder)) {
		rest, inside := Below(fence, f.Path)
		if !inside {
			continue
		}
		asked, _ := Below(task.Folder, path)
		f.Root, f.Outside = fence, false
		f.RunsCommands = HasCommandName(rest) || HasCommandName(asked)
		if fence == folder {
			f.Name = filepath.ToSlash(rest)
		}
		break
	}
	if slices.ContainsFunc(RealPaths(caller.DataDir, caller.ConfigDir), f.belongsTo) {
		f.Outside, f.InProfile, f.Name = true, true, f.Path
	}
	return f, nil
}

// belongsTo reports whether the file is part of one of the profile's folders.
// A task's own worktree may lie in such a folder, and is not part of it.
func (f *File) belongsTo(profile string) bool {
	rest, fenceInProfile := Below(profile, f.Root)
	inWorktree := !f.Outside && fenceInProfile && rest != "."
	return Holds(foldCase(profile), foldCase(f.Path)) && !inWorktree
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
			return existing, missing, Error(path, err)
		}
		target, linkErr := os.Readlink(path)
		switch {
		case linkErr != nil:
			path, missing = parent, filepath.Join(filepath.Base(path), missing)
			continue
		case !filepath.IsAbs(target):
			parent, err = filepath.EvalSymlinks(parent)
			if err != nil {
				return "", "", Error(path, err)
			}
			target = filepath.Join(parent, target)
		}
		path, links = filepath.Clean(target), links+1
	}
	return "", "", fmt.Errorf("%s: too many links", path)
}

// RealPaths resolves the links in those of paths that exist.
func RealPaths(paths ...string) []string {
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

// Holds reports whether path is folder or lies in it.
func Holds(folder, path string) bool {
	_, inside := Below(folder, path)
	return inside
}

// foldCase is for checks that must hold on file systems that ignore case.
func foldCase(path string) string {
	if runtime.GOOS == "linux" {
		return path
	}
	return strings.ToLower(path)
}

// CommandNames are the files and folders that version control, shells, editors and agents
// take commands or permissions from without being told to.
var CommandNames = []string{
	".git", ".gitconfig", ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml", ".hg", ".jj",
	".envrc", ".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile", ".ssh",
	".vscode", ".zed", ".idea", ".cursor", ".claude", ".codex", ".gemini", ".opencode", "opencode.json", ".mcp.json",
}

// HasCommandName reports whether a relative path has one of [CommandNames] in it.
func HasCommandName(relative string) bool {
	for name := range strings.SplitSeq(strings.ToLower(filepath.ToSlash(relative)), "/") {
		// Windows takes ".git." and ".git:stream" to mean ".git".
		name, _, _ = strings.Cut(name, ":")
		if slices.Contains(CommandNames, strings.TrimRight(name, ". ")) {
			return true
		}
	}
	return false
}

// Error restates a file error without the system call, under the name that the caller knows.
func Error(name string, err error) error {
	if err == nil {
		return nil
	}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		err = cause
	}
	return fmt.Errorf("%s: %w", name, err)
}
