package worktree

import (
	"context"
	"fmt"
	"strings"

	"taskhost/host/config"
)

const maxStatusLines = 40

// Status returns a folder's branch and its first changed files, as `git status --short` words them.
// It runs no program that the repository's config names.
func Status(ctx context.Context, folder string, env config.Env) (string, error) {
	g := gitIn(ctx, folder, env)
	// git status passes a touched file through its filter to see whether it has changed.
	var args []string
	settings, _ := g.run("config", "--name-only", "--get-regexp", `^filter\.`) // It fails if there are none.
	for setting := range strings.Lines(settings) {
		args = append(args, "--config-env="+strings.TrimSpace(setting)+"=TASKHOST_EMPTY")
	}
	g.env = g.env.With(map[string]string{"TASKHOST_EMPTY": ""})
	status, err := g.run(append(args, "-c", "color.status=false", "status", "--short", "--branch", "--no-ahead-behind", "--ignore-submodules=all")...)
	if err != nil {
		return "", err
	}
	lines := strings.Split(status, "\n")
	if len(lines) == 1 {
		lines = append(lines, "(no changes)")
	} else if more := len(lines) - maxStatusLines; more > 0 {
		lines = append(lines[:maxStatusLines], fmt.Sprintf("(and %d more)", more))
	}
	return strings.Join(lines, "\n"), nil
}
