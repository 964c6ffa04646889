package agent

import (
	"cmp"
	"context"
	"fmt"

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

	model     string // PROVIDER/MODEL
	endpoint  config.Endpoint
	info      model.Info
	maxOutput int64

	delegates *delegates
	steps     int
	tokens    int64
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
	if err := r.loadNamedSkill(ctx, r.Message); err != nil {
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
		calls, err := r.step(ctx)
		if err == nil {
			err = r.execute(ctx, calls)
		}
		if err != nil {
			return err
		}
		due = len(calls) > 0
		if !due {
			due, err = r.awaitUnreported(ctx)
			if err != nil {
				return err
			}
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
		if err == nil {
			err = r.loadNamedSkill(ctx, m)
		}
	}
	return len(taken) > 0, err
}

// step gets one reply, compacting first if the window calls for it, and returns its logged calls.
func (r *run) step(ctx context.Context) ([]*event.ToolCalled, error) {
	if err := r.updateTools(ctx); err != nil {
		return nil, err
	}
	if err := r.catchUp(); err != nil {
		return nil, err
	}
	r.steps++
	if !r.compactionFailed && r.nearlyFull() {
		_, err := r.compact(ctx, r.share(keptShare), "")
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			r.compactionFailed = true
			if err := r.warn(fmt.Sprintf("The window is nearly full, and stays so: %v.", err)); err != nil {
				return nil, err
			}
		}
	}
	calls, err := r.reply(ctx)
	if !r.overflowed(err) {
		return calls, err
	}
	if compacted, failure := r.compact(ctx, 0, ""); failure != nil || !compacted {
		return nil, cmp.Or(failure, err)
	}
	return r.reply(ctx)
}

// reply streams one reply into the log.
func (r *run) reply(ctx context.Context) ([]*event.ToolCalled, error) {
	written := 0
	p := params{Params: model.Params{Reasoning: r.Options.Reasoning, CacheKey: r.task.ID().String()}}
	reply, err := r.request(ctx, &r.briefing, p, func(d model.Delta) error {
		if d.Thought {
			return r.task.Emit(&event.ThoughtDelta{Text: d.Text})
		}
		written += len(d.Text)
		return r.task.Emit(&event.TextDelta{Text: d.Text})
	})
	if err != nil {
		return nil, err
	}
	calls := make([]*event.ToolCalled, len(reply.Calls))
	closing := make([]event.Data, 0, len(calls)+2)
	for i, call := range reply.Calls {
		calls[i] = r.box.Describe(r.briefing.byName[call.Name], call.ID, call.Name, call.Arguments)
		closing, written = append(closing, calls[i]), written+len(call.Arguments)
	}
	closing = append(closing, r.ended(reply), r.measure(reply.Usage, r.size()+written))
	if len(calls) > 0 {
		_, err := r.task.Commit(closing...)
		return calls, err
	}
	for _, data := range closing {
		if err := r.task.Emit(data); err != nil {
			return nil, err
		}
	}
	switch {
	case reply.Finish == model.FinishLength:
		return nil, &engine.Stop{Reason: event.ReasonMaxTokens}
	case reply.Finish == model.FinishRefusal:
		return nil, &engine.Stop{Reason: event.ReasonRefusal}
	case written == 0 && r.steps == 1:
		return nil, r.warn("The model replied with no text.")
	}
	return nil, nil
}

// execute runs calls in order. Neighbouring calls that change nothing run together.
func (r *run) execute(ctx context.Context, calls []*event.ToolCalled) error {
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && r.isParallel(calls[0]) && r.isParallel(calls[n]) {
			n++
		}
		if err := r.executeTogether(ctx, calls[:n]); err != nil {
			return err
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
func (r *run) executeTogether(ctx context.Context, calls []*event.ToolCalled) error {
	execute := func(ctx context.Context, call *event.ToolCalled) error {
		return fault.Catch(func() error {
			_, err := r.box.Execute(ctx, r.briefing.byName[call.Name], call)
			return err
		})
	}
	if len(calls) == 1 {
		return execute(ctx, calls[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallel)
	for _, call := range calls {
		group.Go(func() error { return execute(ctx, call) })
	}
	return group.Wait()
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
