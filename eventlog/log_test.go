package eventlog

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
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
	err = f.Read(id, after, func(e event.Event) error {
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

func TestEveryReadAgreesWithTheFold(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		task := f.Create("me")
		defer task.Release()
		want := f.appendAll(t, task, logs.Draw(t))
		id, at := task.ID(), rapid.IntRange(1, len(want)).Draw(t, "at")
		check := func(when string) {
			logs.Same(t, "events "+when, must(f.events(id, int64(at-1))), want[at-1:])
			logs.Same(t, "state "+when, must(f.State(id)), logs.Fold(want).State)
			logs.Same(t, "timeline "+when, must(task.Snapshot(1000)).Timeline(), logs.Fold(want))

			timeline := must(f.SnapshotAt(id, int64(at), 1000)).Timeline()
			logs.Same(t, "an earlier timeline "+when, timeline, logs.Fold(want[:at]))
			ok(t, task.Read(int64(at), func(e event.Event) error {
				timeline.Apply(e, nil)
				return nil
			}))
			logs.Same(t, "snapshot plus tail "+when, timeline, logs.Fold(want))

			cursor := want[at-1].Cursor()
			if !must(task.Holds(cursor)) || must(task.Holds(event.Cursor{Revision: cursor.Revision, Receipt: cursor.Receipt.Next()})) {
				t.Fatalf("cursor %s is misjudged %s", cursor, when)
			}
		}
		check("as written")
		ok(t, f.Tidy(f.t.Context()))
		check("after packing")
		ok(t, f.Rebuild(id))
		check("after a rebuild")
	})
	ok(t, f.Tidy(t.Context()))
	logs.Same(t, "problems", f.problems(), nil)
}

func TestAStagedCopyEqualsTheOriginal(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(t *rapid.T) {
		events := logs.Draw(t)
		stage := f.Stage(events[0].Task, "me")
		defer stage.Close()
		for _, e := range events {
			ok(t, stage.Add(e))
		}
		if _, err := f.State(events[0].Task); !errors.Is(err, ErrNotFound) {
			t.Fatalf("an unfinished stage is visible: %v", err)
		}
		logs.Same(t, "state", must(stage.Finish()), logs.Fold(events).State)
		logs.Same(t, "events", must(f.events(events[0].Task, 0)), events)
	})
	ok(t, f.Tidy(t.Context()))
	logs.Same(t, "problems", f.problems(), nil)
}

func TestAPackedReplyTakesAtMostThreeTimesItsSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cost := func(size int) int {
		f := newFixture(t)
		deltas := make([]string, size/5)
		for i := range deltas {
			deltas[i] = fmt.Sprintf("%05x", random.Uint32()>>12) // one long word: next to nothing in search, and it hardly compresses
		}
		before := f.liveBytes()
		f.turn("go", deltas...)
		ok(t, f.Tidy(t.Context()))
		f.sql(`INSERT INTO search_0 (search_0) VALUES ('delete-all')`)
		return f.liveBytes() - before
	}
	once, twice := cost(100_000), cost(200_000)
	t.Logf("100 kB takes %d bytes and 200 kB takes %d", once, twice)
	if once > 300_000 || twice < once*18/10 || twice > once*22/10 {
		t.Error("that is not within three times the text, and linear")
	}
}

func TestConcurrentStreamsKeepTheirOrder(t *testing.T) {
	f := newFixture(t)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			task := must(f.Task(f.turn("go")))
			defer task.Release()
			stream, start := task.Stream(nil), task.State().Cursor.Revision
			var want, got strings.Builder
			for i := range 20_000 {
				fmt.Fprint(&want, i, " ")
				if err := stream.Emit(&event.TextDelta{Text: fmt.Sprint(i, " ")}); err != nil {
					t.Error(err)
				}
			}
			must(stream.Append())
			err := task.Read(start, func(e event.Event) error {
				got.WriteString(event.DeltaOf(e.Data).Text)
				return nil
			})
			if err != nil || got.String() != want.String() || task.State().Cursor.Revision != start+20_000 {
				t.Errorf("read back %d bytes of %d, %v", got.Len(), want.Len(), err)
			}
		})
	}
	all.Wait()
}

