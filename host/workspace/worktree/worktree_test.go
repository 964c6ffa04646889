package worktree

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/sandbox/proc"
)

func TestMain(m *testing.M) {
	proc.Main()
	goleak.VerifyTestMain(m)
}

type repository struct {
	*testing.T
	top   string
	env   config.Env
	store Store
}

func newRepository(t *testing.T) repository {
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs git and sh")
	}
	t.Parallel()
	r := repository{t, t.TempDir(), config.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}, Store{Data: t.TempDir()}}
	r.sh(r.top, `git config --global user.name a; git config --global user.email a@example.com
		git config --global init.defaultBranch main; git config --global protocol.file.allow always; git init -q
		mkdir sub; echo one >sub/a; echo x >gone; echo x >link; seq 9 >lines; echo built >.gitignore; git add .; git commit -qm first
		printf '#!/bin/sh\ntouch "$HOME/hooked"' >.git/hooks/post-checkout; chmod +x .git/hooks/post-checkout`)
	return r
}

func (r repository) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// expect runs a script and compares what it prints.
func (r repository) expect(dir, script, want string) {
	r.Helper()
	if got := r.sh(dir, script); got != want {
		r.Errorf("%s printed\n%s\nwant\n%s", script, got, want)
	}
}

// expectNoWorktrees checks that nothing is left of any task's worktree, or of a transaction.
func (r repository) expectNoWorktrees() {
	r.Helper()
	r.expect(r.top, `git for-each-ref | grep taskhost || true; git worktree list | wc -l | tr -d ' '; find . -name '.taskhost-*'`, "1\n")
	r.expect(r.store.Data, `find . -path './worktrees/*' -o -path './landings/open/*'`, "")
}

func (r repository) sh(dir, script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (r repository) plan() (*event.Worktree, Making) {
	w, folder, err := Plan(r.Context(), r.env, filepath.Join(r.top, "sub"), r.store.Folder(), event.NewID())
	if err != nil || folder != filepath.Join(w.Path, "sub") {
		r.Errorf("planned %q, %v", folder, err)
	}
	return w, Making{Env: r.env, Folder: folder, Report: func(string) {}, Tell: func(string) {}}
}

func (r repository) create() *event.Worktree {
	pending, making := r.plan()
	w, err := Make(r.Context(), pending, making)
	if err != nil {
		r.Error(err)
	}
	return w
}

// changed returns the names in a worktree's diff.
func (r repository) changed(w *event.Worktree) string {
	r.Helper()
	changes, err := Diff(r.Context(), r.env, w)
	r.check(err)
	var names []string
	for _, c := range changes {
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}

func TestCreateSeveralAtOnce(t *testing.T) {
	r := newRepository(t)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() { r.create() })
	}
	all.Wait()
	if got := r.sh(r.top, `git branch | grep -c taskhost/; git status -s; ls "$HOME"`); got != "4\n" {
		t.Errorf("got %q", got)
	}
}

func TestInspect(t *testing.T) {
	r := newRepository(t)
	inspect := func(folder, want string) {
		if got := fmt.Sprint(Inspect(t.Context(), r.env, folder)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	inspect(r.top, "false <nil>")
	r.sh(r.top, "touch new; git init -q sub/empty")
	inspect(r.top, "true <nil>")
	inspect(filepath.Join(r.top, "sub", "empty"), "has none yet")
	inspect(t.TempDir(), "is not in one")
}

func TestDiff(t *testing.T) {
	r := newRepository(t)
	w := r.create()
	status := r.sh(w.Path, `echo two >sub/a; git commit -qam second; rm gone link; ln -s sub link
		echo 'diff --git a b' >'né w'; echo x >built; printf 'a\0b' >picture; git status -s`)
	changes, err := Diff(t.Context(), r.env, w)
	var got, patch string
	for _, c := range changes {
		got, patch = got+fmt.Sprintln(c.Name, c.Added(), c.Deleted(), strings.Count(c.Patch, "\n@@")), patch+c.Patch
	}
	if want := "gone false true 1\nlink false false 2\nné w true false 1\npicture true false 0\nsub/a false false 1\n"; got != want || err != nil {
		t.Fatalf("got %s, %v", got, err)
	}
	if r.sh(w.Path, "git status -s") != status {
		t.Error("the index changed")
	}
	if got := r.sh(r.top, "git apply <<'END'\n"+patch+"END\ncat link/a 'né w' picture"); got != "two\ndiff --git a b\na\x00b" {
		t.Errorf("applied, it gives %q", got)
	}
}

func TestRemoveKeepsWhatExistsNowhereElse(t *testing.T) {
	r := newRepository(t)
	r.sh(r.top, "git config status.showUntrackedFiles no; echo x >taken")
	for script, keep := range map[string]bool{
		"true":                                  false,
		"echo 2 >sub/a":                         true,
		"echo new >new":                         true,
		"echo x >taken":                         false,
		"echo x >built":                         true,
		"git commit -qm unmerged --allow-empty": true,
		"git checkout -q --detach; git commit -qm loose --allow-empty": true,
		"git commit -qm merged --allow-empty; git branch saved":        false,
	} {
		w := r.create()
		r.sh(w.Path, script)
		kept, err := Remove(t.Context(), r.env, w)
		_, statErr := os.Stat(w.Path)
		if branch := r.sh(r.top, "git branch --list "+w.Branch); kept != keep || err != nil || (statErr == nil) != keep || (branch != "") != keep {
			t.Errorf("after %q: kept %v, %v, %v, branch %q", script, kept, err, statErr, branch)
		}
	}
	forged := r.create()
	forged.Base = "--output=x"
	if _, err := Diff(t.Context(), r.env, forged); err == nil {
		t.Error("a forged base reached git")
	}
}
