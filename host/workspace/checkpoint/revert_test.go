//go:build unix

package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// These tests take what was recorded through diff and revert.

func TestGitAppliesEveryKindOfPatch(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh(`echo 1 | tee edited deleted script private 'to link' $'\xff'; echo moving > 'old name'; printf '\0a' | tee binary dropped; ln -s edited link`)
	k.turn(`echo 2 | tee edited new $'\xff'; rm deleted dropped 'to link'; chmod +x script; chmod 600 private; mv 'old name' 'new "name"'
		head -c 999 /dev/urandom >> binary; printf '\0' > added; : > empty; ln -sf new link; ln -s new 'to link'`)
	k.shows(`added added, modified binary, deleted deleted, deleted dropped, modified edited, added empty, modified link, added new, ` +
		`renamed new "name", modified private, modified script, modified to link, modified ` + "\uFFFD")
	var patch []byte
	for _, f := range k.diff(all).Files {
		if f.Exact == nil {
			f.Exact = []byte(f.Patch)
		}
		patch = append(patch, f.Exact...)
	}
	k.sh("chmod 644 private") // git knows no other modes
	end := k.snapshot()
	k.revert(all)
	path := filepath.Join(t.TempDir(), "patch")
	if err := os.WriteFile(path, patch, 0o600); err != nil {
		t.Fatal(err)
	}
	k.sh("git apply " + path)
	k.equal(k.snapshot(), end)
}

func (k *task) refuses(req wire.RevertRequest, text string) {
	k.t.Helper()
	before := k.snapshot()
	if _, err := k.tryRevert(req); err == nil || !strings.Contains(err.Error(), text) {
		k.t.Fatalf("got %v, want %q", err, text)
	}
	k.equal(k.snapshot(), before)
}

func TestARevertRechecksWhatWasShown(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("echo 1 | tee a b")
	k.turn("echo 2 | tee a b")
	for _, meanwhile := range []string{"echo theirs > a", "echo 1 > b", "echo 2 > b"} {
		shown, _ := k.tryRevert(wire.RevertRequest{Force: true, DryRun: true})
		k.sh(meanwhile)
		k.refuses(wire.RevertRequest{Force: true, At: shown.Revision, Plan: shown.Plan}, "since this revert was shown")
	}
}

func TestRevertOfAHunk(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("seq 30 > a; printf end >> a")
	k.turn("sed -i.x 's/^2$/two/; s/^15$/fifteen/' a; rm a.x; echo >> a")
	hunk := func(n int) wire.RevertRequest {
		return wire.RevertRequest{Changes: wire.Changes{Paths: []string{"a"}}, Hunk: n}
	}
	k.refuses(hunk(4), "no hunk 4")
	for _, n := range []int{3, 1} {
		if _, err := k.tryRevert(hunk(n)); err != nil {
			t.Fatal(err)
		}
	}
	k.equal(k.sh("cat a"), k.sh("seq 14; echo fifteen; seq 16 30; printf end"))
	k.sh("{ echo theirs; cat a; } > b; mv b a; cp a saved; sed -i.x s/^16$/theirs/ a")
	k.refuses(hunk(1), "have changed since")
	k.sh("mv saved a")
	if _, err := k.tryRevert(hunk(1)); err != nil {
		t.Fatal(err)
	}
	k.equal(k.sh("cat a"), k.sh("echo theirs; seq 30; printf end"))
}

func TestRevertSinceARevision(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.turn("echo 1 > a")
	since := k.State().Cursor.Revision + 1
	k.turn("echo 2 > a")
	k.turn("echo 3 | tee a b")
	k.revert(wire.Changes{Since: since})
	k.equal(k.sh("ls; cat a"), "a\n1\n")
}

func TestRevertKeepsWhatOthersPutInAFolder(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("echo 1 > was-a-file")
	k.turn("mkdir d; echo 1 > d/ours; rm was-a-file; mkdir was-a-file")
	k.sh("echo 1 | tee d/theirs was-a-file/theirs")
	k.refuses(wire.RevertRequest{Force: true}, "holds other files")
	k.revert(wire.Changes{Paths: []string{"d"}})
	k.equal(k.sh("ls d"), "theirs\n")
}

func TestRevertFollowsNoLink(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("mkdir d elsewhere; echo 1 > d/a")
	k.turn("rm d/a")
	k.sh("rmdir d; ln -s elsewhere d")
	k.refuses(wire.RevertRequest{Force: true}, "leads elsewhere")
}

// dying logs a revert's changes and then fails, as a host would that is killed before it makes them.
type dying struct{ *task }

