package agent

import (
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/agent/model"
	"taskhost/host/engine"
	"taskhost/projections"
)

// A step is a repeat if it is the same as one of the last rememberedSteps. Each repeat adds
// to a score, and any other step clears it. So the model is warned after 3 repeats that fail or
// 30 that succeed, and stopped after twice as many.
const (
	rememberedSteps = 16
	failedRepeat    = 10
	otherRepeat     = 1
	warnAt          = 30
	stopAt          = 60
	// A step whose calls take pollingTime or longer is probably waiting for something, so it counts for less.
	pollingTime = 10 * time.Second
)

var stepSeed = maphash.MakeSeed()

// repeats notices a model that goes round in circles.
type repeats struct {
	recent []uint64
	score  int
}

// observe scores a step. It reports whether the model should now be warned or stopped.
func (rep *repeats) observe(calls []projections.Call, took time.Duration) (warn, stop bool) {
	var hash maphash.Hash
	hash.SetSeed(stepSeed)
	failed := false
	for _, call := range calls {
		_, _ = hash.WriteString(call.Name + "\x00" + call.Input + "\x00")
		failed = failed || call.Failed
		if call.Failed {
			continue // A failure's output often differs only in its timings.
		}
		_, _ = hash.WriteString(call.Output)
		for _, image := range call.Images {
			_, _ = hash.WriteString(image.Image.Hash)
		}
	}
	before := rep.score
	switch polling := took >= pollingTime; {
	case !slices.Contains(rep.recent, hash.Sum64()):
		rep.score = 0
	case failed && !polling:
		rep.score += failedRepeat
	case failed || !polling:
		rep.score += otherRepeat
	}
	rep.recent = append(rep.recent[max(0, len(rep.recent)-rememberedSteps+1):], hash.Sum64())
	return before < warnAt && rep.score >= warnAt, before >= warnAt && rep.score >= stopAt
}

// checkProgress looks at the step that has just run its calls.
func (r *run) checkProgress(took time.Duration) error {
	if err := r.catchUp(); err != nil {
		return err
	}
	entries := r.context.Entries()
	warn, stop := r.repeats.observe(entries[len(entries)-1].Calls, took)
	switch {
	case stop:
		return &engine.Stop{
			Reason: event.ReasonNoProgress,
			Err:    errors.New("the model kept repeating the same calls after it was told to stop; send it a hint, or try another model"),
		}
	case warn:
		if err := r.warn("The model is repeating itself, and has been told so."); err != nil {
			return err
		}
		return r.tell("", "You are repeating calls that you have already made, with the same result. "+
			"Try something different, or stop and say what is in the way. If you go on repeating them, the run will be stopped.")
	}
	return nil
}

// callOpeners begin a tool call in the raw output of the common open models.
var callOpeners = []string{"<tool_call>", "<function=", "<function_calls>", "<invoke name=", "[TOOL_CALLS]", "<|python_tag|>", "<｜tool▁call"}

// writesCallAsText reports whether a reply holds a call of one of the tools in a model's raw syntax.
// A call that is quoted as code, or mentioned in the midst of a sentence, does not count.
func writesCallAsText(text string, tools []model.Tool) bool {
	namesTool := func(text string) bool {
		head := text[:min(len(text), 200)]
		return slices.ContainsFunc(tools, func(tool model.Tool) bool { return strings.Contains(head, tool.Name) })
	}
	if object := strings.TrimSpace(text); strings.HasPrefix(object, `{"name"`) && strings.HasSuffix(object, "}") {
		return namesTool(object) && (strings.Contains(object, `"arguments"`) || strings.Contains(object, `"parameters"`))
	}
	fenced, offset := false, 0
	for line := range strings.Lines(text) {
		rest := text[offset:]
		offset += len(line)
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		}
		for _, opener := range callOpeners {
			before, _, found := strings.Cut(line, opener)
			startsSentence := strings.TrimSpace(before) == "" || strings.ContainsAny(before[max(0, len(before)-2):], ".:!")
			if found && !fenced && startsSentence && strings.Count(before, "`")%2 == 0 && namesTool(rest[len(before):]) {
				return true
			}
		}
	}
	return false
}
