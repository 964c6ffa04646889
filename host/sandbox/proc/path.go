package proc

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"taskhost/host/config"
)

// LookPath finds an executable: a path from dir, or a bare name on env's PATH.
// Relative PATH entries are skipped, so a checkout cannot supply a program
// merely by being the working folder. The error wraps [exec.ErrNotFound].
func LookPath(name, dir string, env config.Env) (string, error) {
	if filepath.Base(name) != name {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		if path, ok := executable(name, env); ok {
			return filepath.Abs(path)
		}
		return "", notFound(name + " is not an executable file")
	}
	for _, folder := range filepath.SplitList(env.Get("PATH")) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, ok := executable(filepath.Join(folder, name), env); ok {
			return path, nil
		}
	}
	return "", notFound(fmt.Sprintf("%q is not on PATH", name))
}

type notFound string

func (e notFound) Error() string { return string(e) }
func (notFound) Unwrap() error   { return exec.ErrNotFound }
