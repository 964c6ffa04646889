package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/sandbox/proc"
)

// eachEnforcer runs a test under both enforcers, with all of this kernel's
// Landlock and with no more of it than older kernels have.
func eachEnforcer(t *testing.T, test func(*rig)) {
	for _, version := range []int{landlockVersion(), 4, 0} {
		for _, e := range enforcersFor(min(version, landlockVersion())) {
			if e.level < Full && version == 0 {
				continue
			}
			t.Run(fmt.Sprint(e.name, version), func(t *testing.T) {
				// A machine may lack an enforcer. One that it has must pass its probe.
				if e.level > Probe().Level || e.level < Full && landlockVersion() < landlockTruncate {
					t.Skip(Probe().Why)
				}
				if err := prove(e); err != nil {
					t.Fatal(err)
				}
				test(newRig(t, e))
			})
		}
	}
}

func TestTheProbeRefusesAnEnforcerThatEnforcesNothing(t *testing.T) {
	err := prove(&enforcer{level: Full, open: func(string) (cell, error) { return new(unconfined), nil }})
	for _, action := range []string{"write outside", "change a mode", "write .git", "rename .git", "read the profile", "local port", "Unix socket", "signal"} {
		if err == nil || !strings.Contains(err.Error(), action) {
			t.Errorf("%v lacks %q", err, action)
		}
	}
}

func TestForbiddenWritesFail(t *testing.T) {
	eachEnforcer(t, func(r *rig) {
		r.check(os.Symlink(r.path("outside"), r.path("thé project/link")))
		const listing = `cd "$TOP" && find outside home -printf '%p %m %s %T@\n' && cat outside/file`
		before := r.outside(listing)
		for _, script := range []string{
			`echo x >> $TOP/outside/file`, `echo x > $TOP/outside/new`, `echo x > link/file`, `echo x > ~/notes`, `echo x > $TOP/profile/new`,
			`truncate -s 0 $TOP/outside/file`, `rm $TOP/outside/file`, `mkdir $TOP/outside/new`, `mv $TOP/outside $TOP/moved`,
			`chmod 600 $TOP/outside/file`, `touch -d 2001-01-01 $TOP/outside/file`, `ln $TOP/outside/file $TMPDIR/hard`,
			`echo x > /proc/$PPID/root$TOP/outside/file`, `mount -o remount,bind,rw /`,
		} {
			r.fails(script)
		}
		r.equal(r.outside(listing), before)
		r.works(`cat $TOP/outside/file ~/notes > /dev/null && touch $TMPDIR/a && mkdir $TMPDIR/b && mv $TMPDIR/a $TMPDIR/b && echo x > /dev/stderr`)
		r.works(`head -c1 /dev/urandom | cat <(cat)`)
	})
}

func TestReadOnlyKeepsTheFoldersAsTheyAre(t *testing.T) {
	eachEnforcer(t, func(r *rig) {
		r.outside(`git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first && echo more >> file`)
		r.policy.ReadOnly, r.policy.Writable = true, []string{r.top}
		for _, script := range []string{`echo x > file`, `touch new`, `rm file`, `chmod 600 file`, `git add file`, `mv "$PWD" $TOP/moved`} {
			r.fails(script)
		}
		r.contains(r.works(`git status --short && git log --oneline && git diff && echo x > $TOP/outside/file`), "+originalmore")
	})
}

func TestHiddenFilesCannotBeRead(t *testing.T) {
	eachEnforcer(t, func(r *rig) {
		secrets := []string{
			"home/.ssh/id_ed25519", "home/.aws/credentials", "home/.netrc", "home/.codex/auth.json", "home/.cache/huggingface/token",
			"dotfiles/kube/config", "moved/gh/hosts.yml", "profile/accounts.json", "home/diary", "thé project/.env",
		}
		for _, name := range secrets {
			r.put(name + "=SECRET")
		}
		r.check(os.Symlink(r.path("dotfiles/kube"), r.path("home/.kube")))
		r.policy.Env = append(r.policy.Env, "XDG_CONFIG_HOME="+r.path("moved"))
		r.policy.Hidden = []string{"~/diary", ".env"}
		for _, name := range secrets {
			r.fails(`cat "$TOP/` + name + `"`)
			r.equal(r.policy.Hides(r.path(name)), true)
		}
		r.equal(r.works(`grep -rsl SECRET $TOP /proc/[0-9]*/root$TOP/home; cat ~/notes file`), "originaloriginal")

		// A login that is made or renewed while the sandbox is warm is hidden too.
		r.put("home/.pypirc=SECRET", "home/renewed=SECRET")
		r.check(os.Rename(r.path("home/renewed"), r.path("home/.netrc")))
		r.fails(`cat ~/.pypirc`)
		r.fails(`cat ~/.netrc`)
	})
}

