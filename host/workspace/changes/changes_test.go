package changes_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/acpagent"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/wire"
)

// scene is one task on the real binary, whose model makes the calls that it is told to.
type scene struct {
	*rig.Profile
	t     *testing.T
	model *scripted.Server
	task  string
}

func newScene(t *testing.T) *scene {
	if _, err := exec.LookPath("git"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs git and bash")
	}
	t.Parallel()
	model := scripted.Start(t)
	return &scene{Profile: rig.New(t, model.Env()...), t: t, model: model}
}

// turn runs a message in which every call must complete.
func (s *scene) turn(calls scripted.Reply, flags ...string) {
	s.t.Helper()
	args := []string{"send", s.task}
	if s.task == "" {
		args = []string{"run", "--mode", "auto"}
	}
	for _, e := range rig.Lines[event.Event](s.t, s.Must(append(append(args, flags...), "--json", scripted.Prompt(calls))...)) {
		s.task = e.Task.String()
		if ended, ok := e.Data.(*event.ToolEnded); ok && ended.Status != event.ToolCompleted {
			s.t.Fatalf("a call ended %s: %s", ended.Status, ended.Output)
		}
	}
}

func write(path, content string) scripted.Step {
	return scripted.Call("write", map[string]string{"path": path, "content": content})
}

func edit(path, from, to string) scripted.Step {
	return scripted.Call("edit", map[string]string{"path": path, "old_text": from, "new_text": to})
}

// holds checks files against their texts, "" meaning that there is no file.
func (s *scene) holds(pairs ...string) {
	s.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if text, err := os.ReadFile(s.Path(pairs[i])); string(text) != pairs[i+1] || (err == nil) != (pairs[i+1] != "") {
			s.t.Fatalf("%s holds %q (%v), want %q", pairs[i], text, err, pairs[i+1])
		}
	}
}

// says runs a command on the task, which must exit with code and mention text on standard error.
func (s *scene) says(code int, text, command string, args ...string) {
	s.t.Helper()
	if r := s.Run(append([]string{command, s.task}, args...)...); r.Code != code || !strings.Contains(r.Stderr, text) {
		s.t.Fatalf("%s %q exited with %d:\n%swant %d and %q", command, args, r.Code, r.Stderr, code, text)
	}
}

func (s *scene) diff(args ...string) []wire.FileDiff {
	s.t.Helper()
	return rig.Lines[wire.FileDiff](s.t, s.Must(append([]string{"diff", s.task, "--json"}, args...)...))
}

func (s *scene) changed(want string, args ...string) {
	s.t.Helper()
	var got []string
	for _, f := range s.diff(args...) {
		got = append(got, f.Status+" "+f.Name)
	}
	if strings.Join(got, ", ") != want {
		s.t.Fatalf("diff %q lists %q, want %s", args, got, want)
	}
}

func (s *scene) sh(input, script string) {
	s.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stdin = s.Dir, s.Env, strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s\n%s", script, err, out, input)
	}
}

func TestDiffRevertAndUndo(t *testing.T) {
	s := newScene(t)
	const odd = "\uFEFFcaf\xe9\r\none\r\nlast"
	s.Write("né e.txt", odd)
	s.turn(scripted.Reply{edit("né e.txt", "one", "two"), write("src/new", "1\n"), scripted.Bash("touch side"), write("tab\t", "x")})
	s.turn(scripted.Reply{edit("src/new", "1", "2")})
	s.changed("modified né e.txt, added side, added src/new, added tab\t")
	s.changed("modified src/new", "--last")
	s.changed("added src/new", "src")
	patch := s.Must("diff", s.task)

	s.says(2, "--yes", "revert")
	s.says(0, "restore src/new", "revert", "--last", "--yes")
	s.holds("src/new", "1\n")
	s.says(0, "remove  side", "revert", "--yes")
	s.holds("né e.txt", odd, "src/new", "")
	s.changed("")
	s.says(0, "nothing to revert", "revert", "--yes")

	s.Must("stop")
	s.says(0, "Reverted 4 files", "revert", "--undo", "--yes")
	edited := strings.Replace(odd, "one", "two", 1)
	s.holds("né e.txt", edited, "src/new", "1\n")
	s.says(0, "Reverted 4 files", "revert", "--undo", "--yes")
	s.sh(patch, "git apply")
	s.holds("né e.txt", edited, "src/new", "2\n", "tab\t", "x")
	s.says(1, "no run", "diff", "--run", "nonsense")
}

