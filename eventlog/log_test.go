package eventlog

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
)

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

func FuzzStretch(f *testing.F) {
	f.Add(must(decompress(encodeStretch([]event.Event{{Data: &event.TextDelta{Text: "ab"}}, {Data: &event.TextDelta{Text: "c"}}}))), uint8(2))
	f.Fuzz(func(t *testing.T, raw []byte, count uint8) {
		events, err := decodeStretch(nil, event.Event{Revision: 1}, "text.delta", int64(count), compress(raw), span{0, maxRevision, false})
		if err == nil && len(events) != int(count) {
			t.Fatalf("%d events of %d", len(events), count)
		}
	})
}
