package eventlog

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"taskhost/eventlog/event"
)

func TestALoneDeltasReadersRunBeforeItsProducerGoesOn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		task := must(f.Task(f.turn("go")))
		defer task.Release()
		stream, first := task.Stream(nil), 0
		const deltas = 100
		for range deltas {
			_, more, err := task.Tail(task.State().Cursor.Revision, false)
			ok(t, err)
			var woken atomic.Bool
			go func() {
				<-more
				woken.Store(true)
			}()
			time.Sleep(2 * time.Second / commitsPerSecond)
			ok(t, stream.Emit(&event.TextDelta{Text: "a"}))
			if woken.Load() {
				first++
			}
			synctest.Wait()
		}
		if first < deltas/2 { // now and then, the scheduler prefers the goroutine that yielded
			t.Errorf("the reader ran first for %d of %d deltas", first, deltas)
		}
	})
}

func TestManyStreamsShareTheirCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const streams, deltas, gap = 20, 200, 5 * time.Millisecond
		f := newFixture(t)
		var mu sync.Mutex
		commitTimes := map[time.Time]bool{}
		var streaming sync.WaitGroup
		for i := range streams {
			task := must(f.Task(f.turn("go")))
			streaming.Go(func() {
				defer task.Release()
				before := task.State().Cursor.Revision
				time.Sleep(gap * time.Duration(i) / streams)
				stream := task.Stream(nil)
				for sent := range int64(deltas) {
					ok(t, stream.Emit(&event.TextDelta{Text: "a"}))
					time.Sleep(gap)
					if task.State().Cursor.Revision != before+sent+1 {
						t.Errorf("delta %d has waited %v for its commit", sent, gap)
					}
				}
				events := must(f.events(task.ID(), before))
				mu.Lock()
				defer mu.Unlock()
				for _, e := range events {
					commitTimes[e.Time] = true
				}
			})
		}
		streaming.Wait()
		// The streams last a second, and would have a delta in every millisecond of it.
		if most := commitsPerSecond + commitBurst; len(commitTimes) > most {
			t.Errorf("there were commits at %d times, and at most %d are allowed", len(commitTimes), most)
		}
	})
}

func TestQueuedEventsJoinTheNextCommitOrGoAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		task := must(f.Task(f.turn("go")))
		defer task.Release()
		stream, before := task.Stream(nil), task.State().Cursor.Revision
		expect := func(want int64, when string) {
			synctest.Wait()
			if got := task.State().Cursor.Revision - before; got != want {
				t.Errorf("%d events are committed %s, want %d", got, when, want)
			}
		}
		time.Sleep(queueWait)
		synctest.Wait()
		ok(t, stream.Queue(&event.Notice{Text: "a"}, &event.Notice{Text: "b"}))
		expect(0, "at first")
		must(stream.Append(Entries(&event.Notice{Text: "c"})...))
		expect(3, "after an append")
		ok(t, stream.Queue(&event.Notice{Text: "d"}))
		ok(t, stream.Emit(&event.TextDelta{Text: "e"}))
		time.Sleep(queueWait)
		expect(5, "after the wait")
	})
}

func TestMostSyncedCommitsDoNotGrowTheWAL(t *testing.T) {
	f := newFixture(t)
	const turns = 20
	sizes := map[int64]bool{}
	for range turns {
		f.turn("go")
		sizes[must(os.Stat(f.w.files.path+"-wal")).Size()] = true
	}
	if len(sizes) > turns/2 {
		t.Errorf("the WAL had %d sizes in %d turns", len(sizes), turns)
	}
}
