package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"taskhost/host/config"
)

const maxStatusLines = 40

// Status returns a folder's branch and its first changed files, as `git status --short` words them.
// It runs no program that the repository's config names.
func Status(ctx context.Context, folder string, env config.Env) (string, error) {
	g := Open(ctx, folder, env.With(map[string]string{"TASKHOST_EMPTY": ""})).Setting("color.status=false")
	// git status passes a touched file through its filter to see whether it has changed.
	for setting := range strings.Lines(g.Find("config", "--name-only", "--get-regexp", `^filter\.`)) {
		g.settings = append(g.settings, "--config-env="+strings.TrimSpace(setting)+"=TASKHOST_EMPTY")
	}
	lines := strings.Split(g.Run("status", "--short", "--branch", "--no-ahead-behind", "--ignore-submodules=all"), "\n")
	if len(lines) == 1 {
		lines = append(lines, "(no changes)")
	} else if more := len(lines) - maxStatusLines; more > 0 {
		lines = append(lines[:maxStatusLines], fmt.Sprintf("(and %d more)", more))
	}
	if err := g.Err(); err != nil {
		return "", err
	}
	return strings.Join(lines, "\n"), nil
}

// CommittedBefore reports whether a commit from before some time touched a file.
// It goes by the author's date, which a rebase keeps.
func CommittedBefore(ctx context.Context, env config.Env, path string, limit time.Time) (bool, error) {
	g := Open(ctx, filepath.Dir(path), env).Setting("log.follow=false", "log.showSignature=false")
	dates := g.List("log", "-z", "--format=%at", "--ignore-missing", "HEAD", "--", ":(literal)"+filepath.Base(path))
	return slices.ContainsFunc(dates, func(date string) bool {
		seconds, _ := strconv.ParseInt(date, 10, 64)
		return seconds < limit.Unix()
	}), g.Err()
}
