package external

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"go.uber.org/goleak"

	"taskhost/eventlog/event"
	"taskhost/fixtures/acpagent"
	"taskhost/fixtures/rig"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/external/trace"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wake"
	"taskhost/host/wire"
	"taskhost/projections"
)

// The behaviour suite is in fixtures/hosting. These cases need to see inside the process.

func TestMain(m *testing.M) {
	proc.Main()
	switch os.Getenv("AGENT") {
	case "scripted":
		os.Exit(acpagent.Main(nil))
	case "deaf": // answers the set-up, and never reads the prompt
		in := json.NewDecoder(os.Stdin)
		for id, result := range []string{`{"protocolVersion":1}`, `{"sessionId":"s"}`} {
			_ = in.Decode(new(any))
			fmt.Printf(`{"id":%d,"result":%s}`+"\n", id+1, result)
		}
		time.Sleep(time.Hour)
	case "mute": // leaves a file to say that it runs, and answers nothing
		_ = os.WriteFile("started", nil, 0o600)
		time.Sleep(time.Hour)
	case "hasty": // answers a load first, and replays afterwards
		in := json.NewDecoder(os.Stdin)
		_ = in.Decode(new(any))
		fmt.Println(`{"id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}}`)
		_ = in.Decode(new(any))
		const chunk = `{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"%s_message_chunk","content":{"type":"text","text":"old"}}}}` + "\n"
		fmt.Printf(`{"id":2,"result":null}`+"\n"+chunk+chunk, "user", "agent")
		_ = in.Decode(new(any))
		return
	}
	goleak.VerifyTestMain(m)
}

// memoryTask folds what it is sent.
type memoryTask struct {
	engine.Task
	emitted func(event.Data)

	mu    sync.Mutex
	state projections.State
}

func (t *memoryTask) State() *projections.State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return new(t.state)
}

func (t *memoryTask) Emit(data event.Data) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state.Apply(event.Event{Revision: t.state.Cursor.Revision + 1, Data: data}, nil)
	t.emitted(data)
	return nil
}

func (*memoryTask) Commit(...event.Data) ([]event.Event, error) { return nil, nil }
func (*memoryTask) Read(int64, func(event.Event) error) error   { return nil }
func (*memoryTask) ID() event.ID                                { return event.ID{1} }
func (*memoryTask) Mode() event.Mode                            { return event.ModeAsk }
func (*memoryTask) PermissionChanges() *wake.Signal             { return new(wake.Signal) }
func (*memoryTask) Steered() <-chan struct{}                    { return nil }
func (*memoryTask) CommandFiles() []string                      { return nil }

func (*memoryTask) MCP() (map[string]config.MCPServer, <-chan struct{}) { return nil, nil }

// callerOf has this binary, playing an agent, configured as "bot".
func callerOf(t *testing.T, agent string) config.Caller {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	conf := &config.Config{Agents: map[string]config.Agent{"bot": {Command: []string{self}}}}
	return config.Caller{Config: conf, Env: config.Env{"AGENT=" + agent, "GORACE=atexit_sleep_ms=0"}}
}

func runOnce(ctx context.Context, t *testing.T, agent, prompt string, emitted func(event.Data)) error {
	w := new(Engine).Open(&memoryTask{emitted: emitted, state: projections.State{Folder: t.TempDir()}})
	defer w.Close()
	return w.Run(ctx, &engine.Turn{
		Caller:  callerOf(t, agent),
		Message: projections.Message{Blocks: event.Text(prompt)}, Options: event.Options{Engine: "bot"},
	})
}

func TestTurnLeavesNothingRunning(t *testing.T) {
	var text strings.Builder
	err := runOnce(t.Context(), t, "scripted", "read missing", func(d event.Data) {
		if delta, ok := d.(*event.TextDelta); ok {
			text.WriteString(delta.Text)
		}
	})
	if err != nil || !strings.Contains(text.String(), "not found") {
		t.Errorf("%q, %v", &text, err)
	}
}

func TestAPanicFailsOnlyItsOwnTurnOrRequest(t *testing.T) {
	for prompt, faulty := range map[string]event.Data{"say hello": new(event.TextDelta), "write new text": new(event.ToolCalled)} {
		var text strings.Builder
		struck := false
		err := runOnce(t.Context(), t, "scripted", prompt, func(d event.Data) {
			if !struck && reflect.TypeOf(d) == reflect.TypeOf(faulty) {
				struck = true
				panic("a mistake")
			}
			if delta, ok := d.(*event.TextDelta); ok {
				text.WriteString(delta.Text)
			}
		})
		if told := fmt.Sprint(err, &text); !strings.Contains(told, "a fault in taskhost: a mistake") {
			t.Errorf("%s: got %s", prompt, told)
		}
	}
}

