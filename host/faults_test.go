package host_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

func TestAPanicFailsOnlyItsOwnWork(t *testing.T) {
	scenario(t, "in an engine", func(w *world) {
		w.script["panic"] = func(context.Context, engine.Task, *engine.Turn) error { panic("boom") }
		open := w.gated("other")
		p := w.join()
		other, broken := p.create("other"), p.create("panic")
		p.send(broken.Task, "on")
		open()
		p.sees(broken.Task, ">panic [failed] >on ON [completed]")
		p.sees(other.Task, ">other ab [completed]")
	})
	scenario(t, "while an engine considers a steer", func(w *world) {
		w.script["steerable"] = func(_ context.Context, task engine.Task, _ *engine.Turn) error {
			<-task.Steered()
			_, err := task.Steer(func(projections.Message) bool { panic("boom") })
			return err
		}
		p := w.join()
		task := p.create("steerable").Task
		must(p.admit(wire.SendRequest{Task: task, Type: event.MessageSteer, Blocks: event.Text("left")}))
		p.sees(task, ">steerable [failed] held:left")
	})
	scenario(t, "in a request", func(w *world) {
		p := w.join()
		_, err := call(p, wire.Agents, wire.None{}) // The world's list of agents is a nil interface.
		w.refused(err, wire.Internal)
		p.sees(p.create("hi").Task, ">hi HI [completed]")
		w.equal("connections", len(w.streams), 1)
	})
}

func TestADelegateThatAskedBetweenTurns(t *testing.T) {
	scenario(t, "takes another message", func(w *world) {
		var child event.ID
		delegating := func(prompt string) func(context.Context, engine.Task, *engine.Turn) error {
			return func(ctx context.Context, task engine.Task, _ *engine.Turn) error {
				d := must(task.(engine.Delegator).Delegate(engine.Assignment{Task: child, Prompt: prompt}))
				child = d.Task
				_, err := d.Follow(ctx, func(projections.Row) {})
				return err
			}
		}
		w.script["first"], w.script["second"] = delegating("ask later"), delegating("hi")
		w.script["ask later"] = func(_ context.Context, task engine.Task, _ *engine.Turn) error {
			time.AfterFunc(time.Second, func() { _, _ = task.Ask(w.t.Context(), &event.QuestionAsked{Text: "May I?"}) })
			return nil
		}
		p := w.join()
		parent := p.create("first").Task
		w.pass(2 * time.Second)
		w.equal("open questions", len(p.timeline(child).Questions()), 1)
		p.send(parent, "second")
		p.sees(parent, ">first [completed] >second [completed]")
	})
}

func TestWhateverWasAdmittedCanBeRead(t *testing.T) {
	scenario(t, "a queue that grows sixfold when it is escaped", func(w *world) {
		p := w.join()
		first := p.create("wait")
		huge := strings.Repeat("\x01", 6<<20)
		queued := p.send(first.Task, huge)
		p.send(first.Task, huge)
		w.equal("the queue", len(p.follow(first.Task)().Queue), 2)
		must(call(p, wire.Cancel, wire.CancelRequest{Task: first.Task, Message: queued.Receipt}))
		must(call(p, wire.Delete, wire.TaskRequest{Task: first.Task}))
	})
}

func TestDeletingRechecksWhatWasConfirmed(t *testing.T) {
	scenario(t, "a task that was used since is kept", func(w *world) {
		open := w.gated("slow")
		p := w.join()
		untouched, finishing := p.create("a").Task, p.create("slow").Task
		sentTo, retried, queuedOn := p.create("b").Task, p.create("fail").Task, p.create("wait").Task
		var request wire.DeleteRequest
		for _, s := range must(call(p, wire.List, wire.ListRequest{})).Tasks {
			request.Tasks = append(request.Tasks, s.Task)
			request.Seen = append(request.Seen, wire.SeenTask{Task: s.Task, State: s.State, Messages: s.Messages, Updated: s.Updated})
		}
		w.pass(time.Second)
		open()
		p.send(sentTo, "wait")
		p.send(queuedOn, "more")
		must(call(p, wire.Retry, wire.RetryRequest{Receipt: event.NewID(), Task: retried}))
		w.pass(0)

		kept := must(call(p, wire.DeleteMany, request)).Kept
		for task, want := range map[event.ID]bool{untouched: false, finishing: false, sentTo: true, retried: true, queuedOn: true} {
			_, err := call(p, wire.GetSnapshot, wire.SnapshotRequest{Task: task})
			w.equal("it is there", err == nil, want)
			w.equal("it is reported as kept", slices.Contains(kept, task), want)
		}
		p.sees(sentTo, ">b B [completed] >wait")
	})
}
