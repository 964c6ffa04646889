package host_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

func TestASendHappensOnce(t *testing.T) {
	scenario(t, "twenty copies, a restart, other content, deletion", func(w *world) {
		request := wire.SendRequest{Receipt: event.NewID(), Blocks: event.Text("hi")}
		answers := make([]wire.Admission, 20)
		var all sync.WaitGroup
		for i := range answers {
			p := w.join(fmt.Sprint("TASKHOST_MODEL=openai/", i))
			all.Go(func() { answers[i] = must(p.admit(request)); p.Close() })
		}
		all.Wait()
		w.pass(0)
		w.stop()
		p, first := w.join(), answers[0]
		w.equal("the answer after a restart", must(p.admit(request)), first)
		for _, answer := range answers {
			w.equal("the answer", answer, first)
		}
		p.sees(first.Task, ">hi HI [completed]")
		w.equal("the runs", w.ran(), "hi")

		for _, alter := range []func(*wire.SendRequest){
			func(r *wire.SendRequest) { r.Blocks = event.Text("ho") },
			func(r *wire.SendRequest) { r.Task = first.Task },
			func(r *wire.SendRequest) { r.Type = event.MessageShell },
			func(r *wire.SendRequest) { r.Options.Mode = event.ModeAsk },
			func(r *wire.SendRequest) { r.New.Folder = os.TempDir() },
		} {
			other := request
			alter(&other)
			_, err := p.admit(other)
			w.refused(err, wire.Conflict)
		}
		must(call(p, wire.Delete, wire.TaskRequest{Task: first.Task}))
		_, err := p.admit(request)
		w.refused(err, wire.Deleted)
		w.equal("the runs", w.ran(), "hi")
	})
	scenario(t, "a lost reply resolves by receipt", func(w *world) {
		p := w.join()
		w.newest().deaf.Store(true)
		p.sees(p.create("hi").Task, ">hi HI [completed]")
		w.equal("the runs", w.ran(), "hi")
	})
	scenario(t, "a lost conflict is still a conflict", func(w *world) {
		p := w.join()
		first := p.create("hi")
		w.newest().deaf.Store(true)
		_, err := p.admit(wire.SendRequest{Receipt: first.Receipt, Blocks: event.Text("other")})
		w.refused(err, wire.Conflict)
	})
	scenario(t, "a lost request is not replayed", func(w *world) {
		p := w.join()
		w.newest().mute.Store(true)
		_, err := p.admit(wire.SendRequest{Blocks: event.Text("hi")})
		w.refused(err, client.ErrNotAdmitted)
		w.equal("the runs", w.ran(), "")
	})
	scenario(t, "not admitted is final for a sender that has gone", func(w *world) {
		slow, asker := w.join(), w.join()
		request := wire.SendRequest{Receipt: event.NewID(), Blocks: event.Text("hi")}
		w.equal("the lookup", must(call(asker, wire.Lookup, wire.LookupRequest{Receipt: request.Receipt})), wire.LookupResult{})
		_, err := call(slow, wire.Send, request)
		w.refused(err, wire.Overtaken)
		must(slow.admit(request))
	})
	scenario(t, "and for the asker's own connection if it relays", func(w *world) {
		relay := w.join()
		request := wire.SendRequest{Receipt: event.NewID(), Blocks: event.Text("hi")}
		must(call(relay, wire.Lookup, wire.LookupRequest{Receipt: request.Receipt, Relayed: true}))
		_, err := call(relay, wire.Send, request)
		w.refused(err, wire.Overtaken)
		must(call(relay, wire.Send, request))
	})
}

