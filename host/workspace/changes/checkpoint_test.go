package changes_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/wire"
)

func (s *scene) lastRequest() string {
	requests := s.model.Requests()
	return requests[len(requests)-1].Body
}

func TestCommandsAndFileToolsMakeOneHistory(t *testing.T) {
	s := newScene(t)
	s.Write("a", "one\n")
	s.Write("b", "keep\n")
	s.turn(scripted.Reply{edit("a", "one", "two"), scripted.Bash("echo formatted >> a; rm b"), write("d/c", "1\n")})
	if told := s.lastRequest(); !strings.Contains(told, "[Files changed: a, b]") || strings.Count(told, "[Files changed") != 1 {
		t.Errorf("the model was sent %s", told)
	}
	s.Must("send", s.task, "!mv d/c d/e")
	s.changed("modified a, deleted b, added d/e")
	s.changed("renamed d/e", "--last")
	if r := s.Run("diff"); r.Stderr != "" || !strings.Contains(r.Stdout, "-one\n+two\n+formatted\n") {
		t.Errorf("with no task, diff gives %+v", r)
	}
	s.Must("revert", "--yes", "./b")
	s.holds("a", "two\nformatted\n", "b", "keep\n")
	s.Must("revert", "--yes")
	s.holds("a", "one\n")
	if _, err := os.Lstat(s.Path("d")); err == nil {
		t.Error("the folder is left")
	}
}

func TestACommandThatACrashCutOffCanBeReverted(t *testing.T) {
	s := newScene(t)
	s.Write("untracked", "only copy\n")
	run := s.Start("run", "--json", "!rm untracked; echo 1 > new; echo $((6*7))done; sleep 600")
	run.Stdout.Await("42done")
	s.KillHost()
	run.Kill()
	s.task = rig.Lines[struct{ Task string }](t, s.Must("ls", "--json"))[0].Task
	s.changed("added new, deleted untracked")
	s.says(0, "after a crash", "revert", "--yes")
	s.holds("untracked", "only copy\n", "new", "")
}

func TestWhatACommandChangesAsItDiesWithTheHostCanBeReverted(t *testing.T) {
	s := newScene(t)
	s.Write("a", "one\n")
	pid := filepath.Join(t.TempDir(), "pid")
	const script = "!trap 'sleep 0.3; echo two > a; exit' TERM; trap '' PIPE; echo $$ > %q; echo $((6*7))ready; sleep 600 & wait"
	run := s.Start("run", "--json", fmt.Sprintf(script, pid))
	run.Stdout.Await("42ready")
	s.KillHost()
	run.Kill()
	s.task = rig.Lines[struct{ Task string }](t, s.Must("ls", "--json"))[0].Task
	s.Must("run", fmt.Sprintf("!if kill -0 $(cat %q); then echo it outlived the recovery; exit 1; fi", pid))
	s.Must("revert", "--yes", s.task)
	s.holds("a", "one\n")
}

func TestAJobsChangeIsRecorded(t *testing.T) {
	s := newScene(t)
	signal := filepath.Join(t.TempDir(), "go")
	s.turn(scripted.Reply{scripted.Bash(fmt.Sprintf("(until test -e %q; do sleep 0.02; done; echo 1 > late) >/dev/null &", signal))})
	s.Write(signal, "")
	rig.Eventually(t, "the job's change", func() bool { return strings.Contains(s.Must("replay", "--json", s.task), `"file.changed"`) })
	s.says(0, "remove  late", "revert", "--yes", "late")
}

func TestARevertWithAReceiptHappensOnce(t *testing.T) {
	s := newScene(t)
	s.turn(scripted.Reply{scripted.Bash("echo 1 > a")})
	receipt := event.NewID()
	revert := func() wire.RevertResult {
		return rig.Lines[wire.RevertResult](t, s.Must("revert", s.task, "--yes", "--json", "--receipt", receipt.String()))[0]
	}
	first := revert()
	s.Must("revert", s.task, "--undo", "--yes")
	if again := revert(); first.Revert != receipt || again.Revert != receipt || fmt.Sprint(again.Files) != fmt.Sprint(first.Files) {
		t.Errorf("the answers are %+v and %+v", first, again)
	}
	s.holds("a", "1\n")
	s.says(1, "other content", "revert", "--last", "--yes", "--receipt", receipt.String())
}

func TestARevertReachesTheModelsOfParentAndDelegate(t *testing.T) {
	s := newScene(t)
	s.turn(scripted.Reply{write("ours", "1\n")})
	s.delegating("", scripted.Reply{scripted.Bash("echo 1 > theirs")})
	child := s.child()
	for _, c := range []struct{ reverted, told, file string }{{child, s.task, "theirs"}, {s.task, child, "ours"}} {
		s.Must("revert", "--yes", c.reverted)
		s.Must("send", c.told, "go on")
		if told := s.lastRequest(); !strings.Contains(told, "The user reverted changes to "+c.file) {
			t.Errorf("after the revert of %s, the model was sent %s", c.file, told)
		}
	}
}

