package worktree

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

// failEachCommand calls try with a git whose first command fails, then with one whose
// second does, and so on. It calls unharmed after each error, and ends when try succeeds.
func (r repository) failEachCommand(try func(config.Env) error, unharmed func(failed string)) {
	r.Helper()
	folder := r.TempDir()
	realGit, err := exec.LookPath("git")
	r.check(err)
	r.check(os.WriteFile(filepath.Join(folder, "git"), []byte(`#!/bin/sh
		read n <"${0%/*}/left"; echo $((n-1)) >"${0%/*}/left"
		[ $n = 0 ] || exec `+realGit+` "$@"
		echo "$*" >"${0%/*}/failed"; exit 128`), 0o700))
	env := r.env.With(map[string]string{"PATH": folder + ":" + r.env.Get("PATH")})
	for n := 0; ; n++ {
		r.check(os.WriteFile(filepath.Join(folder, "left"), fmt.Appendln(nil, n), 0o600))
		r.check(os.WriteFile(filepath.Join(folder, "failed"), nil, 0o600))
		err := try(env)
		failed, _ := os.ReadFile(filepath.Join(folder, "failed"))
		switch {
		case len(failed) == 0:
			r.check(err)
			return
		case err == nil:
			r.Fatalf("nobody noticed the failure of git %s", failed)
		}
		unharmed(string(failed))
	}
}

func TestALandingChangesNothingWhicheverCommandFails(t *testing.T) {
	r := newRepository(t)
	w := r.create()
	r.sh(w.Path, "echo two >sub/a; git rm -q gone")
	r.sh(r.top, ownEdits)
	before := r.state(r.top) + r.state(w.Path)
	r.failEachCommand(func(env config.Env) error {
		request := r.request(w)
		request.Env = env
		_, _, err := r.store.Land(t.Context(), request, event.LandOptions{Commit: true}, "the work")
		return err
	}, func(failed string) {
		if after := r.state(r.top) + r.state(w.Path); after != before {
			t.Fatalf("after the failure of git %s\n%s\nwant\n%s", failed, after, before)
		}
	})
	r.expect(r.top, "git show HEAD:sub/a", "two\n")
}

func TestWorkIsKeptWhicheverCommandFails(t *testing.T) {
	r := newRepository(t)
	w := r.create()
	r.sh(w.Path, "echo two >sub/a")
	unharmed := func(string) { r.expect(w.Path, "git status -s", " M sub/a\n") }
	r.failEachCommand(func(env config.Env) error {
		_, err := Remove(t.Context(), env, w)
		return err
	}, unharmed)
	unharmed("")
}
