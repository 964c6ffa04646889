//go:build unix

package checkpoint

import (
	"fmt"
	"path/filepath"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

func TestWhatTheSandboxKeptAStepFromWritingIsNotItsChange(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.sh("mkdir .idea; echo 1 > .idea/workspace.xml")
	k.start()
	k.emit(&event.ToolCalled{Call: "a"}, &event.ToolStarted{Call: "a", Sandboxed: true, ReadOnly: true})
	k.sh("echo 1 > theirs")
	k.emit(&event.ToolEnded{Call: "a"}, &event.ToolCalled{Call: "b"}, &event.ToolStarted{Call: "b", Sandboxed: true})
	k.sh("echo 2 | tee .idea/workspace.xml .envrc ours")
	k.emit(&event.ToolEnded{Call: "b"})
	k.end()
	k.shows("added .envrc.blocked, added ours, left .idea/workspace.xml")
}

func TestAPersonsChangesAreNotTheTasks(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.turn("echo 1 > ours")
	k.sh("echo between runs > theirs")
	k.start()
	k.sh("echo while thinking > later")
	k.step("echo more >> later")
	k.sh("echo after the last step > last")
	k.end()
	k.shows("modified later, added ours")
	k.revert(all)
	k.equal(k.sh("ls; cat later"), "last\nlater\ntheirs\nwhile thinking\n")
}

func TestTwoTasksInOneFolder(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	one, two := w.task(), w.task()
	one.start()
	two.start()
	if one.recorder.trees[0] != two.recorder.trees[0] {
		t.Error("each task has a tree of its own")
	}
	one.step("echo 1 > alone")
	finish := one.begin("make")
	two.step("echo 2 > named")
	finishTwo := two.begin("make")
	w.sh("echo 3 > either")
	finish()
	finishTwo()
	one.end()
	two.end()
	one.shows("added alone, left either, left named")
	two.shows("added named?, left either")
	one.revert(all)
	w.equal(w.sh("ls"), "either\nnamed\n")
	one.revert(wire.Changes{Paths: []string{"either"}})
	w.equal(w.sh("ls"), "named\n")
	one.shows("left named")
	one.revert(wire.Changes{LastRevert: true})
	w.equal(w.sh("ls"), "either\nnamed\n")
}

func TestATaskInASubfolderIsKnownOf(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.sh("mkdir sub")
	below := *w
	below.folder = filepath.Join(w.folder, "sub")
	outer, inner := w.task(), below.task()
	outer.start()
	inner.start()
	finish := outer.begin("make")
	inner.step("echo 1 > theirs")
	finish()
	outer.end()
	inner.end()
	outer.shows("left sub/theirs")
	inner.shows("added theirs?")
}

func TestARevertIsNotBlamedOnAnotherTasksStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	one, two := w.task(), w.task()
	w.sh("echo 1 > a")
	one.turn("echo 2 > a; mkdir d; ln -s a d/l")
	two.start()
	finish := two.begin("make")
	one.revert(all)
	finish()
	two.end()
	w.equal(fmt.Sprint(eventsOf[*event.FileChanged](two)), "[]")
}

func TestJobs(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.start()
	finish := k.begin("generate > last &")
	done := k.recorder.Job()
	finish()
	k.sh("echo 1 > during")
	k.end()
	k.sh("echo 1 > between")
	k.turn()
	k.sh("echo 1 > last")
	done()
	k.sh("echo 1 > afterwards")
	k.turn()
	k.shows("added during?, added last?, left between")
}

func TestAHostedAgentThatIsAheadOfItsAnnouncements(t *testing.T) {
	t.Parallel()
	k := newWorld(t).task()
	k.hosted = true
	k.start()
	k.sh("echo 1 > early; echo 1 > unnamed")
	if ended := k.begin("write early")(); ended.Changed.Count != 2 {
		t.Errorf("the call has %v", ended.Changed)
	}
	k.sh("echo 1 > described")
	k.emit(&event.ToolCalled{Call: "b"}, &event.ToolUpdated{Call: "b", ToolDetail: event.ToolDetail{Input: "described"}}, &event.ToolEnded{Call: "b"})
	k.emit(&event.ToolCalled{Call: "c", Name: "edit"}, &event.QuestionAsked{Call: "c"})
	k.sh("echo 1 > waiting")
	k.emit(&event.ToolStarted{Call: "c"})
	k.sh("echo 1 > allowed")
	k.emit(&event.ToolEnded{Call: "c"})
	k.end()
	k.shows("added allowed, added described, added early, added unnamed?, left waiting")
}
