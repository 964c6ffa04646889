package eventlog

import (
	"runtime"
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
