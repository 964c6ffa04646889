package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/permission"
	"taskhost/host/sandbox"
)

func newSandboxRig(t *testing.T, mode event.Mode) *rig {
	if support := sandbox.Probe(); support.Level < sandbox.Full {
		t.Skip("this machine has no full sandbox: ", support.Why)
	}
	return newRig(t, mode)
}

// sandboxed reports whether the log says that the last call ran in the sandbox.
func (r *rig) sandboxed() bool {
	started := logged[*event.ToolStarted](r)
	return started[len(started)-1].Sandboxed
}

func bash(command string) args { return args{"command": command} }

func TestReadOnlyRunsCommandsThatCannotWrite(t *testing.T) {
	r := newSandboxRig(t, event.ModeReadOnly)
	r.put("a", "one")
	r.equal(r.must("bash", bash("cat a")), "one")
	r.equal(r.sandboxed(), true)
	r.fails("not the task's folders. The task is read-only", "bash", bash("echo two > a"))
	r.ends(event.ToolDenied, "read-only", "bash", args{"command": "echo two > a", "sandbox": false})
	r.equal(r.get("a"), "one")
}

func TestAskRunsOnlyReadersWithoutAsking(t *testing.T) {
	r := newSandboxRig(t, event.ModeAsk)
	r.put("a.txt", "one\n")
	r.put(r.outside+"/b.md", "private\n")
	r.check(os.Symlink(r.outside+"/b.md", r.path("link.md")))
	r.equal(r.must("bash", bash("cat *.txt | head -1; grep -c '"+strings.Repeat("x", 300)+"' a.txt || true")), "one\n0\n")
	r.equal(r.sandboxed(), true)
	r.fails("", "bash", bash("uniq a.txt written"))
	r.equal(r.get("written"), "(missing)")

	r.choose(permission.ChoiceReject)
	for _, script := range []string{"cat link.md", "cat *.md", "cat " + r.outside + "/b.md", "cat ../outside/b.md", "touch c"} {
		r.ends(event.ToolDenied, "rejected", "bash", bash(script))
	}
	r.choose(permission.ChoiceAllow)
	r.must("bash", bash("touch ../outside/c"))
	r.equal(r.sandboxed(), false)

	r.choose(permission.ChoiceProject)
	r.fails(`"sandbox": false`, "bash", bash("touch ../outside/d"))
	r.answer = nil
	r.must("bash", bash("touch c"))
	r.equal(r.sandboxed(), true)
}

func TestEditAsksOnlyToLeaveTheSandbox(t *testing.T) {
	r := newSandboxRig(t, event.ModeEdit)
	const leaves = "touch ../outside/a"
	r.fails("can write only the task's folders", "bash", bash(leaves))
	r.ends(event.ToolCompleted, "[Sandbox: ", "bash", bash(leaves+" 2>&1 | tail -1"))
	r.equal(r.must("bash", bash("echo permission denied")), "permission denied\n")
	r.equal(r.get(r.outside+"/a"), "(missing)")

	temporary := r.must("bash", bash(`echo kept > "$TMPDIR/log"; ln -s "$HOME/outside" "$TMPDIR/link"; printf %s "$TMPDIR"`))
	r.equal(r.must("read", args{"path": temporary + "/log"}), "1\tkept\n")
	r.equal(r.verdict(permission.Need{Read: r.locate(temporary + "/link")}), "ask")

	r.choose(permission.ChoiceAlways)
	r.must("bash", args{"command": leaves, "sandbox": false, "reason": "it is\nelsewhere"})
	asked := logged[*event.QuestionAsked](r)
	r.equal(asked[len(asked)-1].Text, "Run `"+leaves+"` outside the sandbox?\nThe model's reason: it is elsewhere")
	r.answer = nil
	r.must("bash", bash(leaves))
	r.equal(r.sandboxed(), false)
}

