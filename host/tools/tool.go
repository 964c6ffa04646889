package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/permission"
)

// MaxResult is the most bytes of a tool's result that the model is given.
const MaxResult = 64 << 10

// Tool is something that the model can call.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// Parallel says that calls change nothing, so neighbouring ones may run together.
	Parallel bool
	// Prepare reads a call's arguments and says what it would do. It changes
	// nothing, and is called again just before the call runs. Its error is for the model.
	Prepare func(input string) (Action, error)
}

// Action is one call, ready to run.
type Action struct {
	event.ToolDetail
	Need permission.Need
	// Run does the work. An error fails the call, and follows any output.
	Run func(ctx context.Context, call string) (Result, error)
	// runCommand replaces Run if the Need is a command.
	runCommand func(ctx context.Context, call string, launch launcher) (Result, error)
}

// Result is what a call tells the model. [Box.Execute] masks and bounds it.
type Result struct {
	Output string
	Images []event.Block
}

// prepare returns the action of a call. The tool is nil if the model named one that does not exist.
func (b *Box) prepare(tool *Tool, name, input string) (action Action, err error) {
	b.RefreshSecrets()
	if tool == nil {
		err = fmt.Errorf("there is no tool named %q", name)
	} else {
		action, err = tool.Prepare(input)
	}
	action.Title = b.Mask().Text(cmp.Or(action.Title, name))
	action.Category, action.Input = cmp.Or(action.Category, "other"), strings.ToValidUTF8(input, replacement)
	return action, err
}

// Describe returns the event that logs a call. Bad arguments, or a nil tool,
// give a plain description and fail in [Box.Execute].
func (b *Box) Describe(tool *Tool, call, name, input string) *event.ToolCalled {
	action, _ := b.prepare(tool, name, input)
	return &event.ToolCalled{Call: call, Name: name, ToolDetail: action.ToolDetail}
}

// Execute takes a logged call through permission, tool.started and its work,
// and commits its tool.ended. It fails only if the log does. halt says that a
// person refused the call with a reason, so the calls behind it should be skipped.
func (b *Box) Execute(ctx context.Context, tool *Tool, called *event.ToolCalled) (halt bool, err error) {
	result, started, err := b.attempt(ctx, tool, called)
	status := event.ToolFailed
	switch {
	case err == nil:
		status = event.ToolCompleted
	case ctx.Err() != nil && !started:
		status, err = event.ToolNeverStarted, errors.New("cancelled before it started")
	case ctx.Err() != nil:
		status, err = event.ToolCancelled, errors.New("cancelled before it finished")
	case errors.Is(err, permission.ErrDenied):
		status = event.ToolDenied
	}
	if err != nil {
		result.Output = addLine(result.Output, "Error: "+err.Error())
	}
	if result.Output == "" && len(result.Images) == 0 {
		result.Output = "(no output)"
	}
	rejection, rejected := errors.AsType[*Rejection](err)
	output := clip(b.Mask().Text(result.Output), MaxResult)
	_, err = b.task.Commit(&event.ToolEnded{Call: called.Call, Status: status, Output: output, Images: result.Images})
	return rejected && rejection.Reason != "", err
}

// Skip ends logged calls that will not run, because a person refused an earlier one with a reason.
func (b *Box) Skip(calls []*event.ToolCalled) error {
	for _, called := range calls {
		const why = "Not run, because the user rejected an earlier call. Read their reason first."
		if err := b.task.Emit(&event.ToolEnded{Call: called.Call, Status: event.ToolNeverStarted, Output: why}); err != nil {
			return err
		}
	}
	return nil
}

func (b *Box) attempt(ctx context.Context, tool *Tool, called *event.ToolCalled) (result Result, started bool, err error) {
	if err := ctx.Err(); err != nil {
		return Result{}, false, err
	}
	action, err := b.prepare(tool, called.Name, called.Input)
	if err == nil && !reflect.DeepEqual(action.ToolDetail, called.ToolDetail) {
		// An earlier call changed the files, and the person must be asked about what would happen now.
		action.Input = ""
		err = b.task.Emit(&event.ToolUpdated{Call: called.Call, ToolDetail: action.ToolDetail})
	}
	if err != nil {
		return Result{}, false, err
	}
	verdict, err := b.Permit(ctx, called.Call, action.Need)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return Result{}, false, err
	}
	run := action.Run
	if action.runCommand != nil {
		// The sandbox gets ready while the start is synced, which takes 0.5 ms off a shell step.
		launch := b.launcher(verdict)
		run = func(ctx context.Context, call string) (Result, error) { return action.runCommand(ctx, call, launch) }
	}
	start := &event.ToolStarted{Call: called.Call, Name: called.Name, Sandboxed: verdict.Sandboxed(), ReadOnly: verdict == permission.SandboxReadOnly}
	if _, err := b.task.Commit(start); err != nil {
		return Result{}, false, err
	}
	result, err = run(ctx, called.Call)
	b.RefreshSecrets()
	return result, true, err
}

// addLine appends a line to text, which may or may not end in a newline.
func addLine(text, line string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + line
}
