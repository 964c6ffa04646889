package tools

import (
	"os"
	"path/filepath"
	"strings"
)

// taskPaths implements [permission.Paths].
type taskPaths struct{ *Box }

func (p taskPaths) Inside(path string) bool {
	if !filepath.IsAbs(path) {
		path = "./" + path // a quoted "~" is a name like any other
	}
	f, err := p.Locate(path)
	if err != nil {
		// Any word is tried as a path. One that cannot be looked up, such as a long pattern, names no file.
		_, err = os.Stat(filepath.Join(p.task.State().Folder, path))
		return err != nil && !filepath.IsAbs(path)
	}
	return !f.Outside
}

func (p taskPaths) Glob(pattern string) []string {
	// The folder's own name may have characters that mean something in a pattern.
	folder := p.task.State().Folder + string(filepath.Separator)
	quoted := strings.NewReplacer(`\`, `\\`, `[`, `\[`, `*`, `\*`, `?`, `\?`)
	pattern = strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(pattern)
	if !filepath.IsAbs(pattern) {
		pattern = quoted.Replace(folder) + pattern
	}
	matches, _ := filepath.Glob(pattern) // it is well formed, since all else is quoted
	for i, match := range matches {
		matches[i] = strings.TrimPrefix(match, folder)
	}
	return matches
}
