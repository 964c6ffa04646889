//go:build unix

package checkpoint

import (
	"fmt"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

func TestAFolderWithTooManyFilesIsNotCovered(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.store.maxFiles = 10
	k.sh("mkdir node_modules; touch {1..9} node_modules/{1..20}")
	k.turn("echo 1 > 1")
	k.shows("modified 1")

	// The step that passes the limit is recorded as far as that. Later ones are named.
	k.turn("rm 2; touch a b c", "echo 2 > 1")
	diff := k.diff(all)
	if len(diff.Unrecorded) != 2 || len(diff.Notes) != 1 || !strings.Contains(diff.Notes[0], "files that are not ignored") {
		t.Errorf("the diff is %+v", diff)
	}
	k.revert(wire.Changes{Paths: []string{"2"}})
	k.sh("test -e 2")

	late := k.task()
	late.store.DropIdle()
	late.turn("echo 3 > 1")
	if diff := late.diff(all); len(diff.Files) != 0 || len(diff.Unrecorded) != 1 || len(diff.Notes) != 1 {
		t.Errorf("after a first look at too many files, the diff is %+v", diff)
	}
}

func TestPastTheLimitOnBytesTheLargestFilesAreNamed(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh(fmt.Sprintf("echo 1 > small; for i in {1..%d}; do dd if=/dev/null of=sparse$i bs=1 seek=$((%d-i)); done", maxFirstCopy/maxFileSize+1, maxFileSize))
	k.turn("rm small sparse1")
	notices := eventsOf[*event.Notice](k)
	if len(notices) != 2 || !strings.Contains(notices[0].Text, "its 1 largest") || !strings.Contains(notices[1].Text, "sparse1") {
		t.Errorf("the notices are %v", notices)
	}
	if left := k.revert(all).Left; len(left) != 1 || left[0].Name != "sparse1" {
		t.Errorf("the revert names %v", left)
	}
	k.equal(k.sh("cat small"), "1\n")
}
