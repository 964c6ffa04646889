//go:build unix

package checkpoint

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/workspace/files"
)

// open starts a call of a tool, and returns the function that ends it.
func (k *task) open(name, input string, sandboxed bool) (end func()) {
	call := event.NewID().String()
	k.emit(&event.ToolCalled{Call: call, Name: name, ToolDetail: event.ToolDetail{Input: input}}, &event.ToolStarted{Call: call, Sandboxed: sandboxed})
	return func() { k.emit(&event.ToolEnded{Call: call}) }
}

func (k *task) command(script string, sandboxed bool) {
	defer k.open("bash", script, sandboxed)()
	k.sh(script)
}

func (k *task) sandboxedJob() (done func()) {
	defer k.open("bash", "serve", true)()
	return k.recorder.Job()
}

// holds checks which hidden names are in the folder, without looking inside them.
func (w *world) holds(want string) {
	w.t.Helper()
	w.equal(strings.Join(strings.Fields(w.sh(`find . -name '.?*' -prune -print | cut -c3- | LC_ALL=C sort`)), " "), want)
}

func TestANewCommandFileOfASandboxedStepIsSetAside(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("mkdir -p a/b old gone; git init -q old; git init -q gone; echo .vscode > .gitignore; echo mine > .envrc.blocked")
	before := k.snapshot()
	k.start()
	k.sh("rm -rf gone/.git")
	k.command("echo 1 > .envrc; mkdir -p .hg .vscode a/b/c/.claude; mkfifo a/.envrc; git init -q gone; git init -q; mkdir t; git init -q t; rm -rf t; chmod 555 a/b/c", true)
	k.holds(".envrc.blocked .envrc.blocked-2 .git.blocked .gitignore .hg.blocked .vscode.blocked a/.envrc.blocked a/b/c/.claude.blocked gone/.git.blocked old/.git")
	k.equal(k.sh("cat .envrc.blocked .envrc.blocked-2"), "mine\n1\n")
	notices := eventsOf[*event.Notice](k)
	if len(notices) != 7 || !notices[0].Warning || !strings.Contains(notices[0].Note, "renamed to .envrc.blocked-2") {
		t.Fatalf("the notices: %+v", notices)
	}
	k.command("mv .envrc.blocked-2 .envrc; rm -rf .hg.blocked a/.envrc.blocked {.,gone}/.git.blocked", true)
	k.end()
	k.shows("added .envrc.blocked-2")
	k.revert(all)
	k.equal(k.snapshot(), before)
}

func TestWhatAPersonMadeOrAllowedStays(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.start()
	k.sh("mkdir sub .idea") // no command is running
	done := k.sandboxedJob()
	k.command("git init -q; mkdir sub/.husky", false)
	end := k.open("write", "", false)
	k.Expect(filepath.Join(k.folder, "sub/.vscode/tasks.json"), event.RegularFile|0o644, nil)
	k.sh("mkdir sub/.vscode; touch sub/.vscode/tasks.json")
	end()

	// The job acts during steps that were not allowed to make these.
	for name, input := range map[string]string{"bash": "git status", "write": "a text about .envrc and .git"} {
		end := k.open(name, input, false)
		k.sh("mkdir " + name + "; cd " + name + "; touch .envrc .git")
		end()
	}
	done()
	k.holds(".git .idea bash/.envrc.blocked bash/.git.blocked sub/.husky sub/.vscode write/.envrc.blocked write/.git.blocked")
	k.equal(strings.ReplaceAll(strings.Join(k.recorder.CommandFiles(), " "), k.folder, ""), "/sub/.husky /sub/.vscode")
	k.end()
}

func TestWhatAJobCreatesAfterItsRunDoesNotWaitForAStep(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.start()
	defer k.sandboxedJob()()
	k.end()
	tree, watched := k.recorder.trees[0], false
	tree.locked(func() { _, watched = tree.watcher.take() })
	if !watched {
		t.Skip("this system has no watcher")
	}
	k.sh("mkdir -p a/b; touch a/b/.envrc")
	for _, err := os.Stat(filepath.Join(k.folder, "a/b/.envrc")); err == nil; _, err = os.Stat(filepath.Join(k.folder, "a/b/.envrc")) {
		time.Sleep(10 * time.Millisecond)
	}
	k.holds("a/b/.envrc.blocked")
}

func TestACommandFileIsSetAsideAfterACrash(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("git init -q; git init -q old")
	k.start()
	k.command("git init -q allowed", false)
	k.open("bash", "", true)
	k.sh("git init -q new; touch old/.envrc")
	k.restart()
	k.recover()
	k.settle()
	k.holds(".git allowed/.git new/.git.blocked old/.envrc.blocked old/.git")
}

func TestTheTopOfAnUncoveredFolderIsGuarded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.caller.Env = w.caller.Env.With(map[string]string{"HOME": w.folder})
	k := w.task()
	k.sh("touch .bashrc")
	k.start()
	k.command("touch .zshenv", true)
	k.end()
	k.holds(".bashrc .zshenv.blocked")
}

func TestSettingAsideFollowsNoLink(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.sh("git init -q; ln -s . swapped")
	if name, notice := files.SetAside(w.folder, "swapped/.git"); name != "" || !strings.Contains(notice.Text, "could not be set aside") {
		t.Errorf("got %q and %+v", name, notice)
	}
	w.holds(".git")
}
