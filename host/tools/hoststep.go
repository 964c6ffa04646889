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
	return startHostStep(task, name, detail, permission.Allow)
}

func startHostStep(task engine.Task, name string, detail event.ToolDetail, verdict permission.Verdict) (HostStep, error) {
	s := HostStep{task, name + "-" + event.NewID().String()}
	_, err := task.Commit(
		&event.ToolCalled{Call: s.call, Name: name, ByHost: true, ToolDetail: detail},
		&event.ToolStarted{Call: s.call, Name: name, Sandboxed: verdict.Sandboxed()},
	)
	return s, err
}

// Show adds to the step's output.
func (s HostStep) Show(text string) {
	_ = s.task.Emit(&event.ToolDelta{Call: s.call, Text: text}) // If this fails so does End, which is checked.
}

// End logs how the step came out, and returns err unless the log fails.
func (s HostStep) End(ctx context.Context, err error) error {
	_, logErr := s.task.Commit(&event.ToolEnded{Call: s.call, Status: statusOf(ctx, err)})
	return cmp.Or(logErr, err)
}

// statusOf returns the status of a step that ran under ctx and ended with err.
func statusOf(ctx context.Context, err error) event.ToolStatus {
	switch {
	case err == nil:
		return event.ToolCompleted
	case ctx.Err() != nil:
		return event.ToolCancelled
	}
	return event.ToolFailed
}

// HostScript is a command that a person chose for the host to run, such as a task's check.
type HostScript struct {
	Name, Title string
	Script      string
	Folder      string
	// After is the worker whose turn the script follows, if there is one. The
	// script then runs that worker's code, so in an unattended task it runs in the sandbox.
	After engine.Worker
}

// Keeper is a worker that has a [Box]. A task has only one sandbox at a time, so a script shares that Box's.
type Keeper interface {
	// Tools returns the Box, or nil if the worker has none at present.
	Tools() *Box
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
	box := Open(inFolder{task, s.Folder})
	defer box.Close()
	box.Use(caller)
	box.RefreshSecrets()
	verdict := permission.Allow
	if keeper, ok := s.After.(Keeper); ok && task.State().Options.IsUnattended() {
		verdict, box.lender = unattendedVerdict(task.Mode()), keeper.Tools()
	}
	step, err := startHostStep(task, s.Name, detail, verdict)
	if err != nil {
		return "", err
	}
	out := box.CommandOutput(bashBounds, step.Show)
	limited, cancel := context.WithTimeoutCause(ctx, maxTimeout, fmt.Errorf("it was stopped after %s", maxTimeout))
	defer cancel()
	_, err = box.runScript(limited, s.Script, box.launcher(verdict), out, false)
	return out.Text(), step.End(ctx, err)
}

// unattendedVerdict returns the confinement that the mode calls for, or the nearest that this machine can enforce.
func unattendedVerdict(mode event.Mode) permission.Verdict {
	switch can := withSandbox(permission.Situation{}); {
	case mode == event.ModeReadOnly && can.CanSandboxReadOnly:
		return permission.SandboxReadOnly
	case mode != event.ModeAuto && can.CanSandbox:
		return permission.Sandbox
	}
	return permission.Allow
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
