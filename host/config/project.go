package config

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Project holds a person's settings for one folder and everything below it.
type Project struct {
	// Setup is a shell command that makes a new worktree ready for work.
	Setup string `toml:"setup"`
}

func checkProjectPath(path string) error {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
		return fmt.Errorf("projects.%q: give the folder's whole path, or start it with ~/", path)
	}
	return nil
}

// SetUpFor returns the set-up command of the innermost project that holds a
// folder, and the relative path that leads up from the folder to that project.
func (c *Config) SetUpFor(folder string, env Env) (script, up string) {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return "", ""
	}
	for path, project := range c.Projects {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(env.Home(), rest)
		}
		path, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		down, err := filepath.Rel(path, folder)
		if err != nil || !filepath.IsLocal(down) {
			continue
		}
		way, err := filepath.Rel(folder, path)
		if err == nil && (up == "" || len(way) < len(up)) {
			script, up = project.Setup, way
		}
	}
	return script, up
}
