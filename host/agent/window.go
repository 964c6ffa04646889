package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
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
	transcriptShare = 50 // the most that a request for a summary holds
	summaryShare    = 15 // the most that a summary may take

	assumedWindow = 128_000 // tokens, for sizing a compaction when the window is unknown
	minTranscript = 1000    // bytes
	maxShrinks    = 6
)

//go:embed prompts/compact.md
var compactPrompt string

var errNoSummary = errors.New("the model wrote no summary, so the context stays as it was")

// gauge is what is known of how full one model's window is.
type gauge struct {
	model  string
	stated int64 // the window's size in tokens, if the provider has stated it in an error
	used   int64 // the provider's count of the last request and its reply, in tokens
	bytes  int   // our own size of the same text
}

// window returns the size of the model's window in tokens, or 0 if it is unknown.
func (r *run) window() int64 { return cmp.Or(r.gauge.stated, r.info.Context) }

// share returns a percentage of the window, in bytes of text.
func (r *run) share(percent int64) int {
	return int(cmp.Or(r.window(), assumedWindow) * bytesPerToken * percent / 100)
}

// size returns how many bytes of text the next request is worth.
func (r *run) size() int { return r.briefing.size() + r.context.Size() }

// estimate corrects the provider's last count by what has changed since.
func (r *run) estimate(size int) int64 {
	if r.gauge.used == 0 {
		return max(r.context.State.Window.Used, int64(size/bytesPerToken))
	}
	return max(0, r.gauge.used+int64((size-r.gauge.bytes)/bytesPerToken))
}

// measure records the provider's count of a request and its reply, whose text has this size in bytes.
func (r *run) measure(usage event.Usage, size int) *event.WindowMeasured {
	r.gauge.used, r.gauge.bytes = cmp.Or(usage.Input+usage.Output, int64(size/bytesPerToken), 1), size
	return &event.WindowMeasured{Used: r.gauge.used, Size: r.window()}
}

// nearlyFull reports whether the next request should wait for a compaction.
// None can help if the prompt and the tools take most of the window by themselves.
func (r *run) nearlyFull() bool {
	return r.window() > 0 && r.estimate(r.size()) > r.window()*compactAt/100 && r.briefing.size() < r.share(compactAt-keptShare-summaryShare)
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
	for shrinks := 0; ; shrinks++ {
		var summary strings.Builder
		reply, err := r.request(ctx, brief, p, func(d model.Delta) error {
			if !d.Thought {
				summary.WriteString(d.Text)
			}
			return nil
		})
		if r.overflowed(err) && shrinks < maxShrinks && p.Bytes > minTranscript {
			p.Bytes = max(minTranscript, min(r.share(transcriptShare), len(r.context.Transcript(p.Through, p.Bytes))/2))
			continue
		} else if err != nil {
			return false, fmt.Errorf("compacting the context: %w", err)
		}
		return true, r.endCompaction(reply, strings.TrimSpace(summary.String()), p.Through)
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
	return r.task.Emit(r.measure(event.Usage{}, r.size()))
}

// overflowed reports whether a request was too large, and learns the window's size if the provider gave it.
func (r *run) overflowed(err error) bool {
	overflow := failure(err, model.Overflow)
	if overflow != nil {
		r.gauge.stated = cmp.Or(overflow.Window, r.gauge.stated)
	}
	return overflow != nil
}