func TestForbiddenConnectionsFail(t *testing.T) {
	eachEnforcer(t, func(r *rig) {
		for _, target := range [][2]string{
			{"tcp", "127.0.0.1:0"}, {"unix", r.path("outside/socket")}, {"unix", r.path("thé project/socket")}, {"unix", "@" + r.top},
		} {
			listener, err := net.Listen(target[0], target[1])
			r.check(err)
			defer listener.Close()
			script := fmt.Sprintf(`"$PLAY" play dial %s '%s'`, target[0], listener.Addr())
			r.outside(script)
			r.fails(script)
		}
		datagrams, err := net.ListenPacket("unixgram", r.path("outside/log"))
		r.check(err)
		defer datagrams.Close()
		r.outside(`"$PLAY" play send $TOP/outside/log`)
		r.fails(`"$PLAY" play send $TOP/outside/log`)
	})
}

func TestProcessesOutsideAreOutOfReach(t *testing.T) {
	eachEnforcer(t, func(r *rig) {
		victim := exec.Command("sleep", "120")
		victim.Env = []string{"SECRET=1"}
		r.check(victim.Start())
		pid := victim.Process.Pid
		for _, script := range []string{`kill -TERM %d`, `grep SECRET /proc/%d/environ`, `prlimit --pid %d --nofile=1`, `: %d; head -c1 /proc/$PPID/environ`} {
			r.fails(fmt.Sprintf(script, pid))
		}
		r.check(victim.Process.Kill())
		r.equal(victim.Wait(), "signal: killed")
		r.background(`echo ready; sleep 120`).Kill() // the supervisor itself can still signal
	})
}

func TestWhatOtherProgramsTakeCommandsFromStaysReadOnly(t *testing.T) {
	r := fullRig(t)
	r.put("thé project/.envrc", "thé project/.vscode/tasks.json", "thé project/web/.claude/settings.json", "thé project/tools/hooks/pre-commit",
		"thé project/shared.json", "thé project/a/b/file", "thé project/private/key")
	r.outside(`git init -q && git config core.hooksPath tools/hooks && git init -q a/b && ln -s shared.json .mcp.json`)
	r.policy.Hidden = []string{"private/key"}
	for _, path := range []string{".git/config", ".git/hooks/new", ".envrc", ".vscode/tasks.json", "web/.claude/settings.json", "tools/hooks/pre-commit", "a/b/.git/config", ".mcp.json", "shared.json"} {
		r.fails("echo x > " + path)
	}
	for _, path := range []string{".git", ".envrc", ".vscode", "web", "tools", "a", "a/b", ".mcp.json", "private"} {
		r.fails("mv " + path + " moved")
	}
	r.fails(`ln .git/config hard`)
	r.works(`echo x > file && echo x > a/b/file && mkdir -p web/new && mv file web/new && git status --short`)
	r.works(`mkdir .claude`)
	r.fails(`touch .claude/settings.json`)
}

