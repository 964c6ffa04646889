package worktree

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"taskhost/eventlog/event"
)

// task is the one task of these tests.
var task = event.NewID()

func (r repository) request(w *event.Worktree) Request {
	return Request{Env: r.env, Task: task, Receipt: event.NewID(), Worktree: w}
}

func (r repository) land(w *event.Worktree, options event.LandOptions) *event.WorktreeLanded {
	r.Helper()
	t, landed, err := r.store.Land(r.Context(), r.request(w), options, "the work")
	r.check(err)
	r.check(t.Finish())
	return landed
}

func (r repository) restore(w *event.Worktree, saved event.SavedWork, landed *event.LandOptions) *event.WorktreeRestored {
	r.Helper()
	t, restored, err := r.store.Restore(r.Context(), r.request(w), w.Path, saved, landed)
	r.check(err)
	r.check(t.Finish())
	return restored
}

// state describes all that a person can see of a checkout.
func (r repository) state(dir string) string {
	return r.sh(dir, `git status -sb --ignored; git rev-parse HEAD; git diff --cached
		find . -name .git -prune -o -print | sort; find . -name .git -prune -o -type f -exec cksum {} + | sort`)
}

const (
	// everyKindOfWork also turns a file into a folder and a folder into a file.
	everyKindOfWork = `sed -i.bak 's/^3$/three/' lines; rm lines.bak; git commit -qam committed; rm link; ln -s lines link; rm -r gone sub
		mkdir -p gone/deep; echo in >gone/deep/file; echo file >sub; printf 'a\0b' >'né w'; echo 'echo hi' >run; chmod +x run`
	ownEdits = `sed -i.bak 's/^4$/four/' lines; rm lines.bak; chmod 600 lines; echo staged >staged; git add staged; echo mine >untracked`
)

func TestLandingAndUndoing(t *testing.T) {
	for name, c := range map[string]struct {
		options      event.LandOptions
		script, want string
	}{
		"uncommitted": {script: `git log --format=%s; git diff --cached --name-only`, want: "first\nstaged\n"},
		"commit": {
			options: event.LandOptions{Commit: true},
			script:  `git log --format=%s; git status -s; git show HEAD:lines | sed -n 3,4p`, want: "the work\nfirst\n M lines\nA  staged\n?? untracked\nthree\n4\n",
		},
		"branch": {
			options: event.LandOptions{Branch: "feature"},
			script:  `git log --format=%s feature; git show feature:sub; sed -n 3,4p lines`, want: "the work\ncommitted\nfirst\nfile\n3\nfour\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t)
			w := r.create()
			r.sh(w.Path, everyKindOfWork)
			r.sh(r.top, ownEdits)
			checkout, worktree := r.state(r.top), r.state(w.Path)

			landed := r.land(w, c.options)
			if want := (event.Work{Files: 8, Added: 5, Removed: 4}); landed.Work != want {
				t.Errorf("the size is %+v, want %+v", landed.Work, want)
			}
			r.expect(r.top, c.script, c.want)
			if c.options.Branch == "" {
				r.expect(r.top, `sed -n 3,4p link; ls -l lines | cut -c1-10; cat gone/deep/file sub 'né w' untracked; ./run`,
					"three\nfour\n-rw-------\nin\nfile\na\x00bmine\nhi\n")
			}
			r.expectNoWorktrees()

			r.sh(r.top, "git reflog expire --expire=now --all; git gc -q --prune=now")
			if r.restore(w, landed.Saved, &c.options).CommitKept {
				t.Error("the commit was kept")
			}
			if got := r.state(r.top); got != checkout {
				t.Errorf("the checkout is\n%s\nwant\n%s", got, checkout)
			}
			if got := r.state(w.Path); got != worktree {
				t.Errorf("the worktree is\n%s\nwant\n%s", got, worktree)
			}
			r.expect(r.top, "git branch --list feature", "")
		})
	}
}

func TestUndoingKeepsLaterWork(t *testing.T) {
	r := newRepository(t)
	w := r.create()
	r.sh(w.Path, "echo 10 >>lines")
	options := event.LandOptions{Commit: true}
	landed := r.land(w, options)
	r.sh(r.top, "(echo 0; cat lines) >new; mv new lines; git commit -qam later")
	if !r.restore(w, landed.Saved, &options).CommitKept {
		t.Error("it does not say that the commit stays")
	}
	r.expect(r.top, "git log --format=%s; tr -d '\n' <lines", "later\nthe work\nfirst\n0123456789")
}

func TestARefusedLandingChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ work, own, want string }{
		"the same line":       {"echo a >sub/a; echo new >new", "echo b >sub/a", "conflicts in sub/a"},
		"a committed line":    {"echo a >sub/a", "echo b >sub/a; git commit -qam b", "conflicts in sub/a"},
		"a hidden edit":       {"echo a >sub/a", "git update-index --skip-worktree sub/a; echo b >sub/a", "conflicts in sub/a"},
		"both append":         {"echo a >>lines", "echo b >>lines", "conflicts in lines"},
		"removed and edited":  {"rm lines", "echo b >>lines", "conflicts in lines"},
		"an untracked file":   {"echo a >new", "echo b >new", "conflicts in new"},
		"an ignored file":     {"echo a >built; git add -f built", "echo b >built", "conflicts in built"},
		"a link in the way":   {"mkdir new; echo a >new/file", "ln -s sub new", "conflicts in new"},
		"a folder in the way": {"echo a >new; echo a >lines; rm gone", "mkdir new; echo b >new/file", "conflicts in new"},
		"a nested history":    {"git init -q demo; git -C demo commit -qm x --allow-empty", "", "would lose its commits"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t)
			w := r.create()
			r.sh(w.Path, c.work)
			r.sh(r.top, c.own)
			before := r.state(r.top) + r.state(w.Path)
			_, _, err := r.store.Land(t.Context(), r.request(w), event.LandOptions{}, "")
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
			if after := r.state(r.top) + r.state(w.Path); after != before {
				t.Errorf("now\n%s\nbefore\n%s", after, before)
			}
		})
	}
}

func TestAPreviewIsCheckedAgain(t *testing.T) {
	r := newRepository(t)
	w := r.create()
	r.sh(w.Path, "echo a >sub/a; echo x >built")
	r.sh(r.top, "echo b >sub/a")
	request := r.request(w)
	p, err := PreviewLanding(t.Context(), request, event.LandOptions{})
	if got := fmt.Sprint(p.Files[0].Name, p.Size, p.Conflicts, p.LeftBehind, p.Problem, err); got != "sub/a{1 1 1} [sub/a] [built] <nil> <nil>" {
		t.Errorf("got %s", got)
	}
	r.sh(w.Path, "echo more >more")
	request.Version = p.Version
	if _, _, err := r.store.Discard(t.Context(), request); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheTasksWorkLandsAfterWithChanges(t *testing.T) {
	r := newRepository(t)
	r.sh(r.top, "echo draft >sub/a; echo notes >notes")
	pending, making := r.plan()
	pending.WithChanges = true
	w, err := Make(t.Context(), pending, making)
	r.check(err)
	r.sh(w.Path, "echo 10 >>lines")
	r.sh(r.top, "echo final >sub/a; rm notes")
	r.land(w, event.LandOptions{Commit: true})
	r.expect(r.top, "git show --name-only --format=; git status -s; cat sub/a", "lines\n M sub/a\nfinal\n")
}

func TestResolve(t *testing.T) {
	r := newRepository(t)
	w := r.create()
	r.sh(w.Path, "echo task >sub/a; echo 10 >>lines")
	r.sh(r.top, "echo mine >sub/a; echo helper >helper")
	before := r.state(r.top)
	resolving, w, conflicts, err := r.store.Resolve(t.Context(), r.request(w))
	r.check(err)
	r.check(resolving.Finish())
	if !slices.Equal(conflicts, []string{"sub/a"}) || r.state(r.top) != before {
		t.Errorf("the conflicts are %q, or the checkout changed", conflicts)
	}
	r.expect(w.Path, "cut -c1-7 sub/a helper", "<<<<<<<\nmine\n=======\ntask\n>>>>>>>\nhelper\n")
	if _, _, err := r.store.Land(t.Context(), r.request(w), event.LandOptions{}, ""); err == nil || !strings.Contains(err.Error(), "conflict markers in sub/a") {
		t.Errorf("got %v", err)
	}
	r.sh(w.Path, "echo both >sub/a")
	if got := r.changed(w); got != "lines sub/a" {
		t.Errorf("the work is now %s", got)
	}
	r.land(w, event.LandOptions{})
	r.expect(r.top, "cat sub/a helper; tail -n1 lines", "both\nhelper\n10\n")
	r.expectNoWorktrees()
}

func TestTheLogDecidesWhatACrashLeaves(t *testing.T) {
	r := newRepository(t)
	w := r.create()
	r.sh(w.Path, everyKindOfWork)
	r.sh(r.top, ownEdits)
	before := r.state(r.top)
	crash := func(logged bool, meanwhile func(*Transaction)) error {
		landing, _, err := r.store.Land(t.Context(), r.request(w), event.LandOptions{Commit: true}, "the work")
		r.check(err)
		meanwhile(landing)
		return r.store.Recover(t.Context(), func(string, event.ID) (bool, error) { return logged, nil })
	}
	for name, meanwhile := range map[string]func(*Transaction){
		"before the event": func(*Transaction) {},
		"between two renames": func(landing *Transaction) {
			r.sh(r.top, "git reset -q --soft HEAD^; mv lines run "+landing.stagedNew(""))
		},
	} {
		r.check(crash(false, meanwhile))
		if after := r.state(r.top); after != before {
			t.Fatalf("after a crash %s:\n%s\nwant\n%s", name, after, before)
		}
	}
	r.check(crash(true, func(*Transaction) {}))
	r.expect(r.top, "./run", "hi\n")
	r.expectNoWorktrees()

	r.sh(r.top, "git rm -q sub; git commit -qm folder; mkdir sub")
	w = r.create()
	r.sh(w.Path, "echo task >run")
	err := crash(false, func(*Transaction) { r.sh(r.top, "echo 'typed after the crash' >run") })
	if err == nil || !strings.Contains(err.Error(), "what it held before is in") {
		t.Errorf("got %v", err)
	}
	r.expect(r.top, "cat run .git/.taskhost-*/0", "typed after the crash\necho hi\n")
}
