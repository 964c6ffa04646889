package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
	"taskhost/projections"
)

func TestSearchSpansShardsAndADeletionRewritesOnlyItsOwn(t *testing.T) {
	f := newFixture(t)
	f.w.shardSize = 100
	var newestFirst []event.ID
	for i := range 12 {
		id := f.turn(fmt.Sprintf("everywhere zq%dxjkvwpfgh", i), "ok")
		newestFirst = append([]event.ID{id}, newestFirst...)
		ok(t, f.Tidy(t.Context()))
	}
	shards := must(column[shard](&f.db, `SELECT first FROM search_shards`))
	if len(shards) < 3 {
		t.Fatalf("the shards are %v", shards)
	}
	logs.Same(t, "hits", f.found("everywhere"), newestFirst)

	other := func() []string { return must(column[string](&f.db, `SELECT hex(block) FROM search_0_data`)) }
	before := other()
	ok(t, errors.Join(f.Delete(newestFirst[0]), f.Scrub(t.Context())))
	logs.Same(t, "another shard", other(), before)
	logs.Same(t, "hits after a deletion", f.found("everywhere"), newestFirst[1:])
	logs.Same(t, "the text is in a file", f.holds("11xjkvwpfgh"), false)
	logs.Same(t, "problems", f.problems(), nil)
}

// damagePage overwrites the start of one page of a table, in a database that is closed.
func damagePage(t *testing.T, path, table string) {
	var page, size int64
	pool := must(openPool(path, "rw"))
	const query = `SELECT pageno, pgsize FROM dbstat WHERE name = ? AND pagetype = 'leaf' ORDER BY pageno`
	ok(t, errors.Join(pool.QueryRowContext(t.Context(), query, table).Scan(&page, &size), pool.Close()))
	file := must(os.OpenFile(path, os.O_WRONLY, 0))
	must(file.WriteAt(bytes.Repeat([]byte{0xAB}, 64), (page-1)*size))
	ok(t, file.Close())
}

func (f *fixture) damagePage(table string) {
	ok(f.t, f.Close())
	damagePage(f.t, f.path, table)
	f.Log = must(Open(f.t.Context(), f.path, Options{}))
}

func TestADamagedPageOfAProjectionIsRepaired(t *testing.T) {
	const secret = "zqxjkvwpfgh"
	for _, table := range []string{"search_0_data", "search_0_docsize", "search_0_config", "search_shards", "summaries", "summaries_by_time", "timeline", "states"} {
		for _, by := range []string{"repair", "deletion"} {
			t.Run(table+" by "+by, func(t *testing.T) {
				f := newFixture(t)
				doomed, kept := f.turn("the "+secret, "ok"), f.turn("kept", "ok")
				ok(t, f.Tidy(t.Context()))
				f.damagePage(table)
				if by == "repair" {
					if p := f.problems(); len(p) == 0 || !p[0].Repairable {
						t.Fatalf("verify found %+v", p)
					}
					ok(t, f.Repair(t.Context()))
					logs.Same(t, "problems after the repair", f.problems(), nil)
				}
				must(f.Pending())
				ok(t, errors.Join(f.Delete(doomed), f.Scrub(t.Context())))
				logs.Same(t, "the text is in a file", f.holds(secret[2:]), false)
				logs.Same(t, "hits", f.found("kept"), []event.ID{kept})
				logs.Same(t, "problems", f.problems(), nil)
			})
		}
	}
}

func TestARepairThatWasCutShortIsFinishedAtTheNextStart(t *testing.T) {
	f := newFixture(t)
	id := f.turn("kept", "ok")
	ok(t, f.Tidy(t.Context()))
	ok(t, f.write(false, func(w *writer) error {
		return errors.Join(w.exec(`INSERT INTO payloads VALUES (?, x'')`, repairMark), w.emptyProjections())
	}))
	f.stop()
	f.goroutines.Wait()
	ok(t, f.close())
	f.Log = must(Open(t.Context(), f.path, Options{}))
	logs.Same(t, "hits", f.found("kept"), []event.ID{id})
	logs.Same(t, "problems", f.problems(), nil)
}

func TestARebuildKeepsUpWithARunningTask(t *testing.T) {
	f := newFixture(t)
	task := must(f.Task(f.turn("needle", "ok")))
	defer task.Release()
	ctx, stop := context.WithCancel(t.Context())
	rebuilt := make(chan error)
	go func() {
		var err error
		for err == nil && ctx.Err() == nil {
			err = f.Rebuild(task.ID())
		}
		rebuilt <- err
	}()
	for i := range 3 * indexRows {
		must(task.Append(Entries(&event.TextDelta{Text: fmt.Sprint("reply ", i)}, &event.StepEnded{})...))
		if i%20 == 0 {
			logs.Same(t, "hits during a rebuild", len(f.found("reply")), i+1)
		}
	}
	stop()
	ok(t, errors.Join(<-rebuilt, f.Tidy(t.Context())))
	logs.Same(t, "problems", f.problems(), nil)
}

