package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/logs"
	"taskhost/host/client"
	"taskhost/host/engine"
	"taskhost/host/wire"
)

func (p person) export(task event.ID) string {
	var out bytes.Buffer
	p.w.equal("exporting", client.Export(p.w.t.Context(), p.Client, task, &out), nil)
	return out.String()
}

func (p person) restore(archive string) (wire.ImportResult, error) {
	path := filepath.Join(p.w.t.TempDir(), "task.jsonl")
	p.w.equal("writing the archive", os.WriteFile(path, []byte(archive), 0o600), nil)
	return call(p, wire.Import, wire.ImportRequest{Path: path})
}

var picture = []event.Block{{Type: event.BlockText, Text: "look"}, {Type: event.BlockImage, MIME: "image/png", Payload: &event.Payload{Data: []byte("png")}}}

func TestFork(t *testing.T) {
	scenario(t, "at a step boundary, once, and whole without its origin", func(w *world) {
		w.script["work"] = func(ctx context.Context, task engine.Task, _ *engine.Turn) error {
			must(task.Commit(&event.ToolCalled{Call: "a"}, &event.ToolEnded{Call: "a", Status: event.ToolCompleted},
				&event.TextDelta{Text: "half"}, &event.ToolCalled{Call: "b"}))
			_, err := task.Ask(ctx, &event.QuestionAsked{})
			return err
		}
		p := w.join()
		first := must(p.admit(wire.SendRequest{Blocks: picture}))
		p.send(first.Task, "work")
		p.send(first.Task, "queued")
		before := p.export(first.Task)

		request := wire.ForkRequest{Receipt: event.NewID(), Task: first.Task, Options: event.Options{Model: "openai/other"}}
		fork := must(client.Admit(w.t.Context(), p.Client, wire.Fork, request))
		w.equal("forking again", must(client.Admit(w.t.Context(), p.Client, wire.Fork, request)), fork)
		p.sees(fork.Task, ">look LOOK [completed] >work a:completed")
		w.equal("its model", p.timeline(fork.Task).Options.Model, "openai/other")
		w.equal("the original", p.export(first.Task), before)
		w.equal("the first receipt's task", must(call(p, wire.Lookup, wire.LookupRequest{Receipt: first.Receipt})).Admission.Task, first.Task)
		p.sees(must(client.Admit(w.t.Context(), p.Client, wire.Fork, wire.ForkRequest{Task: first.Task, At: 4})).Task, ">look")
		_, err := client.Admit(w.t.Context(), p.Client, wire.Fork, wire.ForkRequest{Task: first.Task, At: 99})
		w.refused(err, wire.NotFound)

		left := must(call(p, wire.Delete, wire.TaskRequest{Task: first.Task}))
		w.equal("rm lists the fork", slices.Contains(left.Tasks, fork.Task), true)
		w.equal("its image", string(must(call(p, wire.GetPayload, wire.PayloadRequest{Task: fork.Task, Hash: event.Hash([]byte("png"))})).Data), "png")
		p.send(fork.Task, "on")
		p.sees(fork.Task, ">look LOOK [completed] >work a:completed >on ON [completed]")
	})
}

