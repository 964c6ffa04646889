//go:build unix

package cli_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/projections"
)

func withModel(t *testing.T, replies ...scripted.Reply) (*rig.Profile, *scripted.Server) {
	t.Helper()
	t.Parallel()
	model := scripted.Start(t, replies...)
	return rig.New(t, model.Env()...), model
}

func onlyTask(t *testing.T, p *rig.Profile) projections.Summary {
	t.Helper()
	tasks := rig.Lines[projections.Summary](t, p.Must("ls", "--json"))
	if len(tasks) != 1 {
		t.Fatalf("the tasks are %+v, want one", tasks)
	}
	return tasks[0]
}

func wantOutcome(t *testing.T, p *rig.Profile, want event.Outcome) {
	t.Helper()
	p.Must("attach", "--until-idle", onlyTask(t, p).Task.String())
	if got := onlyTask(t, p).Outcome; got != want {
		t.Errorf("the run ended %s, want %s", got, want)
	}
}

func halfway() scripted.Reply {
	return scripted.Reply{scripted.Text("half a sen"), scripted.Gate("rest"), scripted.Text("tence")}
}

func writeNote() scripted.Reply {
	return scripted.Reply{scripted.Call("write", map[string]string{"path": "note.txt", "content": "a new line\n"})}
}

func TestCtrlCCancelsARunStartedHere(t *testing.T) {
	p, _ := withModel(t, halfway())
	term := onTerminal(t, p, "run", "go")
	term.see("half a sen", "Working", "ctrl+c cancels")
	term.press(ctrlC)
	term.exits(130)
	term.see("half a sen\n", "cancelled")
	term.seeNo("Working")
	wantOutcome(t, p, event.Cancelled)
}

func TestInterruptWithNoTerminalCancels(t *testing.T) {
	p, _ := withModel(t, halfway())
	run := p.Start("run", "go")
	run.Stdout.Await("half a sen")
	check(t, run.Cmd.Process.Signal(os.Interrupt))
	if code := run.Wait().Code; code != 130 {
		t.Errorf("exit code %d", code)
	}
	wantOutcome(t, p, event.Cancelled)
}

func TestCtrlCOnlyDetachesFromAnothersRun(t *testing.T) {
	p, model := withModel(t, halfway())
	term := onTerminal(t, p, "attach", strings.TrimSpace(p.Must("run", "--detach", "go")))
	term.see("› go", "half a sen")
	term.press(ctrlC)
	term.exits(0)
	term.see("Detached")
	model.Open("rest")
	wantOutcome(t, p, event.Completed)
}

func TestHangUpOnlyDetaches(t *testing.T) {
	p, model := withModel(t, halfway())
	term := onTerminal(t, p, "run", "go")
	term.see("half a sen")
	term.hangUp()
	term.Wait()
	model.Open("rest")
	wantOutcome(t, p, event.Completed)
}

func TestEscapeSequencesNeverReachTheTerminal(t *testing.T) {
	const hostile = "\x1b]0;owned\a\x1b[31;5mred\u009b2J\u202eeve"
	p, _ := withModel(t,
		scripted.Reply{scripted.Thought(hostile), scripted.Text("\x1b"), scripted.Text(hostile[1:]), scripted.Bash("cat evil # " + hostile)},
		scripted.Reply{scripted.Fail(400, hostile)})
	p.Write("evil", hostile)
	inspect := func(term *terminal, code int) {
		t.Helper()
		term.exits(code)
		term.see("owned")
		for _, raw := range []string{"\x1b]0;", "\x1b[31;5m", "\u009b", "\u202e"} {
			if strings.Contains(term.bytes(), raw) {
				t.Errorf("%q wrote %q", term.Cmd.Args, raw)
			}
		}
	}
	inspect(onTerminal(t, p, "run", "--mode", "auto", hostile), 1)
	task := onlyTask(t, p).Task.String()
	for _, args := range [][]string{{"ls"}, {"set", task}, {"replay", task, "--full"}, {"replay", task, "--events"}, {"attach", task, "--until-idle"}} {
		inspect(onTerminal(t, p, args...), 0)
	}
	if got := p.Must("run", "!cat evil"); got != hostile+"\n" {
		t.Errorf("with no terminal the output is %q", got)
	}
}

func TestNoColor(t *testing.T) {
	p, _ := withModel(t)
	colour := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	for _, setting := range []string{"", "1"} {
		p.Env = append(p.Env, "NO_COLOR="+setting)
		term := onTerminal(t, p, "run", "some `code`")
		term.see("completed")
		if colour.MatchString(term.bytes()) != (setting == "") {
			t.Errorf("with NO_COLOR=%s: %q", setting, term.bytes())
		}
	}
}

