// Package agent is the built-in engine: a loop of model requests and tool calls.
//
// Invariants:
//
//   - A request is made from the log alone. The worker folds committed events
//     and never adds to the context directly, so [Engine.Rebuild] gives the same bytes.
//   - step.started is committed before its request is sent.
//   - A request is sent again only if the provider refused it before any output.
//   - Calls are logged together with the end of their reply, so half of a reply runs nothing.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/agent/guide"
	"taskhost/host/agent/mcp"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/provider"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/tools"
	"taskhost/projections"
)

// Engine is the built-in engine.
type Engine struct {
	Models *provider.Catalog
}

// worker runs one task's turns. Between them it keeps whatever is slow to make again, so that a turn's first request goes out at once.
type worker struct {
	*Engine
	task engine.Task
	box  *tools.Box
	pool *mcp.Pool

	context  projections.Context
	body     model.Body // the last request
	guide    *guide.Guide
	briefing briefing
	gauge    gauge
	current  *run

	life     context.Context
	close    context.CancelFunc
	watching sync.Once
	running  sync.WaitGroup
}

// Open implements [engine.Engine].
func (e *Engine) Open(task engine.Task) engine.Worker {
	w := &worker{Engine: e, task: task, box: tools.Open(task)}
	w.pool = &mcp.Pool{Ask: w.askForm, HTTP: e.Models.HTTP, Mask: w.box.Mask}
	w.life, w.close = context.WithCancel(context.Background())
	return w
}

// Close implements [engine.Worker].
func (w *worker) Close() {
	w.close()
	w.running.Go(fault.Contain(w.pool.Close, nil))
	w.box.Close()
	w.running.Wait()
}

// Run implements [engine.Worker].
func (w *worker) Run(ctx context.Context, turn *engine.Turn) error {
	w.box.Use(turn.Caller)
	r := &run{worker: w, Turn: turn, delegates: newDelegates(ctx, w.task)}
	w.current = r
	defer func() {
		r.delegates.close()
		w.current = nil
	}()
	err := r.chooseModel(ctx)
	if err == nil {
		err = r.perform(ctx)
	}
	return r.explain(err)
}

func (r *run) chooseModel(ctx context.Context) (err error) {
	providerName, name, _ := strings.Cut(r.Options.Model, "/")
	var usable bool
	r.endpoint, usable = r.Endpoints()[providerName]
	if !usable {
		return &engine.Stop{
			Reason: event.ReasonAuthRequired,
			Err:    fmt.Errorf("there is no key for the model %q; run `taskhost login %s`", r.Options.Model, providerName),
		}
	}
	r.info, err = r.Models.Resolve(ctx, r.Env, r.endpoint, name)
	if err != nil {
		return err
	}
	r.model = providerName + "/" + r.info.Name
	configured := r.Config.Models[r.model]
	r.info.Context, r.maxOutput = cmp.Or(configured.Context, r.info.Context), configured.Output
	if r.endpoint.Format == config.Messages {
		r.maxOutput = cmp.Or(r.maxOutput, r.info.Output) // the format requires a limit
	}
	if r.gauge.model != r.model {
		r.gauge = gauge{model: r.model}
	}
	if name != "" {
		return nil
	}
	// The task keeps the model that it was given, whatever the provider lists next.
	return r.task.Emit(&event.TaskChanged{Options: event.Options{Model: r.model}, By: event.Actor{Client: "host"}})
}

// catchUp commits data and everything emitted before it, then applies the log's new events to the context.
func (w *worker) catchUp(data ...event.Data) error {
	if _, err := w.task.Commit(data...); err != nil {
		return err
	}
	return w.task.Read(w.context.State.Cursor.Revision, func(e event.Event) error {
		w.context.Apply(e)
		return nil
	})
}

func (w *worker) warn(texts ...string) error {
	for _, text := range texts {
		if err := w.task.Emit(&event.Notice{Warning: true, Text: w.box.Mask().Text(text)}); err != nil {
			return err
		}
	}
	return nil
}