func TestDiffOfManyScatteredLinesIsTight(t *testing.T) {
	s := newScene(t)
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "func f%d() {\n\told()\n}\n\n", i)
	}
	s.Write("a", text.String())
	s.turn(scripted.Reply{scripted.Call("edit", map[string]any{"path": "a", "old_text": "old", "new_text": "new", "replace_all": true})})
	if f := s.diff()[0]; f.Added != 1000 || f.Removed != 1000 {
		t.Errorf("+%d -%d", f.Added, f.Removed)
	}
}

func TestRevertLosesNobodyElsesWork(t *testing.T) {
	s := newScene(t)
	s.Write("a", "one\n")
	s.turn(scripted.Reply{edit("a", "one", "two"), write("b", "ours\n")})
	s.Write("a", "two\ntheirs\n")
	s.says(1, "a has changed since", "revert", "--yes")
	s.holds("a", "two\ntheirs\n", "b", "ours\n")

	// The file is now as the task left it, but undoing the whole task would take their line too.
	s.turn(scripted.Reply{edit("a", "two", "three")})
	s.says(1, "in between", "revert", "--yes")
	for _, f := range s.diff() {
		if strings.Contains(f.Patch, "+theirs") {
			t.Errorf("their line is shown as the task's:\n%s", f.Patch)
		}
	}
	s.says(0, "remove  b", "revert", "b", "--yes")
	s.says(0, "restore a", "revert", "--force", "--yes")
	s.holds("a", "one\n", "b", "")
	s.says(0, "restore a", "revert", "--undo", "--yes")
	s.holds("a", "three\ntheirs\n")
}

func TestRevertPutsKeysBackWithoutLoggingThem(t *testing.T) {
	s := newScene(t)
	const key = "sk-ant-0123456789abcdef"
	without := s.Env
	s.Env = append(s.Env, "ANTHROPIC_API_KEY="+key)
	s.Write(".env", key+"\nport 1\n")
	s.turn(scripted.Reply{edit(".env", "port 1", "port 2")}, "--model", "openai/"+scripted.Model)
	if patch := s.Must("diff", s.task); !strings.Contains(patch, "[masked key ") {
		t.Errorf("the key is not masked:\n%s", patch)
	}
	s.Env = without
	s.says(0, "restore .env", "revert", "--yes")
	s.holds(".env", key+"\nport 1\n")

	s.Write(".env", "TOKEN="+key+"\n")
	s.turn(scripted.Reply{scripted.Bash("cat .env > copy; rm .env")})
	s.changed("deleted .env, added copy", "--last")
	archive := s.Must("export", "--json", s.task)
	places := []string{archive, s.Must("diff", s.task), s.Read(filepath.Join(s.Home, "taskhost.db")), s.Read(filepath.Join(s.Home, "taskhost.db-wal"))}
	for _, line := range rig.Lines[struct{ Payload event.Payload }](t, archive) {
		places = append(places, string(line.Payload.Data))
	}
	for _, request := range s.model.Requests() {
		places = append(places, request.Body)
	}
	seen := strings.Join(places, "")
	if strings.Contains(seen, key[6:]) {
		t.Error("the key is in the log, an export, the diff or a request")
	}
	s.says(0, "restore .env", "revert", "--last", "--yes")
	s.holds(".env", "TOKEN="+key+"\n", "copy", "")
}

func TestChangesFollowAMovedFolder(t *testing.T) {
	s := newScene(t)
	s.turn(scripted.Reply{write("a", "x")})
	if err := os.Rename(s.Dir, s.Dir+"2"); err != nil {
		t.Fatal(err)
	}
	gone := s.Dir
	s.Dir += "2"
	s.says(1, gone+" has gone", "revert", "--yes")
	s.Must("set", s.task, "--cwd", s.Dir)
	s.says(0, "remove  a", "revert", "--yes")
	s.holds("a", "")
}

func TestImportedTaskRevertsNothingThatNeededPermission(t *testing.T) {
	s := newScene(t)
	s.Write(".git/config", "old")
	s.turn(scripted.Reply{edit(".git/config", "old", "new")})
	s.Write("archive", s.Must("export", "--json", s.task))
	other := &scene{rig.New(t), t, s.model, s.task}
	other.Must("import", s.Path("archive"))
	other.says(1, "imported", "revert", "--force", "--yes")
	s.holds(".git/config", "new")
}