func TestImport(t *testing.T) {
	scenario(t, "restores exactly, and only once", func(w *world) {
		p := w.join()
		request := wire.SendRequest{Receipt: event.NewID(), Blocks: picture}
		sent := must(p.admit(request))
		want, archive := p.timeline(sent.Task), p.export(sent.Task)
		must(call(p, wire.Delete, wire.TaskRequest{Task: sent.Task}))
		w.equal("it existed", must(p.restore("\ufeff"+strings.ReplaceAll(archive, "\n", "\r\n"))).Existed, false)
		w.equal("it existed the second time", must(p.restore(archive)).Existed, true)
		w.equal("the archive", p.export(sent.Task), archive)
		logs.Same(t, "the timeline", p.timeline(sent.Task), want)
		w.equal("a late resend", must(p.admit(request)), sent)
		w.equal("the hits", len(must(call(p, wire.Search, wire.SearchRequest{Text: "look"})).Hits), 2)
		w.equal("the runs", w.ran(), "look")
	})
	scenario(t, "brings no permissions and no work", func(w *world) {
		p := w.join()
		task := must(p.admit(wire.SendRequest{Blocks: event.Text("wait"), Options: event.Options{Mode: event.ModeAuto}, New: wire.NewTask{Folders: []string{os.TempDir()}}})).Task
		p.send(task, "queued")
		archive := p.export(task)
		must(call(p, wire.Delete, wire.TaskRequest{Task: task}))
		must(p.restore(archive))
		must(p.restore(archive))
		p.sees(task, ">wait [interrupted]")
		state := p.timeline(task)
		w.equal("its mode and folders", fmt.Sprint(state.Options.Mode, state.Folders), "[]")
	})
	scenario(t, "brings no command that a retry would run", func(w *world) {
		p := w.join()
		for _, command := range []string{"fail", "wait"} {
			task := must(p.admit(wire.SendRequest{Type: event.MessageShell, Blocks: event.Text(command)})).Task
			p.timeline(task)
			archive := p.export(task)
			must(call(p, wire.Delete, wire.TaskRequest{Task: task}))
			must(p.restore(archive))
			_, err := client.Admit(w.t.Context(), p.Client, wire.Retry, wire.RetryRequest{Task: task})
			w.refused(err, wire.Invalid)
		}
		w.equal("the runs", w.ran(), "fail wait")
	})
	scenario(t, "refuses a bad archive by its line, and keeps none of it", func(w *world) {
		p := w.join()
		task := must(p.admit(wire.SendRequest{Blocks: picture})).Task
		p.timeline(task)
		lines := slices.Collect(strings.Lines(p.export(task)))
		must(call(p, wire.Delete, wire.TaskRequest{Task: task}))
		without := func(i int) string { return strings.Join(slices.Delete(slices.Clone(lines), i, i+1), "") }
		altered := func(old, to string) string { return strings.Replace(strings.Join(lines, ""), old, to, 1) }
		for archive, want := range map[string]string{
			"":                                    "line 1: not a taskhost archive",
			altered(`"format":1`, `"format":2`):   "line 1: the archive has format 2",
			altered(`"cG5n"`, `"cG5o"`):           "line 3: the payload",
			without(2):                            "line 3: the event uses payload",
			altered(`"revision":3`, `"revision"`): "line 5: ",
			without(4):                            "line 5: revision 4 follows revision 2",
			without(7):                            "line 7: the archive stops",
			altered("LOOK", "LEAK"):               "line 8: the events do not match",
			altered("", "") + lines[0]:            "line 9: there is more",
		} {
			_, err := p.restore(archive)
			w.refused(err, wire.Invalid)
			w.equal("the error "+err.Error()+" starts with "+want, strings.HasPrefix(err.Error(), want), true)
		}
		w.equal("the tasks", len(must(call(p, wire.List, wire.ListRequest{})).Tasks), 0)
	})
}

func TestEveryPathToAProjectListsItsTasks(t *testing.T) {
	scenario(t, "made, moved and asked for through links", func(w *world) {
		folder, link, other := w.t.TempDir(), filepath.Join(w.t.TempDir(), "link"), filepath.Join(w.t.TempDir(), "other")
		if errors.Join(os.Symlink(folder, link), os.Symlink(folder, other)) != nil {
			w.t.Skip("this user cannot make links")
		}
		p := w.join()
		must(p.admit(wire.SendRequest{New: wire.NewTask{Folder: link}, Blocks: event.Text("made")}))
		must(call(p, wire.Change, wire.ChangeRequest{Task: p.create("moved").Task, Folder: link}))
		for _, path := range []string{folder, link, other} {
			w.equal("tasks in "+path, len(must(call(p, wire.List, wire.ListRequest{Project: path})).Tasks), 2)
			w.equal("hits in "+path, len(must(call(p, wire.Search, wire.SearchRequest{Text: "made", Project: path})).Hits), 2)
		}
	})
}

func TestEmptyTasksAreListedOnlyOnRequest(t *testing.T) {
	scenario(t, "one of each", func(w *world) {
		p := w.join()
		empty, used := must(call(p, wire.Create, wire.CreateRequest{})).Task, p.create("hello").Task
		for ask, want := range map[bool]event.ID{true: empty, false: used} {
			tasks := must(call(p, wire.List, wire.ListRequest{Empty: ask})).Tasks
			w.equal("the list", len(tasks) == 1 && tasks[0].Task == want, true)
		}
	})
}
