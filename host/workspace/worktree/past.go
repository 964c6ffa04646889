package worktree

import (
	"context"
	"path/filepath"
	"strconv"
	"time"

	"taskhost/host/config"
)

// Past asks git about the history of files in a checkout.
type Past struct {
	ctx context.Context
	env config.Env
}

// NewPast returns a Past that runs git in an environment.
func NewPast(ctx context.Context, env config.Env) Past { return Past{ctx, env} }

// Top returns the top of the checkout that holds a file, or "" if none does.
func (h Past) Top(path string) string {
	top, err := gitIn(h.ctx, filepath.Dir(path), h.env).run("rev-parse", "--show-toplevel")
	if err != nil {
		return ""
	}
	return filepath.FromSlash(top)
}

// CommittedBefore reports whether a commit from before some time touched a path.
// It goes by the author's date, which a rebase keeps.
func (h Past) CommittedBefore(path string, limit time.Time) (bool, error) {
	g := gitIn(h.ctx, filepath.Dir(path), h.env).setting("log.follow=false", "log.showSignature=false")
	dates, err := g.list("log", "-z", "--format=%at", "--ignore-missing", "HEAD", "--", ":(literal)"+filepath.Base(path))
	for _, date := range dates {
		if seconds, _ := strconv.ParseInt(date, 10, 64); seconds < limit.Unix() {
			return true, nil
		}
	}
	return false, err
}
