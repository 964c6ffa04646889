package worktree

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/eventlog/event"
)

func TestWhatANewWorktreeHolds(t *testing.T) {
	r := newRepository(t)
	r.sh(r.top, `printf '.env\nsecrets/\n' >.worktreeinclude; printf '.env\nsecrets\nother\n' >>.gitignore; git add .; git commit -qm include
		echo key >.env; chmod 600 .env; mkdir secrets; ln -s ../.env secrets/link; echo no >other; echo two >sub/a; echo new >new; rm gone`)
	for withChanges, want := range map[bool]string{false: "one\n", true: "two\n D gone\n M sub/a\n?? new\n"} {
		pending, making := r.plan()
		pending.WithChanges = withChanges
		var said []string
		making.Report = func(text string) { said = append(said, text) }
		making.Tell = making.Report
		w, err := Make(t.Context(), pending, making)
		r.check(err)
		r.expect(w.Path, `cat sub/a; git status -s`, want)
		r.expect(w.Path, `cat secrets/link; ls -l .env | cut -c1-10; test ! -e other`, "key\n-rw-------\n")
		if report := strings.Join(said, "\n"); !strings.Contains(report, "gone, sub/a, new") || strings.Contains(report, "not in the worktree") == withChanges {
			t.Errorf("it reported %s", report)
		}
		if got := r.changed(w); got != "" {
			t.Errorf("a new worktree has changed %s", got)
		}
		// A fork that was made while the worktree was pending finds it as it is.
		if again, err := Make(t.Context(), pending, making); err != nil || *again != *w {
			t.Errorf("made again, it is %+v, %v; want %+v", again, err, w)
		}
	}
}

func TestAnUnfinishedWorktreeIsReplacedOrRemoved(t *testing.T) {
	r := newRepository(t)
	pending, making := r.plan()
	failure := errors.New("the set-up failed")
	making.SetUp = func(string) error { return failure }
	if _, err := Make(t.Context(), pending, making); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	r.expectNoWorktrees()

	const interrupted = `git worktree add -q --lock --no-checkout -b "$1" "$2"; echo half >"$2/half"`
	leftovers := "set -- " + pending.Branch + " " + pending.Path + "; " + interrupted
	r.sh(r.top, leftovers)
	if kept, err := Remove(t.Context(), r.env, pending); kept || err != nil {
		t.Errorf("kept %v, %v", kept, err)
	}
	r.expectNoWorktrees()

	r.sh(r.top, leftovers)
	making.SetUp = func(string) error { r.sh(pending.Path, "echo locked >>lines"); return nil }
	w, err := Make(t.Context(), pending, making)
	r.check(err)
	r.expect(w.Path, "git status -s", " M lines\n")
	if got := r.changed(w); got != "" {
		t.Errorf("what the set-up changed counts as work: %s", got)
	}
}

func TestRepositoriesAsPeopleHaveThem(t *testing.T) {
	const submodule = `git init -q "$HOME/lib"; (cd "$HOME/lib"; echo lib >code; git add .; git commit -qm lib); git submodule -q add "$HOME/lib" lib; git commit -qm lib; `
	for name, c := range map[string]struct{ needs, prepare, top, work, landed, want string }{
		"git-crypt": {
			needs:   "git-crypt",
			prepare: `git-crypt init; echo 'secret filter=git-crypt diff=git-crypt' >.gitattributes; echo clear >secret; git add .; git commit -qm secret`,
			work:    `grep -q clear secret; echo more >>secret`, landed: `cat secret; git cat-file blob HEAD:secret | grep -ac GITCRYPT`, want: "clear\nmore\n1\n",
		},
		"LFS": {
			needs:   "git-lfs",
			prepare: `git lfs install --skip-repo; git lfs track '*.bin'; echo large >a.bin; git add .; git commit -qm large`,
			work:    `grep -q large a.bin; echo larger >b.bin`, landed: `cat b.bin; git cat-file blob HEAD:b.bin | grep -c '^oid'`, want: "larger\n1\n",
		},
		"sparse": {
			prepare: `mkdir far; echo far >far/file; git add .; git commit -qm far; git sparse-checkout set --sparse-index sub`,
			work:    `test ! -e far; echo two >sub/a`, landed: `test ! -e far; git show --name-only --format=`, want: "sub/a\n",
		},
		"CRLF": {
			prepare: `git config core.autocrlf true; rm lines; git checkout -q lines`,
			work:    `printf '10\r\n' >>lines`, landed: `tail -n2 lines; git show HEAD:lines | tail -n1`, want: "9\r\n10\r\n10\n",
		},
		"a submodule": {
			prepare: submodule,
			work:    `cd lib; echo more >>code; git commit -qam more`, landed: `cat lib/code`, want: "lib\nmore\n",
		},
		"inside a submodule": {
			prepare: submodule + `mkdir lib/sub`, top: "lib",
			work: `echo more >>code`, landed: `cat code`, want: "lib\nmore\n",
		},
		"a bare repository's worktree": {
			prepare: `git clone -q --bare . bare; git -C bare worktree add -q '../my work' main`, top: "my work",
			work: `echo two >sub/a`, landed: `cat sub/a`, want: "two\n",
		},
		"inside a submodule with settings for each worktree": {
			prepare: submodule + `mkdir lib/sub; git -C lib config extensions.worktreeConfig true`, top: "lib",
			work: `echo more >>code; git commit -qam more`, landed: `cat code`, want: "lib\nmore\n",
		},
		"a detached HEAD": {
			prepare: `git checkout -q --detach`,
			work:    `echo two >sub/a`, landed: `git log --oneline main | grep -c .; git show HEAD:sub/a`, want: "1\ntwo\n",
		},
		"git init by the task": {
			work: `git init -q demo; echo hi >demo/file`, landed: `git show HEAD:demo/file`, want: "hi\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath(c.needs); c.needs != "" && err != nil {
				t.Skip("needs " + c.needs)
			}
			r := newRepository(t)
			r.sh(r.top, c.prepare)
			r.top = filepath.Join(r.top, c.top)
			if kept, err := Remove(t.Context(), r.env, r.create()); kept || err != nil {
				t.Errorf("an untouched worktree was kept: %v", err)
			}
			w := r.create()
			r.sh(w.Path, c.work)
			if r.changed(w) == "" {
				t.Error("the diff is empty")
			}
			r.land(w, event.LandOptions{Commit: true})
			r.expect(r.top, c.landed+"; git status -s; git branch --list 'taskhost/*'", c.want)
		})
	}
}
