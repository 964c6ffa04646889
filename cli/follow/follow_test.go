package follow_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"taskhost/cli/follow"
	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// stage is a real host, and a view of it that writes to files. What needs a
// terminal is tested in package cli, on the real program.
type stage struct {
	*follow.View
	t     *testing.T
	model *scripted.Server
}

func newStage(t *testing.T, replies ...scripted.Reply) *stage {
	t.Parallel()
	s := &stage{t: t, model: scripted.Start(t, replies...)}
	create := func(name string) *os.File {
		f, err := os.Create(filepath.Join(t.TempDir(), name))
		check(t, err)
		t.Cleanup(func() { check(t, f.Close()) })
		return f
	}
	c := rig.New(t, s.model.Env()...).Client(client.Options{Name: "terminal"})
	s.View = &follow.View{Client: c, Program: "taskhost", Stdin: create("in"), Stdout: create("out"), Stderr: create("err")}
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *stage) send(task event.ID, typ event.MessageType, text string) wire.Admission {
	admitted, err := client.Admit(s.t.Context(), s.Client, wire.Send, wire.SendRequest{Task: task, Type: typ, Blocks: event.Text(text)})
	check(s.t, err)
	return admitted
}

func (s *stage) read(f *os.File) string {
	text, err := os.ReadFile(f.Name())
	check(s.t, err)
	return string(text)
}

// shown follows a message to its end, and checks the outcome and what was printed.
func (s *stage) shown(ctx context.Context, message wire.Admission, outcome event.Outcome, stdout, inStderr string) {
	s.t.Helper()
	got, err := s.Message(ctx, projections.State{}, message)
	if out, notes := s.read(s.Stdout), s.read(s.Stderr); err != nil || got.Outcome != outcome || out != stdout || !strings.Contains(notes, inStderr) {
		s.t.Errorf("the end is %+v (%v), with output %q and notes %q", got, err, out, notes)
	}
}

// busy starts a run that waits at the gate "go".
func (s *stage) busy() event.ID {
	task := s.send(event.ID{}, "", "first").Task
	s.model.AwaitGate(s.t, "go")
	return task
}

func TestMessageShowsOnlyItsOwnRun(t *testing.T) {
	s := newStage(t, scripted.Reply{scripted.Gate("go"), scripted.Text("one")}, scripted.Say("two"))
	second := s.send(s.busy(), "", "second")
	s.model.Open("go")
	s.shown(t.Context(), second, event.Completed, "two\n", "Queued until the run ahead")
}

func TestSteerEndsWithTheRunThatItJoined(t *testing.T) {
	s := newStage(t, scripted.Reply{scripted.Gate("go"), scripted.Call("read", `{"path":"none"}`)}, scripted.Say("steered"))
	steer := s.send(s.busy(), event.MessageSteer, "left")
	s.model.Open("go")
	s.shown(t.Context(), steer, event.Completed, "steered\n", "completed")
}

func TestInterruptWithdrawsAQueuedMessage(t *testing.T) {
	s := newStage(t, scripted.Reply{scripted.Gate("go")})
	second := s.send(s.busy(), "", "second")
	ctx, interrupt := context.WithCancelCause(t.Context())
	interrupt(follow.ErrInterrupt)
	s.shown(ctx, second, event.Cancelled, "", "withdrawn before it ran")
}

func TestHeldMessageIsNotWaitedFor(t *testing.T) {
	s := newStage(t, scripted.Reply{scripted.Gate("go"), scripted.Fail(400, "no")})
	second := s.send(s.busy(), "", "second")
	s.model.Open("go")
	if _, err := s.Message(t.Context(), projections.State{}, second); err == nil || !strings.Contains(err.Error(), "--continue") {
		t.Errorf("the error is %v", err)
	}
}

func TestWatchShowsEveryRunUntilIdle(t *testing.T) {
	s := newStage(t, scripted.Reply{scripted.Gate("go"), scripted.Text("one")}, scripted.Say("two"))
	task := s.send(s.busy(), "", "second").Task
	s.model.Open("go")
	check(t, s.Watch(t.Context(), follow.Watching{Task: task, UntilIdle: true}))
	if got := s.read(s.Stdout); got != "one\ntwo\n" {
		t.Errorf("the output is %q", got)
	}
}

func TestWatchStartsOverFromACursorThatIsNotInTheLog(t *testing.T) {
	s := newStage(t, scripted.Say("one"))
	s.JSON = true
	task := s.send(event.ID{}, "", "first").Task
	check(t, s.Watch(t.Context(), follow.Watching{Task: task, From: &event.Cursor{Revision: 2, Receipt: event.NewID()}, UntilIdle: true}))
	lines := rig.Lines[struct{ Kind string }](t, s.read(s.Stdout))
	if lines[0].Kind != "reset" || lines[1].Kind != "task.created" || lines[len(lines)-1].Kind != "run.ended" {
		t.Errorf("the kinds are %v", lines)
	}
}