func TestPermissionIsAnsweredInline(t *testing.T) {
	p, _ := withModel(t, writeNote())
	cmd := p.Command("run", "-")
	cmd.Stdin = strings.NewReader("write a note") // the keys come from the terminal all the same
	term := startOnTerminal(t, cmd)
	term.see("+a new line", "1. Allow once")
	term.press("y" + enter)
	term.exits(0)
	term.seeNo("Allow once")
	if got := p.Read("note.txt"); got != "a new line\n" {
		t.Errorf("the note is %q", got)
	}
}

func TestPromptVanishesWhenAnsweredElsewhere(t *testing.T) {
	p, _ := withModel(t, writeNote())
	term := onTerminal(t, p, "run", "write a note")
	term.see("+a new line", "Allow once")
	p.Must("answer", onlyTask(t, p).Task.String(), "deny")
	term.exits(0)
	term.see("denied by terminal", "completed")
	term.seeNo("Allow once")
	term.seeNo("+a new line")
}

func TestKeysTypedAheadDoNotAnswer(t *testing.T) {
	p, model := withModel(t, append(scripted.Reply{scripted.Gate("ask")}, writeNote()...))
	cmd := p.Command("run", "write a note")
	cmd.Stdout = &bytes.Buffer{} // in a pipeline the terminal keeps what is typed until a question needs it
	term := startOnTerminal(t, cmd)
	model.AwaitGate(t, "ask")
	term.press("y" + enter)
	term.see("y\n")
	model.Open("ask")
	term.see("Allow once")
	term.press("n" + enter)
	term.exits(0)
	if _, err := os.Stat(p.Path("note.txt")); err == nil {
		t.Error("the note was written")
	}
}

func TestFormIsFilledInline(t *testing.T) {
	p, model := withModel(t, scripted.Reply{scripted.Call("ask", `{"question":"Set it up","fields":[
		{"name":"engine","options":["postgres","sqlite"]},{"name":"replicas","type":"integer"}]}`)})
	task := strings.TrimSpace(p.Must("run", "--detach", "go"))
	rig.Eventually(t, "the form", func() bool { return onlyTask(t, p).State == projections.Waiting })
	term := onTerminal(t, p, "answer", task)
	term.see("Set it up", "(1 of 2)")
	term.press("2" + enter + "many" + enter)
	term.see(`"many" is not a whole number`)
	term.press("3" + enter)
	term.exits(0)
	if got := model.Await(t, 2).Last().Text; got != `{"engine":"sqlite","replicas":3}` {
		t.Errorf("the model was told %s", got)
	}
}

func TestConversation(t *testing.T) {
	p, model := withModel(t, halfway())
	term := onTerminal(t, p, "run")
	term.see(ready)
	term.press("frst\x1b[D\x1b[D\x1b[Di" + enter)
	term.see("› first", "half a sen")

	// What is typed during a run is not disturbed by it, and Enter queues it.
	term.press("second" + enter + "thi")
	term.see("queued: second", "› thi")
	model.Open("rest")
	term.see("half a sentence", "You said: second", "› thi")
	term.press(ctrlC)
	term.see(ready)

	// A paste is one message, however many lines it has, and never a command.
	pasted := "!touch pasted\r" + strings.Repeat("línea 漢字\r", 500)
	term.paste(pasted)
	term.see("501 lines")
	term.press(enter)
	if got, want := model.Await(t, 3).Last().Text, strings.ReplaceAll(pasted, "\r", "\n"); strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("the model got %.80q", got)
	}
	term.press("!echo typed-$((6*7))" + enter)
	term.see("typed-42", ready)
	term.press(up + up + up)
	term.see("› thi\n") // even what was cleared can be had back
	term.press(ctrlC + ctrlD)
	term.exits(0)

	term = onTerminal(t, p, "run", "--continue")
	term.see("typed-42", ready)
	term.press(up)
	term.see("runs in your shell")
}

func TestConversationSteersAndCancels(t *testing.T) {
	p, model := withModel(t, scripted.Reply{scripted.Gate("step"), scripted.Bash("pwd")}, halfway())
	term := onTerminal(t, p, "run", "--mode", "auto")
	term.see(ready)
	term.press("go" + enter)
	model.AwaitGate(t, "step")
	term.press("turn left" + ctrlS)
	term.see("steer: turn left")
	model.Open("step")
	if texts := model.Await(t, 2).Texts("user"); !slices.ContainsFunc(texts, func(s string) bool { return strings.Contains(s, "turn left") }) {
		t.Errorf("the model got %q", texts)
	}
	term.see("half a sen")
	term.press(esc)
	term.see("cancelled", ready)
	term.press("/quit" + enter)
	term.exits(0)
}

