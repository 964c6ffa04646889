package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
)

// maxOutput bounds what is kept of one git command's output.
const maxOutput = 256 << 20

var errTooLong = errors.New("git's output is too long")

// git runs git in one folder. Its methods return changed copies.
type git struct {
	ctx      context.Context
	dir      string
	env      config.Env
	settings []string // "-c" arguments

	stdin          io.Reader
	stdout, stderr io.Writer // set to stream the output
}

// gitIn drops the variables that would point git at another repository, as
// they do when taskhost is started from a hook. It also turns hooks off: they
// may be files of the checkout, and nobody has allowed them to run.
func gitIn(ctx context.Context, dir string, env config.Env) git {
	env = env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_DIFF_OPTS")
	env = env.With(map[string]string{"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"})
	g := git{ctx: ctx, dir: dir, env: env}
	return g.setting("core.hooksPath="+os.DevNull, "core.fsmonitor=false", "core.quotePath=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false")
}

// setting overrides git's configuration, with pairs written as NAME=VALUE.
func (g git) setting(pairs ...string) git {
	g.settings = slices.Clone(g.settings)
	for _, pair := range pairs {
		g.settings = append(g.settings, "-c", pair)
	}
	return g
}

// in runs git in another folder, with that folder's own index.
func (g git) in(dir string) git { return gitIn(g.ctx, dir, g.env) }

// path returns the file that git knows by this name. g must be at the top of its checkout.
func (g git) path(name string) string { return filepath.Join(g.dir, filepath.FromSlash(name)) }

// input gives the next command its standard input.
func (g git) input(text string) git {
	g.stdin = strings.NewReader(text)
	return g
}

// inputList gives the next command a list of items that each end in a NUL.
func (g git) inputList(items []string) git { return g.input(strings.Join(items, "\x00") + "\x00") }

// uncancellable is for work that has to finish once it has begun.
func (g git) uncancellable() git {
	g.ctx = context.WithoutCancel(g.ctx)
	return g
}

// failure is a git command that did not succeed.
type failure struct {
	command, said string
	cause         error
}

func (f failure) Error() string {
	return fmt.Sprintf("git %s: %.1000s", f.command, cmp.Or(f.said, f.cause.Error()))
}

func (f failure) Unwrap() error { return f.cause }

// exitedWith reports whether err is git's exit with this code.
func exitedWith(err error, code int) bool {
	exit, ok := errors.AsType[proc.Exit](err)
	return ok && exit.Code == code
}

// output returns exactly what a command printed, even if it failed.
func (g git) output(args ...string) (string, error) {
	var out, problems capped
	command := proc.Command{
		Args: slices.Concat([]string{"git"}, g.settings, args),
		Dir:  g.dir, Env: g.env, Stdin: g.stdin, Stdout: &out, Stderr: &problems,
	}
	if g.stdout != nil {
		command.Stdout = g.stdout
	}
	if g.stderr != nil {
		command.Stderr = io.MultiWriter(&problems, g.stderr)
	}
	err := proc.Run(g.ctx, command)
	switch {
	case g.ctx.Err() != nil:
		return "", g.ctx.Err()
	case err != nil:
		said := problems.data.String()
		said = said[strings.LastIndexByte(said, '\r')+1:] // without the progress meter
		said = strings.TrimPrefix(strings.TrimSpace(said), "fatal: ")
		err = failure{args[0], strings.ToValidUTF8(said, "?"), err}
	case out.full:
		err = errTooLong
	}
	return out.data.String(), err
}

// run returns a command's output without its last newline.
func (g git) run(args ...string) (string, error) {
	out, err := g.output(args...)
	return strings.TrimSuffix(out, "\n"), err
}

// do runs a command for its effect.
func (g git) do(args ...string) error {
	_, err := g.output(args...)
	return err
}

// list runs a command that ends each item of its output with a NUL.
func (g git) list(args ...string) ([]string, error) {
	out, err := g.output(args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// resolve returns the object that a revision names, or "" if there is none.
func (g git) resolve(revision string) (string, error) {
	id, err := g.run("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if exitedWith(err, 1) {
		return "", nil
	}
	return id, err
}

// gitPath returns where git keeps one of its own files for this checkout.
func (g git) gitPath(name string) (string, error) {
	return g.run("rev-parse", "--path-format=absolute", "--git-path", name)
}

// commitTree makes a commit that is only a means to merge or keep a tree. No branch gets it.
func (g git) commitTree(tree string, parents ...string) (string, error) {
	g.env = g.env.With(map[string]string{
		"GIT_AUTHOR_NAME": "taskhost", "GIT_AUTHOR_EMAIL": "taskhost@localhost",
		"GIT_COMMITTER_NAME": "taskhost", "GIT_COMMITTER_EMAIL": "taskhost@localhost",
	})
	args := []string{"commit-tree", "-m", "Uncommitted files", tree}
	for _, parent := range slices.Compact(slices.Clone(parents)) {
		args = append(args, "-p", parent)
	}
	return g.run(args...)
}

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
