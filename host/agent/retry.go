package agent

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
)

// The retry policy. It is the only one: nothing below the engine retries.
const (
	firstDelay = 500 * time.Millisecond
	maxDelay   = time.Minute

	// defaultWait is how long an overload, a rate limit or a lost network is waited out.
	defaultWait = 6 * time.Hour
	// glitchWait is shorter, because a server's error may be set off by the request and never pass.
	glitchWait = 5 * time.Minute
	// neverAnsweredWait is for a server that has never answered. Its URL is probably wrong.
	neverAnsweredWait = 10 * time.Second
)

// outage is an unbroken series of refusals of one request.
type outage struct {
	attempts int
	cause    model.Cause
	since    time.Time // when the refusals began to have this cause
	began    time.Time
}

// backoff returns the pause after an attempt, counted from 1. It doubles, with up to a quarter added so that tasks do not retry in step.
func backoff(attempt int) time.Duration {
	delay := min(firstDelay<<min(attempt-1, 16), maxDelay)
	return (delay + rand.N(delay/4)).Truncate(100 * time.Millisecond) //nolint:gosec // This is no secret.
}

// next returns how long to wait after a refusal, or why to give up. limit bounds the whole outage.
func (o *outage) next(refusal *model.Error, limit time.Duration, everAnswered bool) (time.Duration, error) {
	now := time.Now()
	if o.attempts == 0 {
		o.began = now
	}
	if o.attempts == 0 || o.cause != refusal.Cause {
		o.cause, o.since = refusal.Cause, now
	}
	o.attempts++

	patience := limit
	switch {
	case refusal.Cause == model.Glitch:
		patience = glitchWait
	case refusal.Cause == model.Offline && !everAnswered:
		patience = neverAnsweredWait
	}
	elapsed := now.Sub(o.began)
	switch {
	case refusal.RetryAfter > 0 && elapsed+refusal.RetryAfter > limit:
		return 0, fmt.Errorf("%w (the provider asks to wait %s, which is beyond limits.wait_minutes)", refusal, refusal.RetryAfter.Round(time.Second))
	case elapsed >= limit || now.Sub(o.since) >= patience:
		return 0, fmt.Errorf("%w (gave up after %d attempts in %s)", refusal, o.attempts, elapsed.Round(time.Second))
	}
	// The pause grows even if the provider keeps asking for a short one.
	return max(refusal.RetryAfter, backoff(o.attempts)), nil
}

// waitOut logs a refusal and waits until the request may be sent again.
func (r *run) waitOut(ctx context.Context, o *outage, refusal *model.Error) error {
	limit := cmp.Or(time.Duration(r.Config.Limits.WaitMinutes)*time.Minute, defaultWait)
	everAnswered := r.learned.answered || len(r.Models.Cached(r.endpoint)) > 0
	delay, err := o.next(refusal, limit, everAnswered)
	if err != nil {
		return err
	}
	if err := r.task.Emit(&event.StepRetried{Attempt: o.attempts, DelayMS: delay.Milliseconds(), Error: r.box.Mask().Text(refusal.Message)}); err != nil {
		return err
	}
	return sleep(ctx, delay)
}

func sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
