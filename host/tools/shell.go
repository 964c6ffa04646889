package tools

import (
	"cmp"
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/permission"
)

var shellBounds = Bounds{Tail: 64 << 10, Live: 1 << 20}

// Shell is the engine of "!command" turns. A person typed the command, so it
// needs no permission and has no timeout. Its output is the turn's text.
type Shell struct{}

// Open implements [engine.Engine].
func (Shell) Open(task engine.Task) engine.Worker {
	box := Open(task)
	box.origin = event.ID{}
	return shellWorker{box}
}

type shellWorker struct{ *Box }

func (w shellWorker) Run(ctx context.Context, turn *engine.Turn) error {
	w.Use(turn.Caller)
	script := event.PlainText(turn.Message.Blocks)
	if err := checkScript(script); err != nil {
		return err
	}
	// The command is logged as a tool call, so that a crash leaves its outcome unknown.
	called := &event.ToolCalled{Call: turn.Message.ID.String(), Name: event.EngineShell, ToolDetail: describeScript(script)}
	called.Input = mustJSON(map[string]string{"command": script})
	if _, err := w.task.Commit(called, &event.ToolStarted{Call: called.Call, Name: called.Name}); err != nil {
		return err
	}

	w.RefreshSecrets()
	out := w.CommandOutput(shellBounds, func(text string) {
		_ = w.task.Emit(&event.TextDelta{Text: text}) // tool.ended fails too, and is checked
	})
	j, err := w.runScript(ctx, script, w.launcher(permission.Allow), out, false)
	ended := &event.ToolEnded{Call: called.Call, Status: statusOf(ctx, err)}
	if ended.Status == event.ToolFailed {
		ended.Output = err.Error()
	}
	err = cmp.Or(w.task.Emit(ended), err)
	if j != nil {
		err = cmp.Or(w.task.Emit(&event.Notice{Text: "The command left processes running. They end when the host stops."}), err)
	}
	return err
}
