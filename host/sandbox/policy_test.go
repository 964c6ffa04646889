//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
)

func TestWhatEachPolicyAllows(t *testing.T) {
	r := newRig(t, nil)
	r.put("thé project/.git/config", "thé project/.env", "home/.ssh/key", "home/.codex/auth.json", "home/.codex/config.toml",
		"home/.claude.json", "home/data/file", "second/file")
	edit := r.policy
	edit.Folders, edit.Writable, edit.Hidden = append(edit.Folders, r.path("second")), []string{"~/data"}, []string{".env"}
	readOnly, agent, home := edit, edit, edit
	readOnly.ReadOnly = true
	agent.Agent = Agent{State: []string{"~/.codex"}, Settings: []string{"~/.codex/config.toml"}}
	home.Folders = []string{r.top, r.path("home")}
	for path, want := range map[string]string{ // in edit, in read-only, for an agent, and from the home folder
		"thé project/file":        "w r w w",
		"thé project/.git/config": "r r r r",
		"thé project/.envrc":      "r r r w",
		"thé project/.env":        "- - - w",
		"thé project2":            "r r r w",
		"second/new":              "w r w w",
		"outside/file":            "r r r w",
		"profile/accounts.json":   "- - - -",
		"home/.ssh/key":           "- - - -",
		"home/.bashrc":            "r r r r",
		"home/data/file":          "w w w w",
		"home/.codex/auth.json":   "- - w -",
		"home/.codex/config.toml": "r r r r",
		"home/.claude.json":       "- - - -",
	} {
		var got []string
		for _, p := range []Policy{edit, readOnly, agent, home} {
			var nested []string
			if !p.ReadOnly {
				nested = findProtected(p.Folders, nil, "")
			}
			got = append(got, []string{"r", "w", "r", "-"}[p.resolve(nil, nested).access(r.path(path))])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestExplainNamesWhatWasBlocked(t *testing.T) {
	r := newRig(t, nil)
	r.put("home/.aws/credentials", "profile/worktrees/one/file")
	r.policy.Folders = []string{r.path("profile/worktrees/one")}
	for output, want := range map[string]string{
		"touch: cannot touch '/tmp/x': Read-only file system":         "can write only the task's folders, $TMPDIR",
		"cat: " + r.path("home/.aws/credentials") + ": No such file":  r.path("home/.aws") + " is hidden",
		"ssh: Could not resolve hostname git.test":                    "network",
		"dial unix /run/docker.sock: connect: permission denied":      "network",
		"FAIL " + r.path("profile/worktrees/one/a_test.go") + ":3: x": "",
		"FAIL " + r.path("home/.awsome"):                              "",
	} {
		if got := r.Explain(&r.policy, output, time.Now()); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q", output, got)
		}
	}
}

func TestSeatbeltGetsPathsAsParametersInTheLayoutsOrder(t *testing.T) {
	const odd = `/p/a") (allow default) ("`
	args := seatbeltArgs(layout{{Path: "/p", Access: hidden}, {Path: odd, Access: writable}, {Path: odd + "/.git", Access: protected}}, []int{8080})
	if got := strings.Join(args[:7], " "); got != "-D P0=/p -D P1="+odd+" -D P2="+odd+"/.git -p" {
		t.Errorf("got %s", got)
	}
	const want = `(deny file-read* file-write* (subpath (param "P0")))
(allow file-read-metadata (subpath (param "P0")))
(allow file-read* file-write* (subpath (param "P1")))
(deny file-write-unlink (literal (param "P1")))
(allow file-read* (subpath (param "P2")))
(deny file-write* (subpath (param "P2")))
(allow network-outbound (remote tcp "localhost:8080"))
`
	if args[7] != seatbeltBase+want {
		t.Errorf("got %s", args[7])
	}
}

func TestOnlyLongUnusedCachesAreRemoved(t *testing.T) {
	r := newRig(t, nil)
	old, recent := event.NewID().String(), event.NewID().String()
	r.put("profile/sandbox/"+old+"/mod/file", "profile/sandbox/"+recent+"/file")
	long := time.Now().Add(-keepUnused - time.Hour)
	r.check(os.Chmod(r.path("profile/sandbox/"+old+"/mod"), 0o500))
	r.check(os.Chtimes(r.path("profile/sandbox/"+old), long, long))
	forgetUnused(r.path("profile"))
	left, _ := filepath.Glob(r.path("profile/sandbox/*"))
	r.equal(left, []string{r.path("profile/sandbox/" + recent)})
}

func FuzzHiddenPathIn(f *testing.F) {
	f.Add("cat: HOME/.ssh/id: No such file")
	f.Add("HOME/.sshd HOME/.ssh")
	home := f.TempDir()
	hidden := filepath.Join(home, ".ssh")
	if err := os.Mkdir(hidden, 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, output string) {
		output = strings.ReplaceAll(output, "HOME", home)
		policy := Policy{Env: []string{"HOME=" + home}}
		if got := policy.hiddenPathIn(output); !strings.Contains(output, got) || policy.hiddenPathIn(output+" "+hidden) != hidden {
			t.Errorf("got %q", got)
		}
	})
}