func (d dying) Append(data ...event.Data) error {
	return errors.Join(d.task.Append(data...), errors.New("killed"))
}

func TestARevertThatWasCutShortCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"echo 2 > a", "rm a", "echo 1 > b", "rm a; mkdir a", "chmod +x a"} {
		k := newWorld(t).task()
		k.sh("echo 1 > a")
		start := k.snapshot()
		k.turn(script)
		for range 2 {
			if _, err := k.changes().Revert(t.Context(), wire.RevertRequest{}, dying{k}); err == nil {
				t.Fatalf("after %q the revert had nothing to do", script)
			}
		}
		k.revert(all)
		k.equal(k.snapshot(), start)
	}
}

// killed is dying, and does not live to say that its revert is over.
type killed struct{ dying }

func (k killed) MarkRevert(paths []string) (func(), error) {
	_, err := k.dying.MarkRevert(paths)
	return func() {}, err
}

func TestTheNextHostRemovesTheDraftThatAKilledRevertLeft(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("mkdir d; echo 1 > d/a")
	start := k.snapshot()
	k.turn("echo 2 > d/a")
	if _, err := k.changes().Revert(t.Context(), wire.RevertRequest{}, killed{dying{k}}); err == nil {
		t.Fatal("the revert had nothing to do")
	}
	k.sh("echo 1 > d/.taskhost-ABCDEFG234")
	k.restart()
	k.recover()
	k.equal(k.sh("ls -A d"), "a\n")
	k.revert(all)
	k.equal(k.snapshot(), start)
	if left, _ := os.ReadDir(k.store.folder); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

// halting logs a revert's changes, and makes only some of them.
type halting struct {
	*task
	changes int
}

func (h *halting) Expect(path string, mode event.FileMode, data []byte) {
	if h.changes == 0 {
		runtime.Goexit()
	}
	h.changes--
	h.task.Expect(path, mode, data)
}

// revertOnly starts a revert, which dies after making some changes.
func (k *task) revertOnly(t *testing.T, changes int) {
	var killed sync.WaitGroup
	killed.Go(func() { _, _ = k.changes().Revert(t.Context(), wire.RevertRequest{}, &halting{k, changes}) })
	killed.Wait()
}

func TestARevertThatWasCutShortAtAnyPointGivesFoldersTheirPermissions(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"rm -r d z", "rm -r d z; touch d", "mv d moved; rm z", "chmod 555 d; rm z"} {
		for changes := range 6 {
			k := newWorld(t).task()
			k.sh("mkdir -p d/e; chmod 750 d; touch d/e/a z")
			start := k.snapshot()
			k.turn(script)
			k.revertOnly(t, changes)
			k.revertOnly(t, changes/2)
			k.revert(all)
			k.equal(script+k.snapshot(), script+start)
		}
	}
}

func TestARevertThatWasCutShortShowsWhatIsLeftAndIsUndoneWithTheRest(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("for f in a b c; do echo 1 > $f; done")
	start := k.snapshot()
	k.turn("for f in a b c; do echo 2 > $f; done")
	changed := k.snapshot()
	k.revertOnly(t, 1)
	k.equal(k.sh("cat a b c"), "1\n2\n2\n")

	var left []string
	for _, f := range k.diff(all).Files {
		left = append(left, f.Name)
	}
	k.equal(strings.Join(left, ""), "bc")
	k.revert(all)
	k.equal(k.snapshot(), start)
	k.revert(wire.Changes{LastRevert: true})
	k.equal(k.snapshot(), changed)
}

// Root may read and write anything, so this test says most when it is not run as root.
func TestRevertOfLostPermissions(t *testing.T) {
	t.Parallel()
	for _, script := range []string{"chmod 0 d/a", "chmod 0 d", "echo 2 > d/a; touch d/new; chmod -R a-w d", "mkdir -p n/m; touch n/m/a; chmod -R a-w n"} {
		k := newWorld(t).task()
		k.sh("mkdir d; echo 1 > d/a")
		start := k.snapshot()
		k.turn(script)
		k.revert(all)
		k.equal(script+k.snapshot(), script+start)
	}
}

func TestAPatchThatIsTooLargeIsStillCounted(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.turn("seq 500000 > long; printf end >> long")
	if f := k.diff(all).Files[0]; f.Added != 500_001 || f.Patch != "" || !strings.Contains(f.Omitted, "over 2 MiB") {
		t.Errorf("+%d, omitted because %q", f.Added, f.Omitted)
	}
}
