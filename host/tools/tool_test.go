package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/permission"
	"taskhost/projections"
)

func (r *rig) kinds() string {
	var kinds []string
	for _, data := range r.events {
		kinds = append(kinds, string(data.Kind()))
	}
	return strings.Join(kinds, " ")
}

// shown joins the deltas that were logged.
func (r *rig) shown() (text string) {
	for _, data := range logged[event.Data](r) {
		if d := event.DeltaOf(data); d != nil {
			text += d.Text
		}
	}
	return text
}

func TestBadCallsFailWithTheirCause(t *testing.T) {
	r := newRig(t, event.ModeAsk)
	for _, c := range [][3]string{
		{"nope", `{}`, `no tool named "nope"`},
		{"read", `{"path":`, "not valid JSON"},
		{"read", `{"path":5}`, "path cannot be this number"},
		{"read", `[]`, "the input cannot be this array"},
		{"read", ``, `"path" is required`},
		{"read", `{"path":"a\u0000"}`, "is not a path"},
		{"bash", `{"command":" "}`, "empty"},
		{"edit", `{"path":"a","old_text":"a"}`, `"new_text" is required`},
		{"plan", `{"entries":[{"text":"a","status":"later"}]}`, "entry 1"},
		{"ask", `{"question":"?","fields":[{"name":"a"},{"name":"a"}]}`, "name of its own"},
	} {
		if ended := r.callIn(t.Context(), c[0], c[1]); ended.Status != event.ToolFailed || !strings.Contains(ended.Output, c[2]) {
			t.Errorf("%s %s: %+v", c[0], c[1], ended)
		}
	}
	r.equal(len(logged[*event.ToolStarted](r)), 0)
}

func TestNothingRunsBeforeItsStartIsLogged(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAsk)
	touch := args{"command": "touch ran; echo ok"}
	r.choose(permission.ChoiceReject)
	r.ends(event.ToolDenied, "rejected", "bash", touch)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	r.equal(r.callIn(cancelled, "bash", mustJSON(touch)).Status, event.ToolNeverStarted)
	r.choose(permission.ChoiceAllow)
	r.logging = func(data event.Data) error {
		if _, ok := data.(*event.ToolStarted); ok {
			return errors.New("disk full")
		}
		return nil
	}
	r.fails("disk full", "bash", touch)
	r.equal(r.get("ran"), "(missing)")
	r.logging, r.events = nil, nil
	r.must("bash", touch)
	r.equal(r.kinds(), "tool.called question.asked tool.started tool.delta tool.ended")
}

func TestBash(t *testing.T) {
	needsUnix(t)
	t.Parallel()
	r := newRig(t, event.ModeAuto)
	r.equal(r.fails("", "bash", args{"command": `echo "${PWD##*/}[$OPENAI_API_KEY]"; cat; printf err >&2; exit 3`}), "thé project[]\nerr\nError: exit status 3")
	r.put("key", key)
	r.ends(event.ToolCompleted, "[masked key ", "bash", args{"command": "head -c 9 key; sleep 0.05; tail -c +10 key"})
	r.fails("timeout of 1s", "bash", args{"command": "sleep 100", "timeout": 1})

	r.events = nil
	text := r.ends(event.ToolCompleted, "bytes omitted", "bash", args{"command": "echo first; yes | head -c 50000000; echo last"})
	text, note, _ := strings.Cut(text, fmt.Sprintf("[The first %d bytes are in ", maxWhole))
	kept, _, _ := strings.Cut(note, ". ")
	r.check(os.Remove(kept))
	for text, limit := range map[string]int{text: bashBounds.Head, r.shown(): bashBounds.Live} {
		if !strings.HasPrefix(text, "first\n") || !strings.HasSuffix(text, "last\n") || len(text) > limit+bashBounds.Tail+100 {
			t.Errorf("kept %d bytes", len(text))
		}
	}
}

func TestCancelKeepsTheOutputSoFar(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.logging = func(data event.Data) error {
		if event.DeltaOf(data) != nil {
			cancel()
		}
		return nil
	}
	ended := r.callIn(ctx, "bash", `{"command":"sleep 100 & echo begun; wait"}`)
	r.equal(fmt.Sprint(ended.Status, " ", ended.Output), "cancelled begun\nError: cancelled before it finished")
	r.equal(r.holds.Load(), int32(0))
}

