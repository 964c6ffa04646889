package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
	"taskhost/host/config"
	"taskhost/host/engine"
)

// maxSetbacks is how many replies in a row may come to nothing before the run fails.
const maxSetbacks = 3

// finishCut is logged as the end of a reply that broke off.
const finishCut = "cut"

// setback is a reply that neither finished the turn nor made a call. The model is told, and gets another step.
type setback struct {
	problem  error  // for the person
	guidance string // for the model
}

func (s *setback) Error() string { return s.problem.Error() }

// step gets one reply and runs its calls. It reports whether another step is due.
func (r *run) step(ctx context.Context) (due bool, err error) {
	if err := r.prepare(ctx); err != nil {
		return false, err
	}
	calls, err := r.reply(ctx)
	if r.overflowed(err, r.estimate(r.size())) {
		compacted, failure := r.compact(ctx, 0, "")
		if failure != nil || !compacted {
			return false, cmp.Or(failure, err)
		}
		calls, err = r.reply(ctx)
	}
	if s, ok := errors.AsType[*setback](err); ok {
		return true, r.recoverFrom(ctx, s)
	} else if err != nil {
		return false, err
	}
	r.setbacks = 0
	if len(calls) == 0 {
		return r.awaitUnreported(ctx)
	}
	began := time.Now()
	if err := r.execute(ctx, calls); err != nil {
		return false, err
	}
	if err := r.checkProgress(time.Since(began)); err != nil {
		return false, err
	}
	return true, r.tellOfSubfolders(calls)
}

// prepare brings everything that the next request is made of up to date, and compacts if the window calls for it.
func (r *run) prepare(ctx context.Context) error {
	for _, update := range []func(context.Context) error{r.updateTools, r.updateModel} {
		if err := update(ctx); err != nil {
			return err
		}
	}
	if err := r.catchUp(); err != nil {
		return err
	}
	r.steps++
	if err := r.compactAhead(ctx); err != nil {
		return err
	}
	return r.describeRepository(ctx)
}

// reply streams one reply into the log, and returns its calls. Its error may be a [*setback].
func (r *run) reply(ctx context.Context) ([]*event.ToolCalled, error) {
	var text strings.Builder
	p := params{Params: model.Params{Reasoning: r.Options.Reasoning, CacheKey: r.task.ID().String()}}
	reply, err := r.request(ctx, &r.briefing, p, func(d model.Delta) error {
		r.stopWarmUp() // If it has not begun, it would now compete with the stream.
		if d.Thought {
			return r.task.Emit(&event.ThoughtDelta{Text: d.Text})
		}
		text.WriteString(d.Text)
		return r.task.Emit(&event.TextDelta{Text: d.Text})
	})
	if failure(err, model.Broken) != nil {
		return nil, cmp.Or[error](r.task.Emit(&event.StepEnded{Finish: finishCut}), &setback{err, continueGuidance})
	} else if err != nil {
		return nil, err
	}
	size := r.size() + text.Len()
	calls := make([]*event.ToolCalled, len(reply.Calls))
	closing := make([]event.Data, 0, len(calls)+2)
	for i, call := range reply.Calls {
		calls[i] = r.box.Describe(r.briefing.byName[call.Name], call.ID, call.Name, call.Arguments)
		closing = append(closing, calls[i])
		size += len(call.Arguments)
	}
	r.noticeFullWindow(reply)
	closing = append(closing, r.ended(reply), r.measure(reply.Usage, size))
	if len(calls) > 0 {
		return calls, r.task.Queue(closing...) // The first call's start commits them.
	}
	for _, data := range closing {
		if err := r.task.Emit(data); err != nil {
			return nil, err
		}
	}
	return nil, r.judge(reply, text.String())
}

const continueGuidance = "Your last reply was cut off, and no tool call in it was run. Go on from where it stopped, without repeating yourself."

// judge decides what a reply without calls means. Nil means that the model has finished.
func (r *run) judge(reply *model.Reply, text string) error {
	switch {
	case reply.Finish == model.FinishRefusal:
		why := cmp.Or(reply.Refusal, "The provider gave no reason.")
		if reply.Refusal == "" && text != "" {
			why = "Its reply is the only reason given."
		}
		return cmp.Or[error](r.warn("The model refused to go on. "+why), &engine.Stop{Reason: event.ReasonRefusal})
	case reply.Finish == model.FinishWindow:
		return &setback{errors.New("the reply reached the end of the model's window"), continueGuidance}
	case reply.Finish == model.FinishLength && reply.CutCall:
		return &setback{
			errors.New("a tool call did not fit the model's output limit"),
			"Your last reply reached the output limit inside a tool call, so none of its calls was run. Do the work in smaller calls.",
		}
	case reply.Finish == model.FinishLength:
		return &engine.Stop{Reason: event.ReasonMaxTokens}
	case strings.TrimSpace(text) == "":
		return &setback{
			errors.New("the model replied with no text"),
			"Your last reply was empty. Go on with the work, or if it is finished, say what you did.",
		}
	case !r.traits.NoTools && writesCallAsText(text, r.briefing.tools):
		return &setback{
			errors.New("the model wrote a tool call as text, which a local server passes on when it has no parser for the model's calls"),
			"You wrote a tool call as text, so it was not run. Make it as a real tool call.",
		}
	}
	return nil
}

// recoverFrom tells the person and the model of a setback, or fails the run if there have been too many.
func (r *run) recoverFrom(ctx context.Context, s *setback) error {
	r.setbacks++
	if r.setbacks > maxSetbacks {
		return fmt.Errorf("%w (gave up after %d replies in a row came to nothing)", s.problem, r.setbacks)
	}
	if err := r.warn(fmt.Sprintf("Asking the model to go on (%d of %d): %v.", r.setbacks, maxSetbacks, s.problem)); err != nil {
		return err
	}
	if err := r.tell("", s.guidance); err != nil {
		return err
	}
	if failure(s.problem, model.Broken) == nil {
		return nil
	}
	return sleep(ctx, backoff(r.setbacks))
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
	r.learned.answered = true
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
func explain(err error) error {
	switch {
	case failure(err, model.Auth) != nil:
		return &engine.Stop{Reason: event.ReasonAuthRequired, Err: err}
	case failure(err, model.Overflow) != nil:
		return fmt.Errorf("%w\nCompaction cannot make this request fit. Send a shorter message, or choose a model with a larger window", err)
	}
	return err
}