func TestBadMessagesAreRefused(t *testing.T) {
	scenario(t, "and nothing is stored", func(w *world) {
		p := w.join()
		for code, requests := range map[wire.Code][]wire.SendRequest{
			wire.Invalid: {
				{Blocks: event.Text(" \n")}, {Blocks: []event.Block{{Type: event.BlockImage, MIME: "image/png", Payload: &event.Payload{Hash: "theirs"}}}},
				{Blocks: event.Text("x"), Options: event.Options{Mode: "yolo"}}, {Blocks: event.Text("x"), Options: event.Options{Model: "gpt"}},
				{Blocks: event.Text("x"), Options: event.Options{Engine: event.EngineShell}}, {Blocks: event.Text("x"), New: wire.NewTask{Folder: "here"}},
			},
			wire.TooLarge:     {{Blocks: event.Text(strings.Repeat("x", wire.MaxTextBytes+1))}},
			wire.NotFound:     {{Blocks: event.Text("x"), Task: event.NewID()}, {Blocks: event.Text("x"), Options: event.Options{Engine: "nobody"}}},
			wire.AuthRequired: {{Blocks: event.Text("x"), Options: event.Options{Model: "anthropic/m"}}},
		} {
			for _, r := range requests {
				_, err := p.admit(r)
				w.refused(err, code)
			}
		}
		w.equal("the tasks", len(must(call(p, wire.List, wire.ListRequest{})).Tasks), 0)
	})
}

func cancel(p person, a wire.Admission) wire.CancelEffect {
	return must(call(p, wire.Cancel, wire.CancelRequest{Task: a.Task, Message: a.Receipt})).Effect
}

func TestTheQueue(t *testing.T) {
	scenario(t, "a cancel names one message and lets the rest advance", func(w *world) {
		p := w.join()
		first := p.create("wait")
		second, third := p.send(first.Task, "wait"), p.send(first.Task, "no")
		w.join("WHO=2").send(first.Task, "yes")
		w.equal("a queued message", cancel(p, third), wire.CancelWithdrawn)
		w.equal("the run", cancel(p, first), wire.CancelStopping)
		p.sees(first.Task, ">wait [cancelled] >wait queued:yes")
		w.equal("a finished run", cancel(p, first), wire.CancelNothing)
		cancel(p, second)
		p.sees(first.Task, ">wait [cancelled] >wait [cancelled] >yes YES2 [completed]")
	})
	scenario(t, "a failure holds it, a new send goes first, and a retry adds no message", func(w *world) {
		fail := make(chan error)
		w.script["flaky"] = func(context.Context, engine.Task, *engine.Turn) error { return <-fail }
		p := w.join("WHO=1")
		task := p.create("flaky").Task
		p.send(task, "later")
		fail <- errors.New("no")
		p.sees(task, ">flaky [failed] held:later")
		must(client.Admit(w.t.Context(), p.Client, wire.Retry, wire.RetryRequest{Task: task}))
		fail <- nil
		p.send(task, "now")
		p.sees(task, ">flaky [failed] [completed] >now NOW1 [completed] held:later")
		_, err := client.Admit(w.t.Context(), p.Client, wire.Retry, wire.RetryRequest{Task: task})
		w.refused(err, wire.Invalid)
		must(call(w.join("WHO=2"), wire.ContinueQueue, wire.TaskRequest{Task: task}))
		p.sees(task, ">flaky [failed] [completed] >now NOW1 [completed] >later LATER2 [completed]")
	})
	scenario(t, "a steer joins the turn, or waits in sight", func(w *world) {
		w.script["listen"] = func(ctx context.Context, task engine.Task, _ *engine.Turn) error {
			<-task.Steered()
			must(task.Steer(func(projections.Message) bool { return true }))
			<-ctx.Done()
			return nil
		}
		p := w.join()
		run := p.create("listen")
		steer := func(text string) error {
			defer w.pass(0)
			_, err := p.admit(wire.SendRequest{Task: run.Task, Type: event.MessageSteer, Blocks: event.Text(text), IfRunning: true})
			return err
		}
		w.equal("steering", errors.Join(steer("left"), steer("right")), nil)
		cancel(p, run)
		p.sees(run.Task, ">listen >left [cancelled] held:right")
		w.refused(steer("late"), wire.NotRunning)
	})
}