func TestJobs(t *testing.T) {
	needsUnix(t)
	t.Parallel()
	r := newRig(t, event.ModeAuto)
	r.ends(event.ToolCompleted, "Job 1 is running", "bash", args{"command": "until [ -e go ]; do sleep 0.02; done; echo late; exit 4", "background": true})
	r.ends(event.ToolCompleted, "Job 2 is running", "bash", args{"command": "sleep 100 &"})
	r.ends(event.ToolCompleted, "Job 3 is running", "bash", args{"command": "sleep 100", "background": true})
	r.equal(r.holds.Load(), int32(3))
	r.put("go", "")
	r.equal(r.must("job", args{"id": 1, "wait": 60}), "late\n[Job 1 has ended: exit status 4.]")
	r.equal(r.shown(), "")
	r.ends(event.ToolCompleted, "has ended", "job", args{"id": 2, "stop": true})
	r.ends(event.ToolCompleted, "[Job 3 is running in the background.] sleep 100", "job", args{})
	r.fails("no job 9", "job", args{"id": 9})
	r.equal(r.holds.Load(), int32(1))
	r.box.Close()
	r.equal(r.holds.Load(), int32(0))
}

func TestShellTurn(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeReadOnly)
	worker := Shell{}.Open(r)
	defer worker.Close()
	err := worker.Run(t.Context(), &engine.Turn{Caller: r.caller, Message: projections.Message{Blocks: event.Text("echo hi; exit 2")}})
	r.equal(fmt.Sprint(err), "exit status 2")
	r.equal(r.kinds(), "tool.called tool.started text.delta tool.ended")
	r.equal(r.shown(), "hi\n")
}

func TestAskAndPlan(t *testing.T) {
	r := newRig(t, event.ModeReadOnly)
	r.answer = func(q *event.QuestionAsked) (event.Answer, error) { return event.Answer{Values: q.Schema}, nil }
	r.equal(r.must("ask", args{"question": "Which?", "fields": []args{
		{"name": "z", "options": []string{"a", "b"}, "multiple": true}, {"name": "a", "type": "integer", "optional": true},
	}}), `{"type":"object","properties":{"z":{"items":{"enum":["a","b"],"type":"string"},"title":"z","type":"array"},`+
		`"a":{"title":"a","type":"integer"}},"required":["z"]}`)
	r.answer = func(*event.QuestionAsked) (event.Answer, error) { return event.Answer{}, engine.ErrNobodyToAsk }
	r.ends(event.ToolCompleted, "plain words", "ask", args{"question": "Why?"})

	r.must("plan", args{"entries": []args{{"text": "look"}}})
	r.equal(logged[*event.PlanUpdated](r)[0].Entries[0], event.PlanEntry{Text: "look", Status: "pending"})
}

func TestNewFilesFollowTheSendersUmask(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no umask")
	}
	for umask, want := range map[int]string{0o077: "700 600 600", 0o002: "775 664 664"} {
		r := newRig(t, event.ModeAuto)
		r.caller.Env = append(r.caller.Env, fmt.Sprintf(`%s={"umask":%d}`, config.InheritedVariable, umask))
		r.restart()
		r.must("write", args{"path": "new/written", "content": "x"})
		r.must("bash", args{"command": "touch touched"})
		var modes []string
		for _, name := range []string{"new", "new/written", "touched"} {
			info, err := os.Stat(r.path(name))
			r.check(err)
			modes = append(modes, fmt.Sprintf("%o", info.Mode().Perm()))
		}
		r.equal(strings.Join(modes, " "), want)
	}
}

// A host that was paused finds that the command has ended and that its time is up, both at once.
func TestACommandThatEndedInTimeIsNotTimedOut(t *testing.T) {
	r := newRig(t, event.ModeAuto)
	for range 10 {
		ctx, expire := context.WithCancelCause(t.Context())
		out := NewOutput(r.box.Mask(), bashBounds, func(pid string) {
			for exec.Command("sh", "-c", "kill -0 "+pid).Run() == nil {
			}
			expire(errors.New("timed out"))
		})
		_, err := r.box.runScript(ctx, "echo $$", r.box.launcher(permission.Allow), out, false)
		r.check(err)
	}
}

func TestASecretThatACommandWritesIsMaskedInItsLiveOutput(t *testing.T) {
	needsUnix(t)
	r := newRig(t, event.ModeAuto)
	r.must("bash", bash(`touch other; echo start; echo API_KEY=$(echo qx7-lwm-482-zzp | tr -d -) > .env; cat .env`))
	worker := Shell{}.Open(r)
	defer worker.Close()
	typed := event.Text(`echo DB_PASSWORD=$(echo hj3-vvb-915-kka | tr -d -) >> .env; tail -1 .env`)
	r.check(worker.Run(t.Context(), &engine.Turn{Caller: r.caller, Message: projections.Message{Blocks: typed}}))
	shown := r.shown()
	if strings.Count(shown, "=[masked key") != 2 || strings.Contains(shown, "qx7lwm") || strings.Contains(shown, "hj3vvb") {
		t.Errorf("the live output was %q", shown)
	}
}
