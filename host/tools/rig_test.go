package tools

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"taskhost/eventlog/event"
	_ "taskhost/fixtures/seeded"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/sandbox"
	"taskhost/host/wake"
	"taskhost/projections"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	goleak.VerifyTestMain(m)
}

const key = "sk-test-0123456789abcdef"

type args = map[string]any

// rig is a Box with a task around it that keeps its events in memory.
type rig struct {
	engine.Task
	tb      testing.TB
	box     *Box
	caller  config.Caller
	state   projections.State
	mode    event.Mode
	outside string
	// answer replies to questions; with none, a question fails the test.
	answer func(*event.QuestionAsked) (event.Answer, error)
	// logging sees each event before it is logged, and may refuse it.
	logging func(event.Data) error
	changes wake.Signal
	holds   atomic.Int32

	mu     sync.Mutex
	events []event.Data
}

func newRig(tb testing.TB, mode event.Mode) *rig {
	top, err := filepath.EvalSymlinks(tb.TempDir())
	r := &rig{tb: tb, mode: mode, outside: filepath.Join(top, "outside")}
	r.check(err)
	r.state = projections.State{Task: event.NewID(), Folder: filepath.Join(top, "thé project"), Created: time.Now().Add(-time.Hour)}
	r.caller = config.Caller{
		Env:    config.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + top, "OPENAI_API_KEY=" + key},
		Config: &config.Config{}, DataDir: filepath.Join(top, "profile"),
	}
	for _, folder := range []string{r.state.Folder, r.outside, r.caller.DataDir} {
		r.check(os.Mkdir(folder, 0o700))
	}
	tb.Cleanup(func() { r.check(sandbox.Forget(r.caller.DataDir, r.ID())) })
	r.restart()
	return r
}

// restart replaces the Box, as a new host would.
func (r *rig) restart() {
	r.box = Open(r)
	r.box.Use(r.caller)
	r.tb.Cleanup(r.box.Close)
}

func (r *rig) ID() event.ID              { return r.state.Task }
func (r *rig) State() *projections.State { return &r.state }
func (r *rig) Mode() event.Mode          { return r.mode }

func (r *rig) MCP() (map[string]config.MCPServer, <-chan struct{}) { return nil, nil }

func (r *rig) PermissionChanges() *wake.Signal { return &r.changes }

func (r *rig) CommandFiles() []string { return nil }

func (r *rig) Hold() func() {
	r.holds.Add(1)
	return func() { r.holds.Add(-1) }
}

func (r *rig) Emit(data event.Data) error {
	if r.logging != nil {
		if err := r.logging(data); err != nil {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, data)
	return nil
}

func (r *rig) Commit(all ...event.Data) ([]event.Event, error) {
	for _, data := range all {
		if err := r.Emit(data); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (r *rig) Ask(_ context.Context, q *event.QuestionAsked) (event.Answer, error) {
	r.check(r.Emit(q))
	if r.answer == nil {
		r.tb.Fatalf("was asked: %s", q.Text)
	}
	return r.answer(q)
}

func (r *rig) choose(choice string) {
	r.answer = func(*event.QuestionAsked) (event.Answer, error) { return event.Answer{Choice: choice}, nil }
}

func logged[T event.Data](r *rig) []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	var found []T
	for _, data := range r.events {
		if d, ok := data.(T); ok {
			found = append(found, d)
		}
	}
	return found
}

func (r *rig) tool(name string) *Tool {
	all := r.box.Builtins()
	if i := slices.IndexFunc(all, func(t *Tool) bool { return t.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

func (r *rig) callIn(ctx context.Context, name, input string) *event.ToolEnded {
	r.tb.Helper()
	tool := r.tool(name)
	called := r.box.Describe(tool, "c"+strconv.Itoa(len(logged[*event.ToolCalled](r))), name, input)
	r.check(r.Emit(called))
	_, err := r.box.Execute(ctx, tool, called)
	r.check(err)
	ended := logged[*event.ToolEnded](r)
	return ended[len(ended)-1]
}

// ends makes a call that must end with this status and mention this text.
func (r *rig) ends(status event.ToolStatus, mention, name string, a args) string {
	r.tb.Helper()
	ended := r.callIn(r.tb.Context(), name, mustJSON(a))
	if ended.Status != status || !strings.Contains(ended.Output, mention) {
		r.tb.Fatalf("%s %v ended %s: %.2000s\nwant %s: %s", name, a, ended.Status, ended.Output, status, mention)
	}
	return ended.Output
}

func (r *rig) must(name string, a args) string {
	r.tb.Helper()
	return r.ends(event.ToolCompleted, "", name, a)
}

func (r *rig) fails(mention, name string, a args) string {
	r.tb.Helper()
	return r.ends(event.ToolFailed, mention, name, a)
}

func (r *rig) check(err error) {
	r.tb.Helper()
	if err != nil {
		r.tb.Fatal(err)
	}
}

func (r *rig) equal(got, want any) {
	r.tb.Helper()
	if got != want {
		r.tb.Fatalf("got %#v, want %#v", got, want)
	}
}

func (r *rig) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.state.Folder, name)
}

func (r *rig) put(name, text string) {
	r.tb.Helper()
	r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.check(os.WriteFile(r.path(name), []byte(text), 0o600))
}

// get returns a file's text, or "(missing)".
func (r *rig) get(name string) string {
	text, err := os.ReadFile(r.path(name))
	if err != nil {
		return "(missing)"
	}
	return string(text)
}

func needsUnix(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs bash, links or Unix modes")
	}
}