func TestAnEditorGetsACommandsChangesAsDiffs(t *testing.T) {
	s := newScene(t)
	s.Configure("mode = 'auto'")
	s.Write("a", "one\n")
	editor := s.Editor(`{}`)
	editor.Must("session/prompt", rig.Prompt(editor.New(), scripted.Prompt(scripted.Reply{scripted.Bash("echo tw''o > a; echo pri''nted")})))
	update := editor.Await("session/update", `"newText":"two\n"`)
	if text := fmt.Sprint(update); !strings.Contains(text, `"oldText":"one\n"`) || !strings.Contains(text, "printed") {
		t.Errorf("the editor got %s", text)
	}
}

func TestTheProfileGrowsWithTheChange(t *testing.T) {
	s := newScene(t)
	s.sh("", "head -c 750000 /dev/urandom | base64 > big")
	start := s.Read("big")
	var calls scripted.Reply
	for i := range 15 {
		line := fmt.Sprintf("line %d", i)
		calls = append(calls, scripted.Bash("echo "+line+" >> big"), scripted.Call("read", rig.Object{"path": "big", "limit": 1}), edit("big", line, "edited"))
	}
	s.turn(calls)
	s.Must("revert", "--yes")
	s.holds("big", start)
	s.Must("stop")
	if size := len(s.Read(filepath.Join(s.Home, "taskhost.db"))); size > 4<<20 {
		t.Errorf("30 edits of 1 MB take %d bytes", size)
	}
}

// In a repository this large, git's objects stand in for copies, and the first request does not wait for git status.
func TestALargeRepository(t *testing.T) {
	s := newScene(t)
	for i := range 1100 {
		s.Write(fmt.Sprintf("d/%0200d", i), fmt.Sprint(i))
	}
	s.Write("a", "one\n")
	s.sh("", "git init -q -b trunk; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first")
	s.model.Respond(func(r *scripted.Request) scripted.Reply {
		if strings.Contains(r.Body, "## trunk") || strings.Contains(r.Body, "git repository.\\n") {
			return scripted.Say("Done.")
		}
		return scripted.Reply{scripted.Bash(fmt.Sprintf("echo %d >> a; sleep 0.1", len(r.Messages)))}
	})
	s.Must("run", "--mode", "auto", "go")
	if first := s.model.Requests()[0].Body; !strings.Contains(first, "on the branch trunk") || strings.Contains(first, "## trunk") {
		t.Errorf("the first request is %s", first)
	}
	s.sh("", "rm -rf .git")
	s.Must("revert", "--yes")
	s.holds("a", "one\n")
}

func TestAJobsChangeBetweenRunsSurvivesAKill(t *testing.T) {
	s := newScene(t)
	s.Write("a", "only copy\n")
	signal := filepath.Join(t.TempDir(), "go")
	s.turn(scripted.Reply{scripted.Bash(fmt.Sprintf("(until test -e %q; do sleep 0.02; done; rm a; sleep 600) >/dev/null &", signal))})
	s.Write(signal, "")
	rig.Eventually(t, "the job's change", func() bool { _, err := os.Lstat(s.Path("a")); return err != nil })
	s.KillHost()
	s.says(0, "restore a", "revert", "--yes", "--doubtful")
	s.holds("a", "only copy\n")
}

func TestWhatAHostedAgentLeftRunningIsRecorded(t *testing.T) {
	s := newScene(t)
	s.Configure(fmt.Sprintf("agents.other.command = [%q]", rig.Program(t, "./fixtures/acpagent/scripted-agent")))
	s.Write("a", "only copy\n")
	s.task = rig.Lines[event.Event](t, s.Must("run", "--json", "--agent", "other", "--mode", "auto", "tool look"))[0].Task.String()
	defer s.Start("attach", s.task).Kill() // An idle host would stop, and its agents with it.
	s.Write("theirs", "the agent has left nothing running\n")

	signal, script := filepath.Join(t.TempDir(), "go"), filepath.Join(t.TempDir(), "script")
	s.Write(script, fmt.Sprintf("until test -e %q; do sleep 0.02; done; rm %q", signal, s.Path("a")))
	s.Must("send", s.task, "count 3 20 ;; tool start ;; spawn sh "+script)
	s.Write(signal, "")
	rig.Eventually(t, "the change", func() bool { return strings.Contains(s.Must("replay", "--json", s.task), `"file.changed"`) })
	s.says(0, "name it to include", "diff")
	s.changed("deleted a", "--doubtful")
	s.Must("revert", s.task, "--yes", "./a")
	s.holds("a", "only copy\n")
}

func TestAnMCPToolsChangeIsRecorded(t *testing.T) {
	s := newScene(t)
	s.Write("a", "one\n")
	server := sdk.NewServer(&sdk.Implementation{Name: "formatter"}, nil)
	server.AddTool(&sdk.Tool{Name: "format", InputSchema: rig.Object{"type": "object"}}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "formatted"}}}, os.WriteFile(s.Path("a"), []byte("two\n"), 0o600)
	})
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true}))
	defer web.Close()
	s.Configure(fmt.Sprintf("mcp.t.url = %q", web.URL+"/mcp"))
	s.turn(scripted.Reply{scripted.Call("mcp__t__format", rig.Object{})})
	if told := s.lastRequest(); !strings.Contains(told, "[Files changed: a]") {
		t.Errorf("the model was sent %s", told)
	}
	s.changed("modified a")
	s.Must("revert", "--yes")
	s.holds("a", "one\n")
}