func TestCancelUnblocksAPromptThatIsNotRead(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	killed := false
	err := runOnce(ctx, t, "deaf", strings.Repeat("x", 1<<20), func(d event.Data) {
		switch d.(type) {
		case *event.AgentConnected:
			cancel()
		case *event.Notice:
			killed = true
		}
	})
	if !errors.Is(err, context.Canceled) || !killed {
		t.Errorf("killed: %v; %v", killed, err)
	}
}

func TestReplayThatFollowsTheAnswerIsHistory(t *testing.T) {
	t.Parallel()
	task := &memoryTask{emitted: func(event.Data) {}, state: projections.State{Folder: t.TempDir()}}
	w := new(Engine).Open(task)
	defer w.Close()
	p, err := new(Engine).Prepare(t.Context(), callerOf(t, "hasty"), wire.PrepareRequest{Agent: "bot", Folder: task.state.Folder})
	if err == nil {
		err = p.HandTo(t.Context(), w, "s")
	}
	if state := task.State(); err != nil || state.Messages != 1 || len(state.Open) > 0 {
		t.Errorf("%d messages, open rows %+v, %v", state.Messages, state.Open, err)
	}
}

func TestCloseEndsAWakeAndRefusesTheNext(t *testing.T) {
	t.Parallel()
	folder, caller := t.TempDir(), callerOf(t, "mute")
	w := new(Engine).Open(&memoryTask{state: projections.State{Folder: folder, Options: event.Options{Engine: "bot"}}}).(*worker)
	woken := make(chan error, 1)
	go func() { woken <- w.Wake(t.Context(), caller, "") }()
	rig.Eventually(t, "the agent", func() bool {
		_, err := os.Stat(filepath.Join(folder, "started"))
		return err == nil
	})
	w.Close()
	for _, err := range []error{<-woken, w.Wake(t.Context(), caller, "")} {
		if err == nil || err.Error() != errClosed.Error() {
			t.Error(err)
		}
	}
}

func TestOverlongFrameFailsTheRun(t *testing.T) {
	t.Parallel()
	err := runOnce(t.Context(), t, "scripted", fmt.Sprint("big ", rpc.MaxLine), func(event.Data) {})
	if err == nil || !strings.Contains(err.Error(), "longer than 64 MiB") {
		t.Error(err)
	}
}

// FuzzUpdates checks that any updates, a line each and also as the subjects of permission
// requests, give events that can be stored, and history with no open row.
func FuzzUpdates(f *testing.F) {
	f.Add(`{"sessionUpdate":"user_message_chunk","content":{"type":"text","text":"a"}}
{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"` + "\xff" + `"},"messageId":"1"}
{"sessionUpdate":"tool_call","toolCallId":"c","title":"T","rawInput":"` + "\xff" + `","content":[{"type":"terminal","terminalId":"t"}]}
{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"in_progress","_meta":{"terminal_output":{"data":"x"}}}
{"sessionUpdate":"config_option_update","configOptions":[{"id":"mode","currentValue":"a","options":[]}]}
{"sessionUpdate":"current_mode_update","currentModeId":"b"}
{"sessionUpdate":"other","a":"` + "\xff" + `"}`)
	f.Fuzz(func(t *testing.T, updates string) {
		task := &memoryTask{emitted: func(d event.Data) {
			text, err := json.Marshal(d)
			if delta := event.DeltaOf(d); err != nil || !utf8.Valid(text) || delta != nil && !utf8.ValidString(delta.Text) {
				t.Errorf("%q, %v", text, err)
			}
		}}
		w, caller := &worker{task: task}, config.Caller{Config: new(config.Config)}
		s := w.bind(&connection{trace: new(trace.Recorder)}, caller, sessionSetup{}, w.openTools(caller))
		defer s.unbind()
		s.phase = importing
		for update := range strings.Lines(updates) {
			if params := []byte(`{"update":` + update + `}`); json.Valid(params) {
				s.update(params)
				request := acpv1.PermissionRequest{Options: make([]acpv1.PermissionOption, 1)}
				if rpc.Unmarshal([]byte(update), &request.ToolCall) == nil {
					_, _ = s.permission(request)
				}
			}
		}
		s.endImport()
		if len(task.state.Open) > 0 {
			t.Errorf("left open: %+v", task.state.Open)
		}
	})
}