// A wipe has to empty the WAL, so it cannot end while the test's reader holds it.
func TestOnlyDeletedTextIsWiped(t *testing.T) {
	f := newFixture(t)
	kept := f.turn("kept", "ok")
	reading := must(f.Reader.pool.BeginTx(t.Context(), nil))
	defer func() { ok(t, reading.Rollback()) }()
	ok(t, reading.QueryRowContext(t.Context(), `SELECT count(*) FROM events`).Scan(new(int)))

	stage := f.Stage(event.NewID(), "me")
	ok(t, stage.Append(event.ID{}, &event.TaskCreated{}))
	ok(t, stage.Append(event.ID{}, &event.Notice{Text: strings.Repeat("x", packWeight)}))
	stage.Close()
	empty := f.Create("me")
	must(empty.Append(Entry{Data: &event.TaskCreated{Folder: "/p"}}))
	empty.Release()
	ok(t, errors.Join(f.Delete(empty.ID()), f.Tidy(t.Context())))
	logs.Same(t, "tasks with events", must(column[int64](&f.db, `SELECT DISTINCT key >> 32 FROM events`)), []int64{1})

	ok(t, f.Delete(kept))
	if err := f.Tidy(t.Context()); !errors.Is(err, errBeingRead) {
		t.Errorf("deleting text under a reader gave %v", err)
	}
}

func TestNothingIsAcknowledgedOnceTheFilesAreLost(t *testing.T) {
	removeAll := func(path string) error {
		return errors.Join(os.Remove(path), os.Remove(path+"-wal"), os.Remove(path+"-shm"))
	}
	for name, c := range map[string]struct {
		lose  func(path, backup string) error
		tasks int // that the next owner finds
	}{
		"all deleted":      {func(path, _ string) error { return removeAll(path) }, 0},
		"database deleted": {func(path, _ string) error { return os.Remove(path) }, 0},
		"WAL deleted":      {func(path, _ string) error { return os.Remove(path + "-wal") }, 2},
		"renamed over":     {func(path, backup string) error { return os.Rename(backup, path) }, 1},
		"overwritten":      {func(path, backup string) error { return os.WriteFile(path, must(os.ReadFile(backup)), 0o600) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			if filepath.Separator == '\\' {
				t.Skip("Windows does not let an open file be deleted")
			}
			f := newFixture(t)
			f.turn("in the backup", "ok")
			ok(t, f.Close())
			backup := f.path + ".copy"
			ok(t, os.WriteFile(backup, must(os.ReadFile(f.path)), 0o600))
			told := 0
			f.Log = must(Open(t.Context(), f.path, Options{OnLost: func() { told++ }}))
			task := must(f.Task(f.turn("later", "ok")))
			must(f.checkpoint())
			must(task.Append(Entry{Data: &event.TaskChanged{Title: "only in the WAL"}}))

			ok(t, c.lose(f.path, backup))
			_, err := task.Append(Entry{event.NewID(), &event.MessageAdmitted{Blocks: event.Text("lost")}})
			if !errors.Is(err, ErrReplaced) {
				t.Fatalf("a send gave %v", err)
			}
			logs.Same(t, "calls of OnLost", told, 1)
			task.Release()
			f.reopen()
			logs.Same(t, "tasks", len(must(f.Tasks())), c.tasks)
			if c.tasks == 2 {
				logs.Same(t, "the last acknowledged title", must(f.State(task.ID())).Title, "only in the WAL")
			}
			logs.Same(t, "problems", f.problems(), nil)
		})
	}
}

func TestAPanicInACommitEndsTheProcess(t *testing.T) {
	if folder := os.Getenv("PANIC_IN"); folder != "" {
		defer func() { _ = recover() }() // as the host's callers do
		l := must(Open(t.Context(), filepath.Join(folder, "log.db"), Options{OnSummary: func(string, projections.Summary) { panic("on purpose") }}))
		_, _ = l.Create("me").Append(Entry{Data: &event.TaskCreated{}})
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"PANIC_IN=" + t.TempDir()}
	output, _ := child.CombinedOutput()
	if child.ProcessState.ExitCode() != 2 || !bytes.Contains(output, []byte("panic while writing the log: on purpose")) {
		t.Errorf("it ended with %v and said %s", child.ProcessState, output)
	}
}

func TestADamagedIndexOfPathsIsRepaired(t *testing.T) {
	f := newFixture(t)
	task := must(f.Task(f.turn("go", "ok")))
	must(task.Append(Entry{Data: &event.FileChanged{Path: "/p/a"}}))
	task.Release()
	f.damagePage("events_by_path")
	ok(t, f.Repair(t.Context()))
	logs.Same(t, "changes", len(must(f.FileChanges("me", "/p/a"))), 1)
	logs.Same(t, "another account's changes", len(must(f.FileChanges("you", "/p/a"))), 0)
	logs.Same(t, "problems", f.problems(), nil)
}

func TestATaskThatFillsItsShardLeavesNoWord(t *testing.T) {
	f := newFixture(t)
	kept := f.turn("kept", "ok")
	task := must(f.Task(f.turn("go", "ok")))
	for i := range 5 * indexRows {
		must(task.Append(Entries(&event.TextDelta{Text: fmt.Sprintf("w%dxjkvwpfgh", i)}, &event.StepEnded{})...))
	}
	task.Release()
	ok(t, errors.Join(f.Tidy(t.Context()), f.Delete(task.ID()), f.Scrub(t.Context())))
	logs.Same(t, "a word is in a file", f.holds("xjkvwpfgh"), false)
	logs.Same(t, "hits", f.found("kept"), []event.ID{kept})
}
