package agent

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"taskhost/host/agent/model"
	"taskhost/projections"
)

func TestHowLongEachOutageIsWaitedOut(t *testing.T) {
	for _, c := range []struct {
		refusal  model.Error
		answered bool
		want     time.Duration
	}{
		{model.Error{Cause: model.Busy}, false, defaultWait},
		{model.Error{Cause: model.Busy, RetryAfter: time.Millisecond}, true, defaultWait},
		{model.Error{Cause: model.Busy, RetryAfter: 4 * time.Hour}, true, 4 * time.Hour},
		{model.Error{Cause: model.Busy, RetryAfter: 7 * time.Hour}, true, 0},
		{model.Error{Cause: model.Offline}, true, defaultWait},
		{model.Error{Cause: model.Offline}, false, neverAnsweredWait},
		{model.Error{Cause: model.Glitch}, true, glitchWait},
	} {
		synctest.Test(t, func(t *testing.T) {
			var o outage
			began := time.Now()
			for {
				delay, err := o.next(&c.refusal, defaultWait, c.answered)
				if err != nil {
					break
				}
				time.Sleep(delay)
			}
			if waited := time.Since(began); waited < c.want || waited > c.want+min(c.want, 2*maxDelay) || o.attempts > 10+int(c.want/maxDelay) {
				t.Errorf("%+v: gave up after %d attempts in %s", c, o.attempts, waited)
			}
		})
	}
}

func TestWhichRepeatsStopARun(t *testing.T) {
	call := func(input string, failed bool, output string) []projections.Call {
		return []projections.Call{{Name: "bash", Input: input, Failed: failed, Output: output}}
	}
	for name, c := range map[string]struct {
		step           func(i int) []projections.Call
		took           time.Duration
		warned, halted int
	}{
		"one failing call":     {func(i int) []projections.Call { return call("test", true, fmt.Sprint(i, "ms")) }, 0, 4, 7},
		"two in turn":          {func(i int) []projections.Call { return call(fmt.Sprint(i%2), true, "") }, 0, 5, 8},
		"one that succeeds":    {func(int) []projections.Call { return call("ls", false, "a") }, 0, 31, 61},
		"waiting for a job":    {func(int) []projections.Call { return call("wait", false, "") }, time.Minute, 0, 0},
		"output that moves on": {func(i int) []projections.Call { return call("tail", false, fmt.Sprint(i)) }, 0, 0, 0},
		"edits between failing tests": {func(i int) []projections.Call {
			if i%2 == 0 {
				return call("test", true, "")
			}
			return call(fmt.Sprint("edit ", i), false, "")
		}, 0, 0, 0},
	} {
		var rep repeats
		warned, halted := 0, 0
		for i := 1; i <= 200 && halted == 0; i++ {
			switch warn, stop := rep.observe(c.step(i), c.took); {
			case warn:
				warned = i
			case stop:
				halted = i
			}
		}
		if warned != c.warned || halted != c.halted {
			t.Errorf("%s: warned at step %d and stopped at step %d", name, warned, halted)
		}
	}
}

func TestACallWrittenAsText(t *testing.T) {
	tools := []model.Tool{{Name: "read"}}
	for text, want := range map[string]bool{
		"<tool_call>\n{\"name\": \"read\"}\n</tool_call>":      true,
		"Let me look. <function=read><parameter=path>a":        true,
		`[TOOL_CALLS]read[ARGS]{"path":"a"}`:                   true,
		`{"name": "read", "arguments": {"path": "a"}}`:         true,
		`{"name": "reader", "version": "1"}`:                   false,
		"Qwen writes `<tool_call>` before it calls read.":      false,
		"The parser looks for <tool_call> when it has to read": false,
		"Like this:\n```\n<tool_call>{\"name\":\"read\"}\n```": false,
		"<tool_call>{\"name\": \"weather\"}</tool_call>":       false,
	} {
		if got := writesCallAsText(text, tools); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