func writePicture(t *testing.T, p *rig.Profile) {
	t.Helper()
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	p.Write("screenshot.png", picture.String())
}

func TestDropTakesBackTheAttachmentsToo(t *testing.T) {
	p, model := withModel(t, halfway())
	writePicture(t, p)
	p.Write("notes.txt", "a note")
	task := strings.TrimSpace(p.Must("run", "--detach", "go"))
	p.Must("send", "--detach", "--attach", "screenshot.png", "--attach", "notes.txt", task, "look")
	term := onTerminal(t, p, "attach", task)
	term.see("queued: look")
	term.press("/drop" + enter)
	term.see("› look", "+ screenshot.png", "+ notes.txt")
	term.press(" again" + enter)
	model.Open("rest")
	if got := model.Await(t, 2).Last(); got.Images != 1 || !strings.Contains(got.Text, "look again") || !strings.Contains(got.Text, "a note") {
		t.Errorf("the model got %+v", got)
	}
}

func TestConversationCommands(t *testing.T) {
	p, model := withModel(t)
	writePicture(t, p)
	term := onTerminal(t, p, "run")
	term.see(ready)
	term.press("/att\tscr\t" + enter + "/title Named" + enter + "/mode" + enter)
	term.see("▸ ask")
	term.press("edit" + enter)
	term.see("mode edit", "+ screenshot.png")
	// Leaving waits for a message that is on its way.
	term.press("look" + enter + ctrlD)
	term.exits(0)
	if got := model.Await(t, 1).Last(); got.Images != 1 {
		t.Errorf("the model got %+v", got)
	}
	if got := p.Must("set", onlyTask(t, p).Task.String()); !strings.Contains(got, "Named") || !strings.Contains(got, "mode edit") {
		t.Errorf("the task is\n%s", got)
	}
}

func TestRefusedMessageIsKept(t *testing.T) {
	t.Parallel()
	term := onTerminal(t, rig.New(t), "run") // with no model
	term.see(ready)
	term.press("a thought worth keeping" + enter)
	term.until("the refusal", func(screen string) bool { return strings.Count(screen, "login") > 1 })
	term.see("› a thought worth keeping")
}

func TestDumbTerminal(t *testing.T) {
	p, _ := withModel(t, writeNote())
	p.Env = append(p.Env, "TERM=dumb")
	term := onTerminal(t, p, "run")
	term.see(">")
	term.press("write a note" + enter)
	term.see("Type one of allow, always, deny")
	term.press("allow" + enter)
	term.see("completed")
	term.press("/mode" + enter)
	term.see("3. edit")
	term.press("3" + enter + ctrlD)
	term.exits(0)
	if got := p.Must("set", onlyTask(t, p).Task.String()); !strings.Contains(got, "mode edit") {
		t.Errorf("the task is\n%s", got)
	}
	if p.Read("note.txt") == "" || strings.Contains(term.bytes(), "\x1b") {
		t.Errorf("the terminal got %q", term.bytes())
	}
}

func TestLoginDoesNotEchoAndLogoutAsks(t *testing.T) {
	p, model := withModel(t)
	term := onTerminal(t, p, "login", "--url", model.URL+"/v1")
	term.see("Provider")
	term.press("openai" + enter)
	term.see("API key for openai:")
	term.press(scripted.Key + enter)
	term.exits(0)
	term.see("Stored")
	if strings.Contains(term.bytes(), scripted.Key) {
		t.Error("the key was shown")
	}
	term = onTerminal(t, p, "logout")
	term.see("[y/N]")
	term.press(enter)
	term.exits(130)
	if accounts := p.Must("account"); !strings.Contains(accounts, "openai") {
		t.Errorf("the accounts are\n%s", accounts)
	}
}

func TestCtrlCRightAfterEnterCancels(t *testing.T) {
	p, _ := withModel(t, halfway())
	term := onTerminal(t, p, "run")
	term.see(ready)
	term.press("oops" + enter + ctrlC)
	term.see("cancelled", ready)
}

func TestJoiningInMidSentence(t *testing.T) {
	p, model := withModel(t, halfway())
	run := p.Start("run", "go")
	run.Stdout.Await("half a sen")
	task := onlyTask(t, p).Task.String()
	events := p.Events(task)
	whole := p.Start("attach", task, "--until-idle")
	rest := p.Start("attach", task, "--until-idle", "--from", events[len(events)-1].Cursor().String())
	whole.Stdout.Await("half a sen")
	model.Open("rest")
	for process, want := range map[*rig.Process]string{run: "half a sentence\n", whole: "half a sentence\n", rest: "tence\n"} {
		if got := process.Wait(); got.Stdout != want || got.Code != 0 {
			t.Errorf("%q gives %+v, want %q", process.Cmd.Args, got, want)
		}
	}
}
