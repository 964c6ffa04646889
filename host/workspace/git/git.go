// Package git runs git, and builds snapshots and merges from its commands.
//
// Work with git reads like a shell script under "set -e". Once a command has failed,
// later ones do not run and return nothing, and [Repo.Err] has the failure. So check
// Err before returning a result, and before doing anything other than running git.
package git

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
	"time"

	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
)

// maxOutput bounds what is kept of one command's output.
const maxOutput = 256 << 20

// ErrTooLong is the failure of a command that printed more than is kept.
var ErrTooLong = errors.New("git's output is too long")

// Repo runs git in one folder. The copies that its methods return share its failure. It is for one goroutine.
type Repo struct {
	Dir string
	Env config.Env
	// Stdin is the input of each command. Stdout and Stderr can be set to stream its output.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	ctx      context.Context
	settings []string // "-c" arguments
	*session
}

// session is what the copies of a Repo share.
type session struct {
	failure error
	pool    *proc.Pool
	closing *time.Timer // closes pool, unless another command comes first
}

// linger is how long a supervisor waits for the next command. Starting one takes longer than most commands do.
const linger = 50 * time.Millisecond

func (s *session) run(ctx context.Context, c proc.Command) error {
	if s.closing == nil || !s.closing.Stop() {
		s.pool = new(proc.Pool)
	}
	p, err := s.pool.Start(ctx, c)
	if err == nil {
		err = p.Wait()
	}
	s.closing = time.AfterFunc(linger, s.pool.Close)
	return err
}

// Open drops the variables that would point git at another repository, as
// they do when taskhost is started from a hook. It also turns hooks off: they
// may be files of the checkout, and nobody has allowed them to run.
func Open(ctx context.Context, dir string, env config.Env) Repo {
	env = env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_DIFF_OPTS")
	env = env.With(map[string]string{"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"})
	g := Repo{Dir: dir, Env: env, ctx: ctx, session: new(session)}
	return g.Setting("core.hooksPath="+os.DevNull, "core.fsmonitor=false", "core.quotePath=false", "submodule.recurse=false", "gc.auto=0", "maintenance.auto=false")
}

// Essentials returns the variables that lead to git and to the person's settings. They hold no secret, so they can be stored.
func Essentials(env config.Env) (essentials config.Env) {
	for _, name := range []string{"PATH", "PATHEXT", "SystemRoot", "HOME", "USERPROFILE", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"} {
		if value := env.Get(name); value != "" {
			essentials = append(essentials, name+"="+value)
		}
	}
	return essentials
}

// Err returns the first failure, or else the context's error.
func (g Repo) Err() error { return cmp.Or(g.failure, g.ctx.Err()) }

// Fail stops the work, unless err is nil or something has already failed.
func (g Repo) Fail(err error) { g.failure = cmp.Or(g.Err(), err) }

// Failf is [Repo.Fail] with a formatted error.
func (g Repo) Failf(format string, args ...any) { g.Fail(fmt.Errorf(format, args...)) }

// Regardless returns a Repo for clearing up, which neither an earlier failure nor a cancel stops.
func (g Repo) Regardless() Repo { return Open(context.WithoutCancel(g.ctx), g.Dir, g.Env) }

// In runs git in another folder, with that folder's own index.
func (g Repo) In(dir string) Repo {
	other := Open(g.ctx, dir, g.Env)
	other.session = g.session
	return other
}

// Setting overrides git's configuration, with pairs written as NAME=VALUE.
func (g Repo) Setting(pairs ...string) Repo {
	g.settings = slices.Clone(g.settings)
	for _, pair := range pairs {
		g.settings = append(g.settings, "-c", pair)
	}
	return g
}

// Input gives the next command its standard input.
func (g Repo) Input(text string) Repo {
	g.Stdin = strings.NewReader(text)
	return g
}

// InputList gives the next command a list of items that each end in a NUL.
func (g Repo) InputList(items []string) Repo { return g.Input(strings.Join(items, "\x00") + "\x00") }

// Path returns the file that git knows by this name. g must be at the top of its checkout.
func (g Repo) Path(name string) string { return filepath.Join(g.Dir, filepath.FromSlash(name)) }

// Command returns a command for a caller that starts it itself.
func (g Repo) Command(args ...string) proc.Command {
	return proc.Command{Args: slices.Concat([]string{"git"}, g.settings, args), Dir: g.Dir, Env: g.Env, Stdin: g.Stdin}
}

// Try returns exactly what a command printed, even if it failed. A failure is left to the caller, and stops nothing.
func (g Repo) Try(args ...string) (string, error) {
	if err := g.Err(); err != nil {
		return "", err
	}
	var out, problems capped
	command := g.Command(args...)
	command.Stdout = cmp.Or[io.Writer](g.Stdout, &out)
	command.Stderr = io.MultiWriter(&problems, cmp.Or(g.Stderr, io.Discard))
	err := g.run(g.ctx, command)
	switch {
	case g.ctx.Err() != nil:
		return "", g.ctx.Err()
	case err != nil:
		said := problems.data.String()
		said = said[strings.LastIndexByte(said, '\r')+1:] // without the progress meter
		said = strings.TrimPrefix(strings.TrimSpace(said), "fatal: ")
		err = failure{args[0], strings.ToValidUTF8(said, "?"), err}
	case out.full:
		err = ErrTooLong
	}
	return out.data.String(), err
}

// Output returns exactly what a command printed.
func (g Repo) Output(args ...string) string {
	out, err := g.Try(args...)
	if err != nil {
		g.Fail(err)
		return ""
	}
	return out
}

// Run returns a command's output without its last newline.
func (g Repo) Run(args ...string) string { return strings.TrimSuffix(g.Output(args...), "\n") }

// List runs a command that ends each item of its output with a NUL.
func (g Repo) List(args ...string) []string { return Split(g.Output(args...)) }

// Split returns the items of a list in which each ends in a NUL.
func Split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
}

// Find is [Repo.Run] for a command that exits with 1 when it finds nothing.
func (g Repo) Find(args ...string) string {
	out, err := g.Try(args...)
	if !exitedWith(err, 1) {
		g.Fail(err)
	}
	return strings.TrimSuffix(out, "\n")
}

// Resolve returns the object that a revision names, or "" if there is none.
func (g Repo) Resolve(revision string) string {
	return g.Find("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
}

// Has reports whether the repository has a commit.
func (g Repo) Has(commit string) bool { return g.Resolve(commit+"^{commit}") != "" }

// IsPushed reports whether a remote branch has a commit.
func (g Repo) IsPushed(commit string) bool {
	return g.Run("rev-list", "-n1", commit, "--not", "--remotes", "--") == ""
}

// IsOn reports whether a setting is true.
func (g Repo) IsOn(setting string) bool { return g.Find("config", "--type=bool", setting) == "true" }

// OwnPath returns where git keeps one of its own files for this checkout.
func (g Repo) OwnPath(name string) string {
	return g.Run("rev-parse", "--path-format=absolute", "--git-path", name)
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