func TestAFailedCommitLeavesNoTrace(t *testing.T) {
	f := newFixture(t)
	id := f.turn("go", "fine")
	ok(t, f.Tidy(t.Context()))
	task := must(f.Task(id))
	defer task.Release()
	before, stream, receipt := task.State(), task.Stream(nil), event.NewID()
	f.sql(`PRAGMA max_page_count = 1`)
	noise := make([]byte, 1<<20)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	_, err := stream.Append(Entry{receipt, &event.FileChanged{After: &event.FileVersion{Payload: *event.NewPayload(noise)}}})
	if !errors.Is(err, ErrStorage) || f.Probe() == nil {
		t.Fatalf("a full disk gave %v", err)
	}
	if task.State() != before || must(f.Lookup("me", receipt)) != nil || len(must(f.events(id, 0))) != int(before.Cursor.Revision) {
		t.Error("the failed commit shows")
	}

	f.sql(`PRAGMA max_page_count = 100000`)
	ok(t, f.Probe())
	if _, err := stream.Append(Entry{Data: &event.TextDelta{Text: "after a hole"}}); !errors.Is(err, ErrStorage) {
		t.Errorf("a stream went on after losing an event: %v", err)
	}
	if e := must(task.Append(Entry{Data: &event.Notice{}}))[0]; e.Revision != before.Cursor.Revision+1 {
		t.Errorf("the next event has revision %d", e.Revision)
	}
	logs.Same(t, "problems", f.problems(), nil)
}

func TestDamageStaysInItsTask(t *testing.T) {
	for name, statement := range map[string]string{
		"data":    `UPDATE events SET data = '{' WHERE key = 1 << 32 | 3`,
		"stretch": `UPDATE events SET data = x'ff00' WHERE key >> 32 = 1 AND kind = 'text.delta'`,
		"count":   `UPDATE events SET count = 'many' WHERE key = 1 << 32 | 3`,
		"receipt": `UPDATE events SET receipt = x'01' WHERE key = 1 << 32 | 3`,
		"gap":     `DELETE FROM events WHERE key = 1 << 32 | 3`,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			bad, good := f.turn("bad", "a", "b"), f.turn("good", "c")
			ok(t, f.Tidy(t.Context()))
			f.sql(statement)
			f.sql(`DELETE FROM states`)
			f.reopen()
			if _, err := f.Task(bad); !errors.Is(err, ErrDamaged) {
				t.Fatalf("opening gave %v", err)
			}
			seen := 0
			if err := f.Read(bad, 0, func(event.Event) error { seen++; return nil }); seen < 2 || !errors.Is(err, ErrDamaged) {
				t.Errorf("read %d events, then %v", seen, err)
			}
			must(f.Task(good)).Release()
			list, _, err := f.List(Filter{Account: "me", Limit: 9})
			if err != nil || len(list) != 2 || list[0].Damage != "" || list[1].Damage == "" {
				t.Errorf("the list is %+v, %v", list, err)
			}
			if p := f.problems(); len(p) != 1 || p[0].Task != bad || p[0].Repairable {
				t.Errorf("verify found %+v", p)
			}
			ok(t, errors.Join(f.Delete(bad), f.Scrub(t.Context())))
			logs.Same(t, "problems", f.problems(), nil)
		})
	}
}

func TestVerifyFindsWhatRebuildRepairs(t *testing.T) {
	for _, c := range []struct {
		statement  string
		repairable bool
	}{
		{`DELETE FROM timeline WHERE key = 1 << 32 | 3`, true},
		{`UPDATE timeline SET data = (SELECT data FROM timeline ORDER BY key LIMIT 1)`, true},
		{`INSERT INTO timeline SELECT key + 100, time, data FROM timeline`, true},
		{`UPDATE summaries SET data = replace(data, 'hello', 'jello')`, true},
		{`UPDATE summaries SET listed = 0`, true},
		{`UPDATE summaries SET account = 'you'`, true},
		{`UPDATE summaries SET sum = 0`, true},
		{`DELETE FROM summaries`, true},
		{`DELETE FROM search_0`, true},
		{`DELETE FROM receipts`, false},
		{`UPDATE payloads SET data = x'0100ff'`, false},
		{`DELETE FROM payloads`, false},
		{`DELETE FROM events WHERE kind = 'file.changed'`, false},
	} {
		t.Run(c.statement, func(t *testing.T) {
			f := newFixture(t)
			id := f.turn("hello", "world")
			task := must(f.Task(id))
			must(task.Append(Entry{Data: &event.FileChanged{Before: &event.FileVersion{Payload: *event.NewPayload(nil)}, After: &event.FileVersion{Payload: *event.NewPayload([]byte("x"))}}}))
			task.Release()
			ok(t, f.Tidy(t.Context()))
			logs.Same(t, "problems at first", f.problems(), nil)
			f.sql(c.statement)
			if p := f.problems(); len(p) != 1 || p[0].Repairable != c.repairable {
				t.Fatalf("verify found %+v", p)
			}
			if c.repairable {
				ok(t, errors.Join(f.Rebuild(id), f.Tidy(t.Context())))
				logs.Same(t, "problems after a rebuild", f.problems(), nil)
			}
		})
	}
}