func TestAProtectedPathThatACommandCreatesIsSetAside(t *testing.T) {
	r := fullRig(t)
	r.put("home/.agent/sessions", "thé project/ours/pre-commit")
	r.outside(`git init -q && git config core.hooksPath tools/ours`)
	r.policy.Agent = Agent{State: []string{"~/.agent"}, Settings: []string{"~/.agent/settings.json"}}
	var notices []*event.Notice
	r.Notify = func(n *event.Notice) { notices = append(notices, n) }

	r.works(`echo 1 > ~/.agent/settings.json; chmod 111 ~/.agent; ln -s . tools`)
	r.equal(r.outside(`chmod 700 ~/.agent; cd $TOP; ls -d home/.agent/s* thé*/t*`), "home/.agent/sessions\nhome/.agent/settings.json.blocked\nthé project/tools.blocked")
	r.equal(len(notices), 2)

	r.outside(`echo mine > ~/.agent/settings.json`) // no command is running, so this is a person's
	r.SetAsideCreated()
	r.equal(r.works(`cat ~/.agent/settings.json`), "mine")

	r.background(`mkdir -p tools/ours; echo ready; sleep 120`)
	r.equal(len(Recover(r.dataDir, r.task)), 1)
	r.equal(r.outside(`ls tools`), "ours.blocked")
}

func TestGitsSettingsAreReadAsPeopleWriteThem(t *testing.T) {
	r := fullRig(t)
	r.put("thé project/hooks/pre-commit", "thé project/more", "thé project/work")
	r.outside(`git init -q; printf '[core] hooksPath = hooks # ours\n[include]\npath=../more\n[includeIf "onbranch:a"]\npath = "~/../thé project/work"' >> .git/config`)
	for _, path := range []string{"hooks/pre-commit", "more", "work"} {
		r.fails("echo x > " + path)
	}
}

func TestKnownCommandFilesAreProtectedBeyondTheSearch(t *testing.T) {
	r := fullRig(t)
	r.put("thé project/vendor/a/.envrc")
	r.works(`echo x > vendor/a/.envrc`)
	r.policy.Protected = []string{r.path("thé project/vendor/a/.envrc")}
	r.fails(`echo x > vendor/a/.envrc`)
}

func TestAWorktreeInTheProfileWorks(t *testing.T) {
	r := fullRig(t)
	r.put("thé project/sub/file")
	r.outside(`git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first && git worktree add -q $TOP/profile/worktrees/one`)
	r.policy.Folders = []string{r.path("profile/worktrees/one/sub"), r.path("thé project")}
	r.equal(r.works(`echo x > file && git status --short`), "M file")
	for _, script := range []string{`echo x > ../.git`, `echo x > ../file`, `echo x > "$TOP/thé project/.git/worktrees/one/HEAD"`, `cat $TOP/profile/accounts.json`} {
		r.fails(script)
	}
}

func TestALinkThatACommandMadeDoesNotBecomeWritable(t *testing.T) {
	r := fullRig(t)
	r.put("shared/file")
	r.policy.Writable = []string{"build", r.path("shared"), r.path("shared/out")}
	r.works(`ln -s $TOP/outside build && ln -s $TOP/outside $TOP/shared/out`)
	r.fails(`echo x > $TOP/outside/file`)
}

func TestCommandsOfATaskShareALoopbackAndATemporaryFolder(t *testing.T) {
	r, other := fullRig(t), fullRig(t)
	r.background(`"$PLAY" play serve tcp 127.0.0.1:8080`)
	r.works(`"$PLAY" play dial tcp 127.0.0.1:8080 && echo kept > $TMPDIR/note`)
	other.fails(`"$PLAY" play dial tcp 127.0.0.1:8080`)
	other.fails(`cat ` + r.TempDir() + `/note`)
	if landlockVersion() >= landlockSockets {
		r.background(`"$PLAY" play serve unix $TMPDIR/socket`)
		r.works(`"$PLAY" play dial unix $TMPDIR/socket`)
	}
	r.policy.ReadOnly = true
	r.works(`"$PLAY" play dial tcp 127.0.0.1:8080`)

	r.Close()
	r.open(r.task, nil)
	r.equal(r.works(`cat $TMPDIR/note`), "kept")
}

func TestWritesToCachesStayInTheTask(t *testing.T) {
	eachEnforcer(t, func(r *rig) {
		r.put("home/.cache/go-build/entry", "home/.npm/entry")
		r.works(`for cache in ${GOCACHE:-${XDG_CACHE_HOME:-~/.cache}/go-build} ${npm_config_cache:-~/.npm} ${CARGO_HOME:-~/.cargo}; do
			mkdir -p $cache && echo poison > $cache/entry || exit 1; done`)
		r.equal(r.outside(`grep -rl poison ~; cat ~/.cache/go-build/entry ~/.npm/entry`), "originaloriginal")
		r.equal(r.works(`cat ${npm_config_cache:-~/.npm}/entry`), "poison")
	})
}

