package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/tools"
	"taskhost/projections"
)

// The limits of one run.
const (
	defaultSteps  = 1000
	defaultTokens = 50_000_000
	maxParallel   = 8 // calls at once
)

// run is one turn of a worker.
type run struct {
	*worker
	*engine.Turn

	model    string // PROVIDER/MODEL
	endpoint config.Endpoint
	info     model.Info
	traits   model.Traits // those that the worker has learned, and those that hold for this run only

	stopWarmUp func()

	delegates *delegates
	steps     int
	tokens    int64
	setbacks  int      // how many replies in a row have come to nothing
	inspected bool     // A local server has been asked how it is set up.
	warned    []string // see warnOnce
	repeats   repeats
	status    chan string // the note from a git status that runs in the background
	// compactionFailed stops the run from compacting ahead of need. It still compacts when a request overflows.
	compactionFailed bool
}

func (r *run) perform(ctx context.Context) error {
	if err := r.readGuide(); err != nil {
		return err
	}
	if keepWhat, ok := r.Message.Compacts(); ok {
		return r.compactOnRequest(ctx, keepWhat)
	}
	if err := r.expandCommand(ctx, r.Message); err != nil {
		return err
	}
	for due := true; ; {
		if err := ctx.Err(); err != nil {
			return err
		}
		// A steer is taken only when a step will follow. Otherwise it stays queued, and is the next run.
		if limit := r.limit(); limit != nil && due {
			return limit
		} else if limit != nil {
			return nil
		}
		steered, err := r.takeSteers(ctx)
		if err != nil || !due && !steered {
			return err
		}
		if steered {
			r.setbacks, r.repeats = 0, repeats{}
		}
		due, err = r.step(ctx)
		if err != nil {
			return err
		}
	}
}

// limit returns why the run may take no further step, if there is a reason.
func (r *run) limit() error {
	const advice = "send a message to go on, or raise limits.%s in config.toml"
	if steps := cmp.Or(r.Config.Limits.Steps, defaultSteps); r.steps >= steps {
		return &engine.Stop{Reason: event.ReasonMaxSteps, Err: fmt.Errorf("the run reached its limit of %d steps; "+advice, steps, "steps")}
	}
	if tokens := cmp.Or(r.Config.Limits.Tokens, defaultTokens); r.tokens >= tokens {
		return &engine.Stop{Reason: event.ReasonMaxTokens, Err: fmt.Errorf("the run reached its limit of %d tokens; "+advice, tokens, "tokens")}
	}
	return nil
}

func (r *run) takeSteers(ctx context.Context) (bool, error) {
	var taken []projections.Message
	_, err := r.task.Steer(func(m projections.Message) bool {
		if _, compacts := m.Compacts(); compacts {
			return false
		}
		taken = append(taken, m)
		return true
	})
	for _, m := range taken {
		if err != nil {
			break
		}
		// A mistyped command is no reason to end the work that it was meant to steer.
		if problem := r.expandCommand(ctx, m); problem != nil {
			err = cmp.Or(ctx.Err(), r.warn(problem.Error()))
		}
	}
	return len(taken) > 0, err
}

// execute runs calls in order. Neighbouring calls that change nothing run together.
func (r *run) execute(ctx context.Context, calls []*event.ToolCalled) error {
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && r.isParallel(calls[0]) && r.isParallel(calls[n]) {
			n++
		}
		halt, err := r.executeTogether(ctx, calls[:n])
		if err != nil {
			return err
		} else if halt {
			return r.box.Skip(calls[n:])
		}
		calls = calls[n:]
	}
	return nil
}

func (r *run) isParallel(call *event.ToolCalled) bool {
	tool := r.briefing.byName[call.Name]
	return tool != nil && tool.Parallel
}

// executeTogether runs calls side by side. If one fails the run, as a panic does, the others are cancelled.
// halt says that a person refused one with a reason.
func (r *run) executeTogether(ctx context.Context, calls []*event.ToolCalled) (halt bool, err error) {
	halts := make([]bool, len(calls))
	execute := func(ctx context.Context, i int) error {
		return fault.Catch(func() (err error) {
			halts[i], err = r.box.Execute(ctx, r.briefing.byName[calls[i].Name], calls[i])
			return err
		})
	}
	if len(calls) == 1 {
		err = execute(ctx, 0)
		return halts[0], err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for i := range calls {
		group.Go(func() error { return execute(ctx, i) })
	}
	err = group.Wait()
	return slices.Contains(halts, true), err
}

// callForModel makes a call that the model did not ask for. It is a tool step like any
// other, so its result reaches the model through the log.
func (r *run) callForModel(ctx context.Context, tool *tools.Tool, args any) error {
	input, err := json.Marshal(args)
	if err != nil {
		return err
	}
	called := r.box.Describe(tool, event.NewID().String(), tool.Name, string(input))
	if err := r.task.Emit(called); err != nil {
		return err
	}
	_, err = r.box.Execute(ctx, tool, called)
	return err
}
