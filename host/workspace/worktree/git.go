package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
)

// maxOutput bounds what is kept of one git command's output.
const maxOutput = 64 << 20

// git runs git in one folder.
type git struct {
	ctx context.Context
	dir string
	env config.Env
}

// gitIn drops the variables that would point git at another repository, as
// they do when taskhost is started from a hook.
func gitIn(ctx context.Context, dir string, env config.Env) git {
	env = env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_DIFF_OPTS")
	return git{ctx, dir, env.With(map[string]string{"GIT_OPTIONAL_LOCKS": "0"})}
}

// run returns the output without its last newline. Hooks are off: they may be
// files of the checkout, and nobody has allowed them to run.
func (g git) run(args ...string) (string, error) {
	var out, problems capped
	err := proc.Run(g.ctx, proc.Command{
		Args: append([]string{"git", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"}, args...),
		Dir:  g.dir, Env: g.env, Stdout: &out, Stderr: &problems,
	})
	switch said := strings.TrimSpace(problems.data.String()); {
	case g.ctx.Err() != nil:
		return "", g.ctx.Err()
	case err != nil && said != "":
		return "", fmt.Errorf("git %s: %.1000s", args[0], strings.ToValidUTF8(strings.TrimPrefix(said, "fatal: "), "?"))
	case err != nil:
		return "", fmt.Errorf("git %s: %w", args[0], err)
	case out.full:
		return out.data.String(), errTooLong
	}
	return strings.TrimSuffix(out.data.String(), "\n"), nil
}

var errTooLong = errors.New("git's output is too long")

// capped keeps the first maxOutput bytes written to it.
type capped struct {
	data bytes.Buffer
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := maxOutput - c.data.Len()
	c.full = c.full || len(p) > room
	c.data.Write(p[:min(len(p), room)])
	return len(p), nil
}