func TestATaskIsNeverLeftUnusable(t *testing.T) {
	scenario(t, "by an engine that panics", func(w *world) {
		w.script["boom"] = func(_ context.Context, task engine.Task, _ *engine.Turn) error {
			must(task.Commit(&event.ToolCalled{Call: "a"}, &event.ToolCalled{Call: "b"}, &event.ToolStarted{Call: "a"}))
			panic("boom")
		}
		p := w.join()
		task := p.create("boom").Task
		p.send(task, "hi")
		p.sees(task, ">boom a:outcome_unknown b:never_started [failed] >hi HI [completed]")
	})
	scenario(t, "by an engine that ignores a cancel", func(w *world) {
		var late error
		w.script["deaf"] = func(_ context.Context, task engine.Task, _ *engine.Turn) error {
			time.Sleep(time.Minute)
			late = task.Emit(&event.TextDelta{Text: "late"})
			return nil
		}
		p := w.join()
		run := p.create("deaf")
		p.send(run.Task, "hi")
		cancel(p, run)
		w.pass(10 * time.Second)
		p.sees(run.Task, ">deaf [cancelled] >hi HI [completed]")
		w.pass(time.Minute)
		w.equal("the abandoned worker was refused", late != nil, true)
	})
	scenario(t, "by a folder that has gone", func(w *world) {
		p, folder := w.join(), w.t.TempDir()
		task := must(p.admit(wire.SendRequest{Blocks: event.Text("a"), New: wire.NewTask{Folder: folder}})).Task
		w.pass(0)
		w.equal("removing it", os.Remove(folder), nil)
		_, err := p.admit(wire.SendRequest{Task: task, Blocks: event.Text("b")})
		w.equal("the error names it", err != nil && strings.Contains(err.Error(), folder), true)
		must(call(p, wire.Change, wire.ChangeRequest{Task: task, Folder: w.t.TempDir()}))
		p.send(task, "c")
		p.sees(task, ">a A [completed] >c C [completed]")
	})
}

func TestQuestions(t *testing.T) {
	asking := func(w *world, q event.QuestionAsked) {
		w.script["ask"] = func(ctx context.Context, task engine.Task, _ *engine.Turn) error {
			answer, err := task.Ask(ctx, &q)
			return errors.Join(err, task.Emit(&event.TextDelta{Text: answer.Choice + string(answer.Values)}))
		}
	}
	answer := func(p person, task event.ID, r wire.AnswerRequest) error {
		r.Task = task
		_, err := client.Admit(p.w.t.Context(), p.Client, wire.Answer, r)
		return err
	}
	scenario(t, "the first answer wins, and waiting counts as work", func(w *world) {
		asking(w, event.QuestionAsked{Choices: []event.Choice{{ID: "yes"}, {ID: "no"}}})
		p := w.join()
		task := p.create("ask").Task
		p.create("newer")
		p.Close()
		w.pass(time.Hour)
		options := w.options()
		options.Name = "late"
		late := w.joinWith(options)
		w.equal("the first listed", must(call(late, wire.List, wire.ListRequest{WaitingFirst: true})).Tasks[0].Task, task)
		id := late.follow(task)().Questions()[0].ID
		w.refused(answer(late, task, wire.AnswerRequest{Question: id, Answer: event.Answer{Choice: "maybe"}}), wire.Invalid)
		yes := wire.AnswerRequest{Receipt: event.NewID(), Question: id, Answer: event.Answer{Choice: "yes"}}
		w.equal("answering twice", errors.Join(answer(late, task, yes), answer(late, task, yes)), nil)
		w.refused(answer(w.join(), task, wire.AnswerRequest{Question: id, Answer: event.Answer{Choice: "no"}}), wire.Settled)
		late.sees(task, ">ask yes [completed]")
		w.equal("who answered", late.timeline(task).Rows[1].Question.Answer.By.Client, "late")
	})
	scenario(t, "a form is checked, and is not asked of nobody", func(w *world) {
		asking(w, event.QuestionAsked{Schema: []byte(`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`)})
		options := w.options()
		options.Answers = wire.Answers{Unattended: true}
		editor := w.joinWith(options)
		task := editor.create("ask").Task
		w.equal("the error", editor.timeline(task).Last.End.Error, engine.ErrNobodyToAsk.Error())

		options.Answers = wire.Answers{Forms: true}
		now := w.joinWith(options).follow(task)
		editor.send(task, "ask")
		id := now().Questions()[0].ID
		w.refused(answer(editor, task, wire.AnswerRequest{Question: id, Answer: event.Answer{Values: []byte(`{"n":"1"}`)}}), wire.Invalid)
		w.equal("answering", answer(editor, task, wire.AnswerRequest{Question: id, Answer: event.Answer{Values: []byte(`{"n":1}`)}}), nil)
		w.equal("the outcome", now().Last.End.Outcome, event.Completed)
	})
}
