package eventlog

import (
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