func TestTheConfigAddsWritableAndHiddenPaths(t *testing.T) {
	r := newSandboxRig(t, event.ModeEdit)
	r.put("keys/a", "private")
	r.put("key", "private")
	r.caller.Config.Sandbox = config.Sandbox{Writable: []string{"~/outside"}, Hidden: []string{r.path("keys"), r.path("key")}}
	r.restart()
	r.must("bash", bash("touch ../outside/a"))
	r.equal(strings.Contains(r.must("bash", bash("cat keys/a key; true")), "private"), false)
	r.equal(r.must("grep", args{"pattern": "private"}), "No matches.")
	r.equal(r.verdict(permission.Need{Read: r.locate("keys/a")}), "ask")
}

func TestAutoReadsWhatASandboxedCommandCould(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	home := filepath.Dir(r.outside)
	for _, name := range []string{"outside/lib.go", ".ssh/id_ed25519", ".netrc", "profile/grants"} {
		r.put(filepath.Join(home, name), "text")
	}
	r.check(os.Symlink(home+"/.ssh", r.path("link")))
	r.equal(r.must("read", args{"path": "~/outside/lib.go"}), "1\ttext\n")
	r.equal(r.must("grep", args{"pattern": "text", "path": "~", "files_only": true}), r.outside+"/lib.go")
	for _, path := range []string{"~/.ssh/id_ed25519", "~/.ssh", "~/.netrc", "link/id_ed25519", "~/profile/grants"} {
		r.ends(event.ToolDenied, "credentials", "read", args{"path": path})
	}
	if _, err := os.Stat("/proc/self/environ"); err == nil {
		r.equal(r.verdict(permission.Need{Read: r.locate("/proc/self/environ")}), "no")
	}
}

func TestAHostIsAskedAboutOnce(t *testing.T) {
	r := newRig(t, event.ModeEdit)
	connect := func(host, choice string, want bool) {
		t.Helper()
		r.choose(choice)
		for range 2 {
			err := r.box.permitHost(t.Context(), host)
			r.equal(!errors.Is(err, permission.ErrDenied), want)
			r.answer = nil
		}
	}
	connect("once.test", permission.ChoiceAllow, true)
	connect("always.test", permission.ChoiceAlways, true)
	connect("never.test", permission.ChoiceReject, false)
	r.box.Use(r.caller)
	r.check(r.box.permitHost(t.Context(), "once.test"))
	connect("never.test", permission.ChoiceAllow, true)

	r.restart()
	r.check(r.box.permitHost(t.Context(), "always.test"))
	connect("once.test", permission.ChoiceReject, false)
	r.check(permission.Store(r.caller.DataDir).Revoke(func(permission.Grant) bool { return true }))
	connect("always.test", permission.ChoiceReject, false)
}

func TestWaitingForAPersonDoesNotCountTowardsATimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock waitClock
		ctx, stop := clock.withTimeout(context.Background(), time.Minute)
		defer stop()
		started := time.Now()
		time.Sleep(10 * time.Second)
		answered := clock.begin()
		time.Sleep(time.Hour)
		answered()
		<-ctx.Done()
		if took := time.Since(started); took != time.Hour+time.Minute {
			t.Errorf("it ended after %s", took)
		}
	})
}

func TestTheWarmUpStartsOnlyASandboxThatWillBeUsed(t *testing.T) {
	for mode, want := range map[event.Mode]bool{event.ModeReadOnly: true, event.ModeAsk: false, event.ModeEdit: true, event.ModeAuto: false} {
		r := newSandboxRig(t, mode)
		r.box.warmUp()
		_, err := os.Stat(filepath.Join(r.caller.DataDir, "sandbox"))
		r.equal(err == nil, want)
		r.equal(len(r.events), 0)
	}
}

func TestAJobIsToldWhatTheSandboxBlocked(t *testing.T) {
	r := newSandboxRig(t, event.ModeEdit)
	r.must("bash", args{"command": "until [ -e go ]; do sleep 0.02; done; touch .envrc ../outside/a", "background": true})
	r.put("go", "")
	r.ends(event.ToolCompleted, "can write only the task's folders", "job", args{"id": 1, "wait": 600})
}