func TestWorktree(t *testing.T) {
	s := newScene(t)
	if r := s.Run("run", "--worktree", "!true"); r.Code != 1 || !strings.Contains(r.Stderr, "needs a git repository") {
		t.Errorf("outside a repository: %+v", r)
	}
	s.Write("a", "one\n")
	s.sh("", "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm first")
	s.turn(scripted.Reply{edit("a", "one", "two"), scripted.Bash("echo x >made")}, "--worktree")
	s.holds("a", "one\n", "made", "")
	s.changed("modified a, added made")
	s.changed("modified a, added made", "--last")
	edited := s.diff()[0].Path
	s.says(0, filepath.Dir(edited), "rm", "--yes")
	s.holds(edited, "two\n")

	s.task = ""
	s.turn(scripted.Reply{edit("a", "one", "three")}, "--worktree")
	edited = s.diff()[0].Path
	s.says(0, "restore a", "revert", "--yes")
	fork := rig.Lines[struct{ Task string }](t, s.Must("fork", "--json", s.task))[0].Task
	s.says(0, filepath.Dir(edited), "rm", "--yes")
	s.holds(edited, "one\n")
	s.Must("rm", "--yes", fork)
	s.holds(edited, "")
}

// delegating plays a turn of the parent's that has a delegate make these calls, in a new child if there is none.
func (s *scene) delegating(child string, calls scripted.Reply, after ...scripted.Step) {
	args := rig.Object{"action": "send", "task": child, "prompt": "do it"}
	if child == "" {
		args["action"] = "start"
	}
	s.model.Add(append(scripted.Reply{scripted.Call("delegate", args)}, after...), calls)
	s.Must("send", s.task, "hand it over")
}

func (s *scene) child() string {
	for _, e := range rig.Lines[event.Event](s.t, s.Must("replay", "--json", s.task)) {
		if d, ok := e.Data.(*event.DelegateStarted); ok {
			return d.Task.String()
		}
	}
	s.t.Fatal("the task has no delegate")
	return ""
}

func TestChangesIncludeThoseOfDelegates(t *testing.T) {
	s := newScene(t)
	s.Write("a", "one\n")
	s.turn(scripted.Reply{edit("a", "one", "two")})
	s.delegating("", scripted.Reply{edit("a", "two", "three"), write("b", "1\n"), scripted.Bash("touch side")}, edit("a", "three", "four"))
	child := s.child()
	fork := &scene{s.Profile, t, s.model, rig.Lines[struct{ Task string }](t, s.Must("fork", "--json", s.task))[0].Task}
	s.delegating(child, scripted.Reply{write("c", "1\n")})
	s.changed("modified a, added b, added c, added side")
	s.changed("added c", "--last")
	fork.changed("modified a, added b, added side")

	s.model.Add(scripted.Reply{scripted.Gate("busy")})
	s.Must("send", "--detach", child, "and you?")
	s.model.AwaitGate(t, "busy")
	s.says(1, child+" is running", "revert", "--yes")
	s.model.Open("busy")
	s.Must("send", child, scripted.Prompt(scripted.Say("Done.")))

	s.says(0, "remove  c", "revert", "--last", "--yes")
	s.says(0, "remove  side", "revert", "--yes")
	s.holds("a", "one\n", "b", "", "c", "")
	s.changed("")

	s.Must("rm", "--yes", child)
	s.says(0, "Delegate to builtin", "diff")
	s.says(0, "Reverted 3 files", "revert", "--undo", "--yes")
	s.holds("a", "four\n", "b", "1\n")
}

func TestADelegateInAWorktreeHasItsProjectsGrants(t *testing.T) {
	s := newScene(t)
	s.sh("", "git init -q; git -c user.name=a -c user.email=a@example.com commit -qm first --allow-empty")
	s.Must("permissions", "allow", "touch made")
	s.model.Add(scripted.Reply{scripted.Call("delegate", rig.Object{"action": "start", "prompt": "make it"})}, scripted.Reply{scripted.Bash("touch made")})
	s.task = rig.Lines[event.Event](t, s.Must("run", "--json", "--worktree", "hand it over"))[0].Task.String()
	s.changed("added made")
}

func TestAnExternalAgentIsToldOfARevertOnce(t *testing.T) {
	t.Parallel()
	for _, steps := range []string{"two three", "two stop three", "/review two three", "/review stop two three", "stop /review /review two"} {
		t.Run(steps, func(t *testing.T) {
			s, state := newScene(t), t.TempDir()
			s.Configure(fmt.Sprintf("agents.other.command = [%q, '-state', %q]", rig.Program(t, "./fixtures/acpagent/scripted-agent"), state))
			s.task = rig.Lines[event.Event](t, s.Must("run", "--json", "--agent", "other", "--mode", "auto", "write a one"))[0].Task.String()
			s.Must("revert", "--yes", s.task)
			for step := range strings.FieldsSeq(steps) {
				if step == "stop" {
					s.Must("stop")
				} else {
					s.Must("send", s.task, step)
				}
			}
			for _, f := range acpagent.Received(state, "session/prompt") {
				if prompt := string(f.Params); strings.Contains(prompt, "The user reverted changes to") != strings.Contains(prompt, `"two"`) {
					t.Errorf("the agent was sent %s", prompt)
				}
			}
		})
	}
}
