// Package agent is the built-in engine: a loop of model requests and tool calls.
//
// Invariants:
//
//   - A request is made from the log alone. The worker folds committed events
//     and never adds to the context directly, so [Engine.Rebuild] gives the same bytes.
//   - step.started is committed before its request is sent.
//   - A request is sent again only if the provider gave no output for it. A reply
//     that broke off is continued by a new request, which holds its text.
//   - Calls are logged together with the end of their reply, so half of a reply runs nothing.
package agent

import (
	"context"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/agent/guide"
	"taskhost/host/agent/mcp"
	"taskhost/host/agent/model"
	"taskhost/host/agent/model/provider"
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
	learned  learned
	current  *run

	life     context.Context
	close    context.CancelFunc
	watching sync.Once
	running  sync.WaitGroup
}

// Open implements [engine.Engine].
func (e *Engine) Open(task engine.Task) engine.Worker {
	w := &worker{Engine: e, task: task, box: tools.Open(task)}
	w.pool = &mcp.Pool{Task: task.ID(), Ask: w.askForm, HTTP: e.Models.HTTP, Mask: w.box.Mask}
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
	r := &run{worker: w, Turn: turn, delegates: newDelegates(ctx, w.task), stopWarmUp: w.box.WarmUp()}
	defer r.stopWarmUp()
	w.current = r
	defer func() {
		r.delegates.close()
		w.current = nil
	}()
	err := r.chooseModel(ctx)
	if err == nil {
		err = r.perform(ctx)
	}
	return explain(err)
}

// catchUp commits data and everything emitted before it, then applies the log's new events to the context.
func (w *worker) catchUp(data ...event.Data) error {
	if _, err := w.task.Commit(data...); err != nil {
		return err
	}
	return w.context.CatchUp(w.task.Read)
}

func (w *worker) warn(texts ...string) error {
	for _, text := range texts {
		if err := w.task.Emit(&event.Notice{Warning: true, Text: w.box.Mask().Text(text)}); err != nil {
			return err
		}
	}
	return nil
}

// tell adds a note for the model to the conversation. A topic lets [projections.Context.Noted] find it again.
func (w *worker) tell(topic, text string) error {
	return w.catchUp(&event.ContextNoted{Topic: topic, Text: w.box.Mask().Text(text)})
}

// Tools implements [tools.Keeper].
func (w *worker) Tools() *tools.Box { return w.box }
