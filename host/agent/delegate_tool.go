package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/tools"
	"taskhost/host/wake"
)

type delegateArgs struct {
	Action     string     `json:"action"`
	Agent      string     `json:"agent,omitempty"`
	Mode       event.Mode `json:"mode,omitempty"`
	Task       childID    `json:"task,omitzero"`
	Prompt     string     `json:"prompt,omitempty"`
	Background bool       `json:"background,omitempty"`
}

// childID takes "" as no task, since models fill in the arguments that they do not need.
type childID struct{ event.ID }

func (id *childID) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	return id.ID.UnmarshalText(text)
}

// delegator returns nil unless the task may delegate.
func (w *worker) delegator() engine.Delegator {
	if host, ok := w.task.(engine.Delegator); ok && w.task.State().Parent.IsZero() {
		return host
	}
	return nil
}

// delegateTool returns the tool. It outlives a run, so each call looks up the current one.
func (w *worker) delegateTool() *tools.Tool {
	return tools.Define(prompts, "delegate", true, func(args delegateArgs) (tools.Action, error) {
		return w.current.delegation(args)
	})
}

func (r *run) delegation(args delegateArgs) (action tools.Action, err error) {
	var do func(ctx context.Context, call string, args delegateArgs) (string, error)
	args.Agent = cmp.Or(args.Agent, event.EngineBuiltin)
	switch args.Action {
	case "list":
		action.Title, do = "List the delegates", r.listDelegates
	case "start":
		args.Task, action.Title, do = childID{}, "Delegate to "+args.Agent, r.assign
	case "send":
		action.Title, do = "Send to delegate "+args.Task.String(), r.assign
	case "status":
		action.Title, do = "Wait for delegate "+args.Task.String(), r.awaitDelegate
	case "cancel":
		action.Title, do = "Cancel delegate "+args.Task.String(), r.cancelDelegate
	default:
		return action, errors.New("the action must be list, start, send, status or cancel")
	}
	if args.Action != "list" && args.Action != "start" {
		args.Agent, err = r.engineOf(args.Task.ID)
		if err != nil {
			return action, err
		}
	}
	if args.Action == "start" || args.Action == "send" {
		if strings.TrimSpace(args.Prompt) == "" {
			return action, errors.New(`the argument "prompt" is required`)
		}
		// Our own engine obeys the child's mode. Another program may act without asking.
		if args.Agent != event.EngineBuiltin {
			action.Need.Tool = "the agent " + args.Agent
		}
	}
	action.Run = func(ctx context.Context, call string) (tools.Result, error) {
		output, err := do(ctx, call, args)
		return tools.Result{Output: output}, err
	}
	return action, nil
}

func (r *run) engineOf(child event.ID) (string, error) {
	children, err := r.delegator().Delegates()
	for _, c := range children {
		if c.Task == child {
			return c.Engine, nil
		}
	}
	return "", cmp.Or(err, errors.New(`"task" must be the id of one of your delegates; list them`))
}

func (r *run) listDelegates(context.Context, string, delegateArgs) (string, error) {
	lines := []string{"Agents: " + strings.Join(r.delegator().Agents(r.Caller), ", ")}
	children, err := r.delegator().Delegates()
	for _, c := range children {
		lines = append(lines, fmt.Sprintf("Delegate %s (%s, %s): %s", c.Task, c.Engine, c.State, c.Title))
	}
	return strings.Join(lines, "\n"), err
}

func (r *run) delegateOf(child event.ID) *delegate {
	return r.delegates.find(func(d *delegate) bool { return d.task == child })
}

func (r *run) assign(ctx context.Context, call string, args delegateArgs) (string, error) {
	var before string
	if busy := r.delegateOf(args.Task.ID); busy != nil {
		if err := r.delegates.wait(ctx, busy, call); err != nil {
			return "", err
		}
		if !wake.Closed(busy.done) {
			return busy.report(), errors.New("the prompt was not sent, because the user has something to say")
		}
		if !busy.reported.Load() {
			before = busy.report() + "\n\n"
		}
	}
	a := engine.Assignment{Task: args.Task.ID, Prompt: args.Prompt}
	if a.Task.IsZero() {
		a.Options = event.Options{Engine: args.Agent, Mode: args.Mode}
		if args.Agent == event.EngineBuiltin {
			a.Options.Model, a.Options.Reasoning = r.model, r.Options.Reasoning
		}
	}
	delegation, err := r.delegator().Delegate(a)
	if err != nil {
		return before, err
	}
	r.delegates.follow(delegation)
	args.Task.ID = delegation.Task
	report, err := r.awaitDelegate(ctx, call, args)
	return before + report, err
}

func (r *run) awaitDelegate(ctx context.Context, call string, args delegateArgs) (string, error) {
	d := r.delegateOf(args.Task.ID)
	if d == nil {
		return fmt.Sprintf("Delegate %s has no work from this turn.", args.Task), nil
	}
	var err error
	if !args.Background {
		err = r.delegates.wait(ctx, d, call)
	}
	return d.report(), err
}

func (r *run) cancelDelegate(ctx context.Context, call string, args delegateArgs) (string, error) {
	if d := r.delegateOf(args.Task.ID); d != nil {
		d.cancel()
	}
	return r.awaitDelegate(ctx, call, delegateArgs{Task: args.Task})
}

// awaitUnreported keeps a run from ending before its delegates: it waits for one that
// the model has not heard back from, and reports whether there was one.
func (r *run) awaitUnreported(ctx context.Context) (bool, error) {
	d := r.delegates.find(func(d *delegate) bool { return !d.reported.Load() })
	if d == nil {
		return false, nil
	}
	return true, r.callForModel(ctx, r.delegateTool(), delegateArgs{Action: "status", Task: childID{d.task}})
}
