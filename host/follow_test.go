package host_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
	"taskhost/host/engine"
	"taskhost/host/wire"
)

func flood(w *world, prompt string, deltas int) {
	w.script[prompt] = func(_ context.Context, task engine.Task, _ *engine.Turn) error {
		for i := range deltas {
			if err := task.Emit(&event.TextDelta{Text: fmt.Sprintf("%05d", i)}); err != nil {
				return err
			}
			if i%100 == 0 {
				time.Sleep(time.Millisecond)
			}
		}
		return nil
	}
}

func TestFollowing(t *testing.T) {
	scenario(t, "from the start, from mid-sentence and across a cut", func(w *world) {
		open, p := w.gated("go"), w.join()
		task := must(call(p, wire.Create, wire.CreateRequest{})).Task
		w.equal("listed with no message", len(must(call(p, wire.List, wire.ListRequest{})).Tasks), 0)
		early := p.follow(task)
		p.send(task, "go")
		late := w.join().follow(task)
		w.equal("so far", story(late()), ">go a")
		w.newest().Close()
		open()
		w.pass(time.Second)
		w.equal("in the end", story(late()), ">go ab [completed]")
		logs.Same(t, "the two timelines", late(), early())
	})
	scenario(t, "a stalled reader costs nothing and catches up exactly", func(w *world) {
		flood(w, "flood", 20_000)
		p := w.join()
		task := p.create("hi").Task
		quick, slow := p.follow(task), w.join()
		stalled := must(slow.Follow(w.t.Context(), wire.FollowRequest{Task: task, From: &event.Cursor{}, Raw: true}))
		p.send(task, "flood")
		w.pass(time.Minute)
		w.equal("the run ended", quick().Run == nil && len(quick().Rows[4].Text) == 100_000, true)
		w.equal("it was sent about one window", w.newest().read.Load() < 2*wire.Window, true)
		must(call(slow, wire.List, wire.ListRequest{}))

		var events []event.Event
		for int64(len(events)) < quick().Cursor.Revision {
			events = append(events, must(stalled.Next(w.t.Context())).Events...)
		}
		logs.Same(t, "the two timelines", logs.Fold(events), quick())
	})
	scenario(t, "twice the text is twice the bytes", func(w *world) {
		cost := func(deltas int) float64 {
			flood(w, fmt.Sprint(deltas), deltas)
			p := w.join()
			task := must(call(p, wire.Create, wire.CreateRequest{})).Task
			now := p.follow(task)
			p.send(task, fmt.Sprint(deltas))
			w.pass(time.Second)
			w.equal("the text", len(now().Rows[1].Text), 5*deltas)
			return float64(w.newest().read.Load())
		}
		if once, twice := cost(20_000), cost(40_000); twice > 2.5*once {
			t.Errorf("%v bytes, then %v", once, twice)
		}
	})
	scenario(t, "an invalid cursor gets a reset, and deletion an end", func(w *world) {
		p := w.join()
		task := p.create("hi").Task
		for _, from := range []event.Cursor{{Revision: 3, Receipt: event.NewID()}, {Revision: 99, Receipt: event.NewID()}} {
			u := must(must(p.Follow(w.t.Context(), wire.FollowRequest{Task: task, From: &from, Rows: 9})).Next(w.t.Context()))
			w.equal("a reset and a snapshot", u.Reset && story(u.Snapshot.Timeline()) == ">hi HI [completed]", true)
		}
		raw := must(p.Follow(w.t.Context(), wire.FollowRequest{Task: task, From: &event.Cursor{Revision: 3, Receipt: event.NewID()}, Raw: true}))
		w.equal("a reset, then the start", must(raw.Next(w.t.Context())).Reset && must(raw.Next(w.t.Context())).Events[0].Revision == 1, true)
		must(call(p, wire.Delete, wire.TaskRequest{Task: task}))
		_, err := raw.Next(w.t.Context())
		w.refused(err, wire.Deleted)
	})
	scenario(t, "the list changes while a turn streams", func(w *world) {
		p := w.join()
		watch, task := must(p.Watch(w.t.Context())), p.create("wait").Task
		must(call(p, wire.Change, wire.ChangeRequest{Task: task, Title: "renamed"}))
		w.pass(0)
		must(call(p, wire.Delete, wire.TaskRequest{Task: task}))
		var seen []string
		for u := (wire.Update{}); len(u.Removed) == 0; {
			u = must(watch.Next(w.t.Context()))
			for _, s := range u.Tasks {
				seen = append(seen, s.Title+" "+string(s.State))
			}
		}
		w.equal("the changes", strings.HasPrefix(strings.Join(seen, ", "), "wait running, renamed running"), true)
	})
}
