package tools

import (
	"cmp"
	"context"
	"fmt"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/permission"
	"taskhost/projections"
)

// HostStep is something that the host does around a turn. It is logged as a
// tool call, so that every client shows it and a crash closes it.
type HostStep struct {
	task engine.Task
	call string
}

// StartHostStep logs the start of a step.
func StartHostStep(task engine.Task, name string, detail event.ToolDetail) (HostStep, error) {
	s := HostStep{task, name + "-" + event.NewID().String()}
	_, err := task.Commit(&event.ToolCalled{Call: s.call, Name: name, ByHost: true, ToolDetail: detail}, &event.ToolStarted{Call: s.call, Name: name})
	return s, err
}

// Show adds to the step's output.
func (s HostStep) Show(text string) {
	_ = s.task.Emit(&event.ToolDelta{Call: s.call, Text: text}) // If this fails so does End, which is checked.
}

// End logs how the step came out, and returns err unless the log fails.
func (s HostStep) End(ctx context.Context, err error) error {
	ended := &event.ToolEnded{Call: s.call, Status: event.ToolCompleted}
	switch {
	case err != nil && ctx.Err() != nil:
		ended.Status = event.ToolCancelled
	case err != nil:
		ended.Status = event.ToolFailed
	}
	_, logErr := s.task.Commit(ended)
	return cmp.Or(logErr, err)
}

// HostScript is a command that a person chose for the host to run, such as a task's check.
type HostScript struct {
	Name, Title string
	Script      string
	Folder      string
}

// RunHostScript runs a script as a step of its own, and returns its output. It
// asks no permission. The script may well run code that the task wrote, so it
// counts as the task's. Nothing that it starts outlives it.
func RunHostScript(ctx context.Context, task engine.Task, caller config.Caller, s HostScript) (string, error) {
	if err := checkScript(s.Script); err != nil {
		return "", err
	}
	detail := describeScript(s.Script)
	detail.Title = s.Title + ": " + detail.Title
	detail.Input = mustJSON(map[string]string{"command": s.Script})
	step, err := StartHostStep(task, s.Name, detail)
	if err != nil {
		return "", err
	}
	box := Open(inFolder{task, s.Folder})
	defer box.Close()
	box.Use(caller)
	out := NewOutput(box.Mask(), bashBounds, step.Show)
	limited, cancel := context.WithTimeoutCause(ctx, maxTimeout, fmt.Errorf("it was stopped after %s", maxTimeout))
	defer cancel()
	_, err = box.runScript(limited, s.Script, permission.Allow, out, false)
	return out.Text(), step.End(ctx, err)
}

// inFolder is a task whose commands run in another folder than its own.
type inFolder struct {
	engine.Task
	folder string
}

func (t inFolder) State() *projections.State {
	state := *t.Task.State()
	state.Folder = t.folder
	return &state
}
