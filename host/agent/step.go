package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/host/engine"
)

// The retry policy. It is the only one: nothing below the engine retries.
const (
	maxRetries    = 5
	firstDelay    = 500 * time.Millisecond
	maxRetryAfter = 5 * time.Minute
)

// request logs a step and sends it. The caller logs the step's end.
func (r *run) request(ctx context.Context, b *briefing, p params, emit func(model.Delta) error) (*model.Reply, error) {
	p.At, p.Dialect, p.MaxOutput = r.context.State.Cursor.Revision, r.info.Dialect, r.maxOutput
	req := model.Request{Model: r.model, System: b.system, Tools: b.tools, Params: p.Params}
	err := encode(&r.body, r.endpoint.Format, req, &r.context, p, r.task)
	if err != nil {
		return nil, err
	}
	started := &event.StepStarted{
		Step: r.task.State().Steps + 1, Model: r.model, Format: string(r.endpoint.Format),
		System: b.systemPayload.next(), Tools: b.toolsPayload.next(), Request: r.body.Hash(), Compaction: p.Through != 0,
	}
	started.Params, err = json.Marshal(p)
	if err != nil {
		return nil, err
	}
	if _, err := r.task.Commit(started); err != nil {
		return nil, err
	}
	b.systemPayload.stored()
	b.toolsPayload.stored()
	return r.stream(ctx, emit)
}

// stream sends the request, again after a pause for as long as the provider refuses it.
func (r *run) stream(ctx context.Context, emit func(model.Delta) error) (*model.Reply, error) {
	for attempt := 1; ; attempt++ {
		reply, err := r.Models.Stream(ctx, r.Env, r.endpoint, &r.body, emit)
		refusal := failure(err, model.Refused)
		if refusal == nil {
			return reply, err
		}
		if attempt > maxRetries {
			return nil, fmt.Errorf("%w (gave up after %d attempts)", err, attempt)
		} else if refusal.RetryAfter > maxRetryAfter {
			return nil, fmt.Errorf("%w (the provider asks to wait %s)", err, refusal.RetryAfter.Round(time.Second))
		}
		delay := refusal.RetryAfter
		if delay <= 0 {
			delay = firstDelay << (attempt - 1)
			delay = (delay + rand.N(delay/4)).Truncate(firstDelay / 5) //nolint:gosec // jitter
		}
		if err := r.task.Emit(&event.StepRetried{Attempt: attempt, DelayMS: delay.Milliseconds(), Error: refusal.Message}); err != nil {
			return nil, err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// failure returns err as a model's error if it is of the given kind.
func failure(err error, kind model.Fault) *model.Error {
	if e, ok := errors.AsType[*model.Error](err); ok && e.Fault == kind {
		return e
	}
	return nil
}

// ended returns the event that closes a step, and counts the step against the run's limits.
func (r *run) ended(reply *model.Reply) *event.StepEnded {
	usage := reply.Usage
	if price := r.Config.Models[r.model].Price; price != (config.Price{}) {
		usage.Cost = cost(usage, price)
	}
	r.tokens += usage.Input - usage.CacheRead + usage.Output
	return &event.StepEnded{Finish: string(reply.Finish), Usage: usage, Carry: reply.Carry}
}

// cost prices a step. Cached tokens with no price of their own cost what other input does.
func cost(u event.Usage, p config.Price) float64 {
	read, write := cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)
	fresh := max(0, u.Input-u.CacheRead-u.CacheWrite)
	return (float64(fresh)*p.Input + float64(u.CacheRead)*read + float64(u.CacheWrite)*write + float64(u.Output)*p.Output) / 1e6
}

// explain gives a failed run its reason, and tells the person how to repair it.
func (r *run) explain(err error) error {
	const shown = 5
	switch {
	case failure(err, model.Auth) != nil:
		return &engine.Stop{Reason: event.ReasonAuthRequired, Err: err}
	case failure(err, model.Overflow) != nil:
		return fmt.Errorf("%w\nCompaction cannot make this request fit. Send a shorter message, or choose a model with a larger window", err)
	case failure(err, model.Attachment) != nil:
		var commands []string
		for _, e := range r.context.Entries() {
			for _, image := range e.Images() {
				commands = append(commands, fmt.Sprintf("\n  taskhost exclude %s %d.%d", r.task.ID(), image.Part.Row, image.Part.Block))
			}
		}
		if len(commands) > 0 {
			return fmt.Errorf("%w\nTake the image out of the model's context (the newest is last), then run `taskhost retry %s`:%s",
				err, r.task.ID(), strings.Join(commands[max(0, len(commands)-shown):], ""))
		}
	}
	return err
}