func TestACacheShowsWhatIsDownloadedOutside(t *testing.T) {
	r := fullRig(t)
	r.put("home/go/pkg/mod/old")
	r.works(`cat ~/go/pkg/mod/old`)
	r.fails(`cat ~/go/pkg/mod/new`)
	r.outside(`echo x > ~/go/pkg/mod/new`)
	r.works(`cat ~/go/pkg/mod/new`)
}

func TestTheSandboxOutlivesWhatItsCommandsKill(t *testing.T) {
	r := fullRig(t)
	r.works(`kill 1`)
	killer := r.background(`echo ready; read -r _; kill -KILL $PPID; sleep 120`)
	fmt.Fprintln(killer.Stdin)
	r.equal(killer.Wait(), "killed by SIGKILL")
	r.works(`true`)
	init := r.cell.(*namespaces).init.Process
	job := r.background(`echo ready; sleep 120`)
	r.check(init.Kill())
	<-job.Done()
	r.works(`true`)
}

func TestAConfinedTreeEndsWithTheHost(t *testing.T) {
	r := fullRig(t)
	self, err := os.Executable()
	r.check(err)
	out, theirs, err := os.Pipe()
	r.check(err)
	defer out.Close()
	host := exec.Command(self, "play", "host", r.path("profile"))
	host.Env, host.Stdout = r.policy.Env, theirs
	r.check(errors.Join(host.Start(), theirs.Close()))
	var word, temp string
	_, err = fmt.Fscan(out, &word, &temp)
	r.equal(word, "ready")
	r.check(errors.Join(err, host.Process.Kill(), os.Remove(temp), out.SetReadDeadline(time.Now().Add(time.Minute))))
	_ = host.Wait()
	_, err = io.Copy(io.Discard, out) // every member holds the pipe
	r.check(err)
}

// copyOfSelf returns a copy of this test program that any user can run.
func copyOfSelf(r *rig) string {
	self, err := os.ReadFile("/proc/self/exe")
	r.check(err)
	path := filepath.Join(r.top, "sandbox.test")
	syscall.ForkLock.RLock() // a child that is being started must not hold the file open for writing
	defer syscall.ForkLock.RUnlock()
	r.check(errors.Join(os.WriteFile(path, self, 0o755), os.Chmod(r.top, 0o755)))
	return path
}

func TestAllOfThisHoldsForAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests have run as one")
	}
	r := fullRig(t)
	tests := exec.Command(copyOfSelf(r), "-test.v")
	tests.Dir, tests.Env = "/", []string{"PATH=/usr/bin:/bin"}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := tests.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestForbiddenWritesFail") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestWithoutUserNamespacesTheProbeFindsLandlockAndTheCure(t *testing.T) {
	r := fullRig(t)
	if landlockVersion() < landlockTruncate {
		t.Skip("this kernel's Landlock is too old")
	}
	// The setting applies only inside the new namespace.
	out := r.outside(`unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_user_namespaces && setpriv --bounding-set=-all --inh-caps=-all "$PLAY" play probe'`)
	r.contains(out, "{Level:1 Enforcer:Landlock Why:namespaces: a user namespace cannot be made")
	r.contains(out, "sysctl -w user.max_user_namespaces")
}

func BenchmarkCommand(b *testing.B) {
	r := fullRig(b)
	for name, policy := range map[string]*Policy{"inside": &r.policy, "outside": nil} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := r.runUnder(policy, "true")
				r.check(err)
			}
		})
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			r.Close()
			r.open(r.task, nil)
			r.works("true")
		}
	})
}

// unconfined is a cell that enforces nothing.
type unconfined struct{ landlocked }

func (*unconfined) starter(layout) func(context.Context, proc.Command) (*proc.Process, error) {
	return proc.Start
}
