package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
	"taskhost/projections"
)

const (
	bytesPerToken = 4
	// Shares of the model's window, in percent.
	compactAt       = 80 // when a compaction comes before the next request
	keptShare       = 15 // the newest steps, which an automatic compaction leaves as they are
	transcriptShare = 70 // the most that a request for a summary holds
	summaryShare    = 15 // the most that a summary may take

	assumedWindow = 128_000 // tokens, for sizing a compaction when the window is unknown
	minGuess      = 16_000  // tokens; the least window that is guessed from a refusal that states none
	minTranscript = 1000    // bytes
	maxShrinks    = 6
)

//go:embed prompts/compact.md
var compactPrompt string

var errNoSummary = errors.New("the model wrote no summary, so the context stays as it was")

// window returns the size of the model's window in tokens, or 0 if it is unknown.
// A size that the server has shown overrides the one in its list. It overrides the config's only if it is smaller.
func (r *run) window() int64 {
	configured := r.Config.Models[r.model].Context
	if configured > 0 && r.learned.window > 0 {
		return min(configured, r.learned.window)
	}
	return cmp.Or(configured, r.learned.window, r.info.Context)
}

// share returns a percentage of the window, in bytes of text.
func (r *run) share(percent int64) int {
	return int(cmp.Or(r.window(), assumedWindow) * bytesPerToken * percent / 100)
}

// size returns the size of the next request, in bytes of text.
func (r *run) size() int { return r.briefing.size() + r.context.Size() }

// estimate returns how many tokens a request of this size in bytes has. It starts from the provider's last count, if there is one.
func (r *run) estimate(size int) int64 {
	if r.learned.used == 0 {
		return max(r.context.State.Window.Used, int64(size/bytesPerToken))
	}
	return max(0, r.learned.used+int64((size-r.learned.bytes)/bytesPerToken))
}

// measure records the provider's count of a request and its reply, whose text has this size in bytes.
func (r *run) measure(usage event.Usage, size int) *event.WindowMeasured {
	r.learned.used, r.learned.bytes = cmp.Or(usage.Input+usage.Output, int64(size/bytesPerToken), 1), size
	return &event.WindowMeasured{Used: r.learned.used, Size: r.window()}
}

// nearlyFull reports whether the next request should wait for a compaction.
// None can help if the prompt and the tools take most of the window by themselves.
func (r *run) nearlyFull() bool {
	return r.window() > 0 && r.estimate(r.size()) > r.window()*compactAt/100 && r.briefing.size() < r.share(compactAt-keptShare-summaryShare)
}

// compactAhead makes room before the window is full. If it fails, the run goes on until it must compact.
func (r *run) compactAhead(ctx context.Context) error {
	if r.compactionFailed || !r.nearlyFull() {
		return nil
	}
	_, err := r.compact(ctx, r.share(keptShare), "")
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	r.compactionFailed = true
	return r.warn(fmt.Sprintf("The window is nearly full, and stays so: %v.", err))
}

func (r *run) compactOnRequest(ctx context.Context, keepWhat string) error {
	if err := r.catchUp(); err != nil {
		return err
	}
	if compacted, err := r.compact(ctx, 0, keepWhat); compacted || err != nil {
		return err
	}
	return r.task.Emit(&event.Notice{Text: "There is nothing to compact."})
}

// compact replaces all but the newest keep bytes of the context by a summary,
// and reports whether there was anything to replace. The model reads the
// conversation as a transcript cut to fit, so a full window is no obstacle.
func (r *run) compact(ctx context.Context, keep int, keepWhat string) (bool, error) {
	p := params{Through: r.context.Cut(keep)}
	if p.Through == 0 {
		return false, nil
	}
	prompt := compactPrompt + fmt.Sprintf("\nUse at most %d words.\n", min(r.share(summaryShare)/10, 2000))
	if keepWhat != "" {
		prompt += "\nThe user says this about what to keep: " + keepWhat + "\n"
	}
	brief := &briefing{system: prompt, systemPayload: newPayload([]byte(prompt))}
	p.Bytes = r.share(transcriptShare)
	for shrinks := 0; ; {
		var summary strings.Builder
		summary.WriteString(p.Begun)
		reply, err := r.request(ctx, brief, p, func(d model.Delta) error {
			if !d.Thought {
				summary.WriteString(d.Text)
			}
			return nil
		})
		switch {
		case r.overflowed(err, r.body.Len()/bytesPerToken) && shrinks < maxShrinks && p.Bytes > minTranscript:
			shrinks++
			p.Bytes = max(minTranscript, min(r.share(transcriptShare), len(r.context.Transcript(p.Through, p.Bytes))/2))
		case failure(err, model.Broken) != nil && p.Setbacks < maxSetbacks:
			p.Setbacks++
			p.Begun = projections.Clip(summary.String(), r.share(summaryShare))
			if err := r.task.Emit(&event.StepEnded{Finish: finishCut}); err != nil {
				return false, err
			}
		case err != nil:
			return false, fmt.Errorf("compacting the context: %w", err)
		default:
			return true, r.endCompaction(reply, strings.TrimSpace(summary.String()), p.Through)
		}
	}
}

// endCompaction logs the end of a compaction.
func (r *run) endCompaction(reply *model.Reply, summary string, through int64) error {
	ended := r.ended(reply)
	ended.Carry = nil
	if summary == "" || reply.Finish == model.FinishRefusal {
		return cmp.Or(r.task.Emit(ended), errNoSummary)
	}
	// A summary that ran into the output limit is still the only way out of a full window.
	compacted := &event.ContextCompacted{Summary: projections.Clip(summary, r.share(summaryShare)), Through: through}
	if err := r.catchUp(ended, compacted); err != nil {
		return err
	}
	r.compactionFailed = false
	return r.task.Emit(r.measure(event.Usage{}, r.size()))
}

// overflowed reports whether a request of about this many tokens was too large, and learns the window's size from that.
func (r *run) overflowed(err error, tokens int64) bool {
	overflow := failure(err, model.Overflow)
	switch {
	case overflow == nil:
		return false
	case overflow.Window > 0:
		r.learned.window = overflow.Window
	case overflow.Status != http.StatusRequestEntityTooLarge: // That status is about bytes, which says nothing of the window.
		guess := max(tokens, minGuess)
		r.learned.window = min(guess, cmp.Or(r.window(), guess))
	}
	return true
}

// noticeFullWindow learns the window's size from a reply that ran into its end. Most servers
// give such a reply the same finish as one that reached its output limit, so the finish is corrected here.
func (r *run) noticeFullWindow(reply *model.Reply) {
	used := reply.Usage.Input + reply.Usage.Output
	switch {
	case reply.Finish == model.FinishWindow:
		r.learned.window = cmp.Or(used, r.estimate(r.size()))
	case reply.Finish == model.FinishLength && r.window() > 0 && used >= r.window()*99/100:
		reply.Finish = model.FinishWindow
	}
}