func TestDeletedTextIsInNoFile(t *testing.T) {
	f := newFixture(t)
	const secret = "zqxjkvwpfgh"
	shared := []byte("kept by both")
	var doomed, kept event.ID
	for i := range 30 {
		kept = f.turn(fmt.Sprint("other ", i), "words")
		if i == 10 {
			doomed = f.turn("the "+secret, slices.Repeat([]string{secret, " "}, 500)...)
		}
		ok(t, f.Tidy(t.Context()))
	}
	noise := make([]byte, 2<<20)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for id, own := range map[event.ID][]byte{doomed: slices.Concat(noise, []byte(secret)), kept: nil} {
		task := must(f.Task(id))
		must(task.Append(Entries(&event.FileChanged{Before: &event.FileVersion{Payload: *event.NewPayload(shared)}, After: &event.FileVersion{Payload: *event.NewPayload(own)}})...))
		task.Release()
	}
	receipt := must(f.events(doomed, 1))[0].Receipt
	// The index shares a word's first letters with the one before it.
	files := func() (size int, found bool) {
		for _, entry := range must(os.ReadDir(filepath.Dir(f.path))) {
			data := must(os.ReadFile(filepath.Join(filepath.Dir(f.path), entry.Name())))
			size, found = size+len(data), found || strings.Contains(string(data), secret[2:])
		}
		return size, found
	}
	if _, found := files(); !found {
		t.Fatal("the text was never in a file")
	}

	ok(t, errors.Join(f.Delete(doomed), f.Scrub(t.Context())))
	if size, found := files(); found || size > 1<<20 {
		t.Errorf("the files have %d bytes; the text is in them: %v", size, found)
	}
	if a := must(f.Lookup("me", receipt)); a == nil || !a.Deleted {
		t.Errorf("its receipt gives %+v", a)
	}
	if _, err := f.Task(doomed); !errors.Is(err, ErrDeleted) {
		t.Errorf("opening it gave %v", err)
	}
	logs.Same(t, "the shared payload", must(f.Payload(kept, event.Hash(shared))), shared)
	logs.Same(t, "problems", f.problems(), nil)
}

func TestSearchTakesText(t *testing.T) {
	f := newFixture(t)
	for _, text := range []string{"use foo-bar here", "bar and foo", "call a.b(x)", "Un café", "这个数据库很大", `say "NEAR" OR not`, "migrations"} {
		f.turn("x", text)
	}
	for query, want := range map[string][]string{
		"foo-bar": {"use foo-bar here"}, "foo bar": {"bar and foo", "use foo-bar here"}, "a.b(": {"call a.b(x)"},
		"CAFE": {"Un café"}, "cafe\u0301": {"Un café"}, "数据": {"这个数据库很大"}, "据数": nil, "库": {"这个数据库很大"},
		`"near" OR`: {`say "NEAR" OR not`}, "migrat": {"migrations"}, "mi": nil, `words:x* ^(`: nil,
	} {
		matches, _, err := f.Search(t.Context(), Search{Account: "me", Query: projections.ParseQuery(query), Limit: 9})
		var got []string
		for _, m := range matches {
			got = append(got, m.Row.Text)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q found %q, %v; want %q", query, got, err, want)
		}
	}
	all := Search{Account: "me", Query: projections.ParseQuery("x"), Limit: 99}
	first, _, _ := f.Search(t.Context(), all)
	for name, narrow := range map[string]func(*Search){
		"account": func(s *Search) { s.Account = "you" },
		"project": func(s *Search) { s.Project = Project{"/q", "/q"} },
		"since":   func(s *Search) { s.Since = first[0].Time.Add(1e9) },
		"until":   func(s *Search) { s.Until = first[len(first)-1].Time },
	} {
		s := all
		narrow(&s)
		if matches, _, err := f.Search(t.Context(), s); len(matches) > 0 || err != nil {
			t.Errorf("the %s filter let %d through, %v", name, len(matches), err)
		}
	}
}

