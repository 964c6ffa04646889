package agent

import (
	"path/filepath"
	"testing"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/projections"
)

// bareTask is a real log with no host around it.
type bareTask struct {
	engine.Task
	log    *eventlog.Task
	stream *eventlog.Stream
}

func (t *bareTask) ID() event.ID               { return t.log.ID() }
func (t *bareTask) State() *projections.State  { return t.log.State() }
func (t *bareTask) Mode() event.Mode           { return event.ModeAuto }
func (t *bareTask) Emit(data event.Data) error { return t.stream.Emit(data) }
func (t *bareTask) Commit(data ...event.Data) ([]event.Event, error) {
	return t.stream.Append(eventlog.Entries(data...)...)
}
func (t *bareTask) Read(after int64, fn func(event.Event) error) error  { return t.log.Read(after, fn) }
func (t *bareTask) Steer(func(projections.Message) bool) (int, error)   { return 0, nil }
func (t *bareTask) MCP() (map[string]config.MCPServer, <-chan struct{}) { return nil, nil }

// benchmarkTurns times turns of a task with a warm worker, or each of a new task.
func benchmarkTurns(b *testing.B, warm bool, reply func(*scripted.Request) scripted.Reply) {
	check := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	server := scripted.Options{Forget: true, Lenient: true}.Start(b)
	server.Respond(reply)
	log, err := eventlog.Open(b.Context(), filepath.Join(b.TempDir(), "db"), eventlog.Options{})
	check(nil, err)
	b.Cleanup(func() { check(nil, log.Close()) })
	e, folder := &Engine{Models: provider.NewCatalog(b.TempDir())}, b.TempDir()
	defer e.Models.Close()
	turn := &engine.Turn{
		Caller:  config.Caller{Env: server.Env(), Config: &config.Config{Limits: config.Limits{Steps: 1 << 20, Tokens: 1 << 40}}},
		Message: projections.Message{Type: event.MessagePrompt, Blocks: event.Text("go on")},
		Options: event.Options{Model: "openai/" + scripted.Model},
	}
	var task *bareTask
	var w engine.Worker
	b.ReportAllocs()
	for b.Loop() {
		if w == nil || !warm {
			task = &bareTask{log: log.Create("default")}
			task.stream, w = task.log.Stream(nil), e.Open(task)
			b.Cleanup(task.log.Release)
			b.Cleanup(w.Close)
			check(task.Commit(&event.TaskCreated{Folder: folder}))
		}
		id := event.NewID()
		check(task.stream.Append(eventlog.Entry{Receipt: id, Data: &event.MessageAdmitted{Type: turn.Message.Type, Blocks: turn.Message.Blocks}}, eventlog.Entry{Data: &event.RunStarted{Run: id}}))
		check(nil, w.Run(b.Context(), turn))
		check(task.Commit(&event.RunEnded{Run: id, Outcome: event.Completed}))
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
