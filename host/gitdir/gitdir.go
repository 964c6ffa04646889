// Package gitdir finds the git checkout that a folder lies in, and reads its settings, without running git.
package gitdir

import (
	"os"
	"path/filepath"
	"strings"

	"taskhost/host/safefile"
)

// Climb lists a folder and those above it, up to the top of its checkout. It returns nil outside a checkout.
func Climb(folder string) (folders []string) {
	for below := ""; folder != below; folder, below = filepath.Dir(folder), folder {
		folders = append(folders, folder)
		if IsTop(folder) {
			return folders
		}
	}
	return nil
}

// Top returns the top of the checkout that a folder lies in, or "" if there is none.
func Top(folder string) string {
	folders := Climb(folder)
	if folders == nil {
		return ""
	}
	return folders[len(folders)-1]
}

// IsTop reports whether a folder is the top of a checkout.
func IsTop(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

// Folders returns where git keeps the checkout at top. They differ for a
// worktree, which has its own HEAD and index and shares the rest.
func Folders(top string) (own, shared string) {
	own = filepath.Join(top, ".git")
	linked, ok := strings.CutPrefix(Read(own), "gitdir:")
	if !ok {
		return own, own
	}
	own = Path(linked, top, "")
	return own, Path(Read(filepath.Join(own, "commondir")), own, "")
}

// Path resolves a path that one of git's files names. A relative one starts in the folder base.
func Path(path, base, home string) string {
	path = strings.TrimSpace(path)
	if rest, ok := strings.CutPrefix(path, "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

const maxFile = 1 << 20

// Read returns the text of one of git's small files, or "" if it is missing, too large or not a regular file.
func Read(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	text, _ := safefile.ReadFile(path)
	return string(text)
}

// Settings returns each value that a git-config(1) file gives a name, in a section or its subsections. It leaves out empty ones.
func Settings(config, section, name string) (values []string) {
	inSection := false
	for line := range strings.Lines(strings.TrimPrefix(config, "\uFEFF")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			var heading string
			heading, line, _ = strings.Cut(line[1:], "]")
			heading, _, _ = strings.Cut(heading, " ")
			inSection = strings.EqualFold(heading, section)
		}
		key, text, _ := strings.Cut(line, "=")
		if !inSection || !strings.EqualFold(strings.TrimSpace(key), name) {
			continue
		}
		if quoted, ok := strings.CutPrefix(strings.TrimSpace(text), `"`); ok {
			text, _, _ = strings.Cut(quoted, `"`)
		} else if comment := strings.IndexAny(text, "#;"); comment >= 0 {
			text = text[:comment]
		}
		if value := strings.TrimSpace(text); value != "" {
			values = append(values, strings.ReplaceAll(value, `\\`, `\`))
		}
	}
	return values
}
