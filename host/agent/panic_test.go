package agent

import (
	"context"
	"errors"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/scripted"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/projections"
)

// trappedTask panics when the call named "trap" is about to start.
type trappedTask struct{ *bareTask }

func (t trappedTask) Commit(data ...event.Data) ([]event.Event, error) {
	for _, d := range data {
		if started, ok := d.(*event.ToolStarted); ok && started.Call == "trap" {
			panic("a mistake in a tool")
		}
	}
	return t.bareTask.Commit(data...)
}

func TestAPanicInAParallelCallFailsOnlyItsRun(t *testing.T) {
	read := scripted.Call("read", `{"path":"."}`)
	trap := read
	trap.ID = "trap"
	server := scripted.Start(t, scripted.Reply{read, trap, read})
	e := &Engine{Models: provider.NewCatalog(t.TempDir())}
	defer e.Models.Close()
	task := newBareTask(t, openLog(t), t.TempDir())
	w := e.Open(trappedTask{task})
	defer w.Close()
	turn := &engine.Turn{
		Caller:  config.Caller{Env: server.Env(), Config: &config.Config{}},
		Message: goOn,
		Options: event.Options{Model: "openai/" + scripted.Model},
	}
	task.turn(t, func() error {
		err := w.Run(t.Context(), turn)
		if _, ok := errors.AsType[*fault.Panic](err); !ok {
			t.Errorf("the run ended with %v", err)
		}
		return nil
	})
	task.turn(t, func() error { return w.Run(t.Context(), turn) })
}

func TestAPanicWhileFollowingADelegateFailsThatDelegate(t *testing.T) {
	c := newDelegates(t.Context(), nil)
	defer c.close()
	d := c.follow(engine.Delegation{Follow: func(context.Context, func(projections.Row)) (*event.RunEnded, error) {
		panic("a mistake in following")
	}})
	<-d.done
	if report := d.report(); !strings.Contains(report, "failed") || !strings.Contains(report, "a mistake in following") {
		t.Errorf("the model is told %q", report)
	}
}
