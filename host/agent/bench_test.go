package agent

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/wake"
	"taskhost/projections"
)

// bareTask is a real log with no host around it.
type bareTask struct {
	engine.Task
	log    *eventlog.Task
	stream *eventlog.Stream
}

func (t *bareTask) ID() event.ID                    { return t.log.ID() }
func (t *bareTask) State() *projections.State       { return t.log.State() }
func (t *bareTask) Mode() event.Mode                { return event.ModeAuto }
func (t *bareTask) PermissionChanges() *wake.Signal { return new(wake.Signal) }
func (t *bareTask) Emit(data event.Data) error      { return t.stream.Emit(data) }
func (t *bareTask) Queue(data ...event.Data) error  { return t.stream.Queue(data...) }
func (t *bareTask) Commit(data ...event.Data) ([]event.Event, error) {
	return t.stream.Append(eventlog.Entries(data...)...)
}
func (t *bareTask) Read(after int64, fn func(event.Event) error) error { return t.log.Read(after, fn) }
func (t *bareTask) Steer(func(projections.Message) bool) (int, error)  { return 0, nil }
func (t *bareTask) CommandFiles() []string                             { return nil }

func (t *bareTask) MCP() (map[string]config.MCPServer, <-chan struct{}) { return nil, nil }

func (t *bareTask) Payload(string) ([]byte, error) { return nil, errors.ErrUnsupported }

func must(b testing.TB, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func openLog(b testing.TB) *eventlog.Log {
	log, err := eventlog.Open(b.Context(), filepath.Join(b.TempDir(), "db"), eventlog.Options{})
	must(b, err)
	b.Cleanup(func() { must(b, log.Close()) })
	return log
}

func newBareTask(b testing.TB, log *eventlog.Log, folder string) *bareTask {
	t := &bareTask{log: log.Create("default")}
	t.stream = t.log.Stream(nil)
	b.Cleanup(t.log.Release)
	_, err := t.Commit(&event.TaskCreated{Folder: folder})
	must(b, err)
	return t
}

var goOn = projections.Message{Type: event.MessagePrompt, Blocks: event.Text("go on")}

// turn logs a run around what perform does.
func (t *bareTask) turn(b testing.TB, perform func() error) {
	id := event.NewID()
	_, err := t.stream.Append(eventlog.Entry{Receipt: id, Data: &event.MessageAdmitted{Type: goOn.Type, Blocks: goOn.Blocks}}, eventlog.Entry{Data: &event.RunStarted{Run: id}})
	must(b, err)
	must(b, perform())
	_, err = t.Commit(&event.RunEnded{Run: id, Outcome: event.Completed})
	must(b, err)
}

// benchmarkTurns times turns of a task with a warm worker, or each of a new task.
func benchmarkTurns(b *testing.B, warm bool, reply func(*scripted.Request) scripted.Reply) {
	server := scripted.Options{Forget: true, Lenient: true}.Start(b)
	server.Respond(reply)
	log, e, folder := openLog(b), &Engine{Models: provider.NewCatalog(b.TempDir())}, b.TempDir()
	defer e.Models.Close()
	turn := &engine.Turn{
		Caller:  config.Caller{Env: server.Env(), Config: &config.Config{Limits: config.Limits{Steps: 1 << 20, Tokens: 1 << 40}}},
		Message: goOn,
		Options: event.Options{Model: "openai/" + scripted.Model},
	}
	var task *bareTask
	var w engine.Worker
	b.ReportAllocs()
	for b.Loop() {
		if w == nil || !warm {
			task = newBareTask(b, log, folder)
			w = e.Open(task)
			b.Cleanup(w.Close)
		}
		task.turn(b, func() error { return w.Run(b.Context(), turn) })
	}
}

func short(*scripted.Request) scripted.Reply { return scripted.Say("ok") }

func BenchmarkFirstTurn(b *testing.B) { benchmarkTurns(b, false, short) }

// Each turn lengthens the request, so compare at one count, such as -benchtime 100x.
func BenchmarkWarmTurn(b *testing.B) { benchmarkTurns(b, true, short) }

func BenchmarkThousandSteps(b *testing.B) {
	benchmarkTurns(b, false, func(r *scripted.Request) scripted.Reply {
		if len(r.Messages) > 2000 {
			return short(r)
		}
		return scripted.Reply{scripted.Call("read", `{"path":"."}`)}
	})
}

// BenchmarkColdFold times what a new worker pays for a task's history, of turns with a call and 300 deltas each.
func BenchmarkColdFold(b *testing.B) {
	for _, turns := range []int{100, 1000} {
		b.Run(fmt.Sprint(turns, " turns"), func(b *testing.B) {
			task := newBareTask(b, openLog(b), b.TempDir())
			for range turns {
				task.turn(b, func() error {
					_ = task.Emit(&event.StepStarted{}) // the turn's last commit reports a failure
					for range 150 {
						_ = task.Emit(&event.ThoughtDelta{Text: "abcde"})
					}
					for range 150 {
						_ = task.Emit(&event.TextDelta{Text: "abcde"})
					}
					_, err := task.Commit(&event.ToolCalled{Call: "c", Name: "read"}, &event.StepEnded{}, &event.ToolStarted{Call: "c"},
						&event.ToolEnded{Call: "c", Status: event.ToolCompleted, Output: strings.Repeat("a line of a file\n", 100)})
					return err
				})
			}
			b.ReportAllocs()
			for b.Loop() {
				w := worker{task: task}
				if err := w.catchUp(); err != nil || len(w.context.Entries()) != turns+1 {
					b.Fatal(len(w.context.Entries()), err)
				}
			}
		})
	}
}