func TestAReplyIsFoundUnderItsOwnTime(t *testing.T) {
	f, run, begun := newFixture(t), event.NewID(), fromMillis(1e12)
	stage := f.Stage(event.NewID(), "me")
	defer stage.Close()
	for i, data := range []event.Data{
		&event.TaskCreated{Folder: "/p"}, &event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text("x")}, &event.RunStarted{Run: run},
		&event.TextDelta{Text: "reply"}, &event.StepEnded{}, &event.RunEnded{Run: run, Outcome: event.Completed},
	} {
		receipt := event.NewID()
		if i == 1 {
			receipt = run
		}
		ok(t, stage.Add(event.Event{Revision: int64(i + 1), Receipt: receipt, Time: begun.Add(time.Duration(i) * time.Hour), Data: data}))
	}
	must(stage.Finish())
	matches, _, err := f.Search(t.Context(), Search{Account: "me", Query: projections.ParseQuery("reply"), Since: begun.Add(3 * time.Hour), Limit: 9})
	if err != nil || len(matches) != 1 || !matches[0].Time.Equal(begun.Add(4*time.Hour)) {
		t.Errorf("found %+v, %v", matches, err)
	}
}

func TestABadSummaryIsListedAsDamagedUnderItsOwnID(t *testing.T) {
	f := newFixture(t)
	ids := []event.ID{f.turn("cut"), f.turn("good"), f.turn("swapped")}
	f.sql(`UPDATE summaries SET data = '{' WHERE task = 1`)
	f.sql(`UPDATE summaries SET (data, sum) = (SELECT data, sum FROM summaries WHERE task = 2) WHERE task = 3`)
	list, _, err := f.List(Filter{Account: "me", Limit: 9})
	ok(t, err)
	logs.Same(t, "tasks", len(list), 3)
	for i, s := range list {
		if s.Task != ids[2-i] || (s.Damage == "") != (i == 1) {
			t.Errorf("line %d is %+v", i, s)
		}
	}
}

func TestListPagesWithWaitingTasksFirst(t *testing.T) {
	f := newFixture(t)
	var recent []event.ID
	for i := range 7 {
		recent = slices.Insert(recent, 0, f.turn(fmt.Sprint(i)))
	}
	for _, id := range []event.ID{recent[2], recent[5], recent[6]} {
		task := must(f.Task(id))
		must(task.Append(Entry{Data: &event.QuestionAsked{}}))
		task.Release()
	}
	for waitingFirst, order := range map[bool][]int{false: {0, 1, 2, 3, 4, 5, 6}, true: {2, 5, 6, 0, 1, 3, 4}} {
		var got []int
		for filter := (Filter{Account: "me", WaitingFirst: waitingFirst, Limit: 2}); ; {
			page, next, err := f.List(filter)
			ok(t, err)
			for _, s := range page {
				got = append(got, slices.Index(recent, s.Task))
			}
			filter.After = next
			if next == "" {
				break
			}
		}
		logs.Same(t, "order", got, order)
	}
	if _, _, err := f.List(Filter{After: "1.2"}); !errors.Is(err, ErrBadPage) {
		t.Errorf("a bad cursor gave %v", err)
	}
	id := recent[0].String()
	if got, err := f.Resolve("me", strings.ToLower(id[18:])); got != recent[0] || err != nil {
		t.Errorf("a suffix gave %s, %v", got, err)
	}
	for _, c := range []struct {
		account, text string
		want          error
	}{{"me", id[:2], ErrAmbiguous}, {"me", "%", ErrNotFound}, {"me", "", ErrNotFound}, {"you", id, ErrNotFound}} {
		if _, err := f.Resolve(c.account, c.text); !errors.Is(err, c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func FuzzStretch(f *testing.F) {
	f.Add(must(decompress(encodeStretch([]event.Event{{Data: &event.TextDelta{Text: "ab"}}, {Data: &event.TextDelta{Text: "c"}}}))), uint8(2))
	f.Fuzz(func(t *testing.T, raw []byte, count uint8) {
		events, err := decodeStretch(nil, event.Event{Revision: 1}, "text.delta", int64(count), compress(raw), span{0, maxRevision, false})
		if err == nil && len(events) != int(count) {
			t.Fatalf("%d events of %d", len(events), count)
		}
	})
}
