//go:build unix

package checkpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

var all = wire.Changes{}

func TestAStepSaysWhatItChanged(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("echo one > a; echo gone > b; seq 100000 > long")
	k.start()
	ended := k.step("echo two > a; rm b; sed -i.x 's/^5000$/x/' long; rm long.x; printf '\\0' > bin; mkdir d")
	k.equal(fmt.Sprint(*ended.Changed), "{[a b bin long] 4}")
	var diffs []string
	for _, d := range ended.Diffs {
		diffs = append(diffs, fmt.Sprintf("%s %q %q", filepath.Base(d.Path), *d.Old, d.New))
	}
	k.equal(strings.Join(diffs, "\n"), `a "one\n" "two\n"`+"\n"+`b "gone\n" ""`+"\n"+
		`long "4997\n4998\n4999\n5000\n5001\n5002\n5003\n" "4997\n4998\n4999\nx\n5001\n5002\n5003\n"`)
	if ended := k.step("touch a; cat a"); ended.Changed != nil {
		t.Errorf("a step that changed no content has %v", ended.Changed)
	}
	k.end()
}

func TestIgnoredFilesAndFolders(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh(`printf 'out/\n*.key\nvendor/\n' > .gitignore; mkdir out vendor node_modules; echo 1 | tee out/a node_modules/a vendor/tracked vendor/other
		echo hunter2 > a.key; head -c 70000 /dev/zero > big.key; git init -q; git add -f vendor/tracked`)
	k.turn("echo 2 | tee out/a node_modules/a vendor/tracked; rm a.key big.key", "rm .gitignore")
	k.shows("deleted .gitignore, deleted a.key, deleted big.key, modified vendor/tracked")
	for hash, data := range k.payloads {
		if strings.Contains(string(data), "hunter2") {
			t.Errorf("payload %s shows an ignored file", hash)
		}
	}
	if left := k.revert(all).Left; len(left) != 1 || left[0].Name != "big.key" {
		t.Errorf("the revert names %v", left)
	}
	k.equal(k.sh("cat a.key vendor/tracked out/a"), "hunter2\n1\n2\n")
	k.turn("rm -r node_modules")
	k.shows("deleted big.key, left node_modules")
}

func TestAFileTooLargeToKeepIsNamedAndNeverDiscarded(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh(fmt.Sprintf("dd if=/dev/null of=big bs=1 seek=%d; echo 1 > small", maxFileSize+1))
	k.turn("mv big moved; rm small")
	if notices := eventsOf[*event.Notice](k); len(notices) != 1 || !strings.Contains(notices[0].Text, "big") {
		t.Errorf("the step's notices are %v", notices)
	}
	if left := k.revert(all).Left; len(left) != 2 {
		t.Errorf("the revert names %v", left)
	}
	k.equal(k.sh("ls"), "moved\nsmall\n")
}

func TestAHomeFolderIsNotCovered(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.caller.Env = w.caller.Env.With(map[string]string{"HOME": w.folder})
	k := w.task()
	k.turn("echo 1 > a", "echo 2 > b")
	diff := k.diff(all)
	if len(diff.Files) != 0 || len(diff.Unrecorded) != 2 || len(diff.Notes) != 1 || !strings.Contains(diff.Notes[0], "home folder") {
		t.Errorf("the diff is %+v", diff)
	}
}

func TestMoreEventsThanTheWatcherQueues(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.start()
	finish := k.begin("flood")
	var flooded [2]*os.File // the kernel merges equal events that follow each other
	for i := range flooded {
		flooded[i], _ = os.Create(filepath.Join(k.folder, fmt.Sprint(i)))
		defer flooded[i].Close()
	}
	for i := range 20_000 {
		_, _ = flooded[i%2].WriteString("x")
	}
	k.sh("echo 1 > last")
	k.equal(fmt.Sprint(finish().Changed.Names), "[0 1 last]")
	k.end()
}

func TestTheScanAtTheEndFindsWhatTheWatcherMissed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("there is no watcher")
	}
	t.Parallel()
	k := newWorld(t).task()
	outside := filepath.Join(t.TempDir(), "other name")
	k.sh(fmt.Sprintf("echo 1 > a; ln a %q", outside))
	k.turn(fmt.Sprintf("echo 22 > %q", outside))
	k.shows("modified a?")
}

func TestRecoveryAfterACrash(t *testing.T) {
	t.Parallel()
	for _, large := range []bool{false, true} {
		k := newWorld(t).task()
		k.sh("mkdir d; echo 1 > d/a; echo 1 > b")
		if large {
			k.makeLarge()
		}
		k.sh("echo uncommitted > c")
		start := k.snapshot()
		k.start()
		k.step("echo 2 > b")
		k.begin("cut off")
		k.sh("rm -r d c; echo 3 > b")
		k.restart()
		k.recover()
		k.settle()
		k.shows("modified b?, deleted c?, deleted d/a?")
		if patch := k.diff(all).Files[0].Patch; !strings.HasSuffix(patch, "-1\n+3\n") {
			t.Errorf("the patch is %s", patch)
		}
		k.revert(all)
		k.equal(k.snapshot(), start)
		if left, _ := os.ReadDir(k.store.folder); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
	}
}

func TestWhatChangedLongAfterACrashIsLeft(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.start()
	k.begin("cut off")
	k.sh("echo 1 > theirs")
	tree, died := k.recorder.trees[0], time.Now().Add(-time.Minute)
	tree.locked(tree.rest)
	if err := os.Chtimes(tree.journal.file.Name(), died, died); err != nil {
		t.Fatal(err)
	}
	k.restart()
	k.recover()
	k.settle()
	k.shows("left theirs")
}

func TestAnIdleTreeRunsNothingAndLeavesNothing(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.makeLarge()
	k.turn("echo 1 > a")
	k.store.goroutines.Wait()
	tree := k.recorder.trees[0]
	if tree.pulse != nil || tree.objects.process != nil {
		t.Error("something still runs")
	}
	k.store.DropIdle()
	if left, _ := os.ReadDir(k.store.folder); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
	k.revert(all)
	k.equal(k.sh("ls"), "bulk\n")
}

func TestTheJournalGrowsWithTheChange(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("head -c 750000 /dev/urandom | base64 > a")
	k.start()
	for range 20 {
		k.step("echo line >> a")
	}
	if size := k.recorder.trees[0].journal.size; size > 2<<20 {
		t.Errorf("20 edits of 1 MB took %d bytes", size)
	}
	k.end()
}

func TestChangesThatAFullDiskRefusedAreLoggedOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	for _, killed := range []bool{false, true} {
		k := newWorld(t).task()
		k.sh("echo 1 > a")
		k.start()
		k.begin("cut off")
		k.sh("echo 2 > a")
		k.full.Store(true)
		if k.recorder.Observe(&event.ToolEnded{Call: k.State().Open[0].Tool.Call}) == nil {
			t.Error("the step ended as if its changes were logged")
		}
		k.recorder.End()
		if killed {
			k.restart()
			k.recover()
		}
		if k.store.Settle(k.State().Task) == nil {
			t.Error("the run could end while its changes are owed")
		}
		k.full.Store(false)
		k.settle()
		k.revert(all)
		k.equal(k.sh("cat a"), "1\n")
	}
}
