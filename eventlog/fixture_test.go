package eventlog

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func ok(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// must is for set-up that has no reason to fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a log that can be reopened.
type fixture struct {
	*Log
	t *testing.T
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{must(Open(t.Context(), filepath.Join(t.TempDir(), "a b?#%é.db"), Options{})), t}
	t.Cleanup(func() { ok(t, f.Close()) })
	return f
}

func (f *fixture) reopen() {
	ok(f.t, f.Close())
	f.Log = must(Open(f.t.Context(), f.path, Options{}))
}

func (f *fixture) sql(statement string) {
	f.t.Helper()
	ok(f.t, f.write(false, func(w *writer) error { return w.exec(statement) }))
}

// turn creates a task with one finished run, whose reply is the given deltas, in up to 2,000 commits.
func (f *fixture) turn(prompt string, reply ...string) event.ID {
	task, run := f.Create("me"), event.NewID()
	defer task.Release()
	must(task.Append(Entry{Data: &event.TaskCreated{Folder: "/p"}},
		Entry{run, &event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text(prompt)}}, Entry{Data: &event.RunStarted{Run: run}}))
	for deltas := range slices.Chunk(reply, 1+len(reply)/2000) {
		var entries []Entry
		for _, text := range deltas {
			entries = append(entries, Entry{Data: &event.TextDelta{Text: text}})
		}
		must(task.Append(entries...))
	}
	must(task.Append(Entry{Data: &event.RunEnded{Run: run, Outcome: event.Completed}}))
	return task.ID()
}

func (f *fixture) events(id event.ID, after int64) (events []event.Event, err error) {
	err = f.Read(id, after, 0, func(e event.Event) error {
		events = append(events, e)
		return nil
	})
	return events, err
}

func (f *fixture) problems() (found []Problem) {
	must(f.Verify(f.t.Context(), func(p Problem) { found = append(found, p) }, func(Verified) {}))
	return found
}

func (f *fixture) liveBytes() (size int) {
	must(f.db.one(`SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`, nil, &size))
	return size
}

// appendAll stores drawn events in commits of any size, tidying now and then, and returns them as committed.
func (f *fixture) appendAll(t *rapid.T, task *Task, drawn []event.Event) (committed []event.Event) {
	for len(drawn) > 0 {
		n := rapid.IntRange(1, min(len(drawn), 8)).Draw(t, "commit")
		var entries []Entry
		for _, e := range drawn[:n] {
			if event.DeltaOf(e.Data) != nil {
				e.Receipt = event.ID{}
			}
			entries = append(entries, Entry{e.Receipt, e.Data})
		}
		committed, drawn = append(committed, must(task.Append(entries...))...), drawn[n:]
		if rapid.IntRange(0, 20).Draw(t, "tidy") == 0 {
			ok(t, f.Tidy(f.t.Context()))
		}
	}
	return committed
}

func (f *fixture) found(text string) (tasks []event.ID) {
	f.t.Helper()
	matches, _, err := f.Search(f.t.Context(), Search{Account: "me", Query: projections.ParseQuery(text), Limit: 999})
	ok(f.t, err)
	for _, m := range matches {
		tasks = append(tasks, m.Task.Task)
	}
	return tasks
}

// holds reports whether text is in a file of the log. It reads the database
// through the log's own descriptor, since closing another would drop the locks.
func (f *fixture) holds(text string) bool {
	data := make([]byte, must(f.w.files.main.Stat()).Size())
	must(f.w.files.main.ReadAt(data, 0))
	return bytes.Contains(data, []byte(text)) || bytes.Contains(must(os.ReadFile(f.path+"-wal")), []byte(text))
}
