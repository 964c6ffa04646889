//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/projections"
)

// converse starts plain "taskhost", or the given command, and waits for the editor.
func converse(t *testing.T, p *rig.Profile, args ...string) *terminal {
	t.Helper()
	term := onTerminal(t, p, args...)
	term.see(ready)
	return term
}

func write(name, content string) scripted.Step {
	return scripted.Call("write", map[string]string{"path": name, "content": content})
}

func exists(p *rig.Profile, name string) bool {
	_, err := os.Stat(p.Path(name))
	return err == nil
}

func TestASentenceAtAQuestionRefusesWithAReason(t *testing.T) {
	p, model := withModel(t, writeNote())
	term := onTerminal(t, p, "run", "-i", "write a note")
	term.see("Allow once", "enter chooses")
	term.seeNo("enter queues")
	term.press("you should not")
	term.see("› you should not")
	if got := onlyTask(t, p).State; got != projections.Waiting {
		t.Fatalf("after typing, the task is %s", got)
	}
	term.press(enter)
	term.see("completed", ready)
	if got := model.Await(t, 2).Last().Text; !strings.Contains(got, "you should not") || exists(p, "note.txt") {
		t.Errorf("the model was told %q", got)
	}
}

func TestAQuestionLeavesADraftAlone(t *testing.T) {
	p, model := withModel(t, append(scripted.Reply{scripted.Gate("ask")}, writeNote()...))
	term := converse(t, p)
	term.press("write a note" + enter + "and then")
	term.see("› and then")
	model.Open("ask")
	term.see("Allow once", "tab answers this")
	term.press(" rest" + enter + "next")
	term.see("queued: and then rest", "› next")
	term.press("\t" + enter)
	term.see("You said: and then rest", "› next")
	if !exists(p, "note.txt") {
		t.Error("the note was not written")
	}
}

func TestOneEnterIsEnoughAfterTheHostIsKilled(t *testing.T) {
	p, _ := withModel(t)
	term := converse(t, p)
	for _, message := range []string{"first", "second", "third"} {
		p.KillHost()
		term.press(message + enter)
		term.see("You said: "+message, ready)
	}
	p.KillHost()
	term.see("The host has gone")
}

func TestReviewAndUndoOneFile(t *testing.T) {
	p, _ := withModel(t, scripted.Reply{write("keep.txt", "kept\n"), write("drop.txt", "one\ntwo\n")})
	term := converse(t, p, "run", "--mode", "edit")
	term.press("go" + enter)
	term.see("completed")
	term.press("/diff" + enter)
	term.see("drop.txt  added · +2 -0", "2 +two")
	term.press("/undo" + enter)
	term.see("The last run's changes")
	term.press("drop" + enter)
	term.see("Changed 1 file")
	if exists(p, "drop.txt") || !exists(p, "keep.txt") {
		t.Fatal("the wrong file was undone")
	}
	term.press("/redo" + enter)
	term.see("restore drop.txt", "Change 1 file?")
	term.press(enter)
	rig.Eventually(t, "the file to be back", func() bool { return exists(p, "drop.txt") })
}

func TestTasksAreSwitchedInPlace(t *testing.T) {
	p, _ := withModel(t, scripted.Say("about apples"), writeNote())
	p.Must("run", "an older task")
	term := converse(t, p)
	p.Must("run", "--detach", "--title", "Notes", "write a note")
	term.see("Another task needs you · ctrl+t · Notes")
	if listed := p.Must("ls"); !strings.Contains(listed, "Notes · ") || !strings.Contains(listed, "note.txt") {
		t.Errorf("ls does not say what is asked:\n%s", listed)
	}
	term.press(ctrlT)
	term.see("▸ waiting", "an older task")
	term.press(enter)
	term.see("Allow once")
	term.seeNo("enter queues")
	term.press(enter)
	term.see("completed")
	term.press("/search apples" + enter)
	term.see("Found: apples")
	term.press(enter)
	term.see("› an older task")
	term.press("/fork" + enter)
	term.see("Forked")
	term.press("in the fork" + enter)
	term.see("You said: in the fork")

	picking := onTerminal(t, p, "attach")
	picking.see("Tasks", "Notes")
	picking.press("notes" + enter)
	picking.see("› write a note", ready)
	if got := rig.Lines[projections.Summary](t, p.Must("ls", "--json")); len(got) != 3 || got[0].Origin.IsZero() {
		t.Errorf("the tasks are %+v", got)
	}
}

func TestPermissionsAreRevoked(t *testing.T) {
	p, _ := withModel(t)
	p.Must("permissions", "allow", "make test")
	term := converse(t, p)
	term.press("/perm" + enter)
	term.see("make test", "enter revokes it")
	term.press(enter)
	term.see("no standing permissions")
}

func TestLongWorkShowsItsProgress(t *testing.T) {
	plan := `{"entries":[{"text":"Count","status":"completed"},{"text":"Report back","status":"in_progress"}]}`
	p, model := withModel(t, scripted.Reply{scripted.Bash("seq 101 130"), scripted.Call("plan", plan)}, halfway())
	term := onTerminal(t, p, "run", "--mode", "auto", "-i", "count")
	term.see("Step 2 of 2: Report back", "context", "ctrl+o shows all", "130")
	term.seeNo("101\n")
	term.wrote("\x1b]2;Working · count")
	term.press(ctrlO + ctrlO)
	term.see("101\n102\n")
	model.Open("rest")
	term.wrote("\a")
	term.wrote("\x1b]2;Done · count")
	term.press(ctrlD)
	term.exits(0)
	term.wrote("\x1b[23;2t")
}

// The emulator gives every character one cell, so widths are checked on the bytes that position the cursor.
func TestWideTextAtAnyWidthAndAfterAResize(t *testing.T) {
	table := "| Name | Note |\n|---|---|\n| 漢字 | " + strings.Repeat("word ", 25) + "end |\n"
	for _, columns := range []int{80, 200} {
		t.Run(fmt.Sprint(columns), func(t *testing.T) {
			p, model := withModel(t, scripted.Say(table))
			p.Env = append(p.Env, "XTERM_VERSION=XTerm") // like xterm, the emulator does not fold rows on a resize
			term := startAtWidth(t, p.Command(), columns)
			term.see(ready)
			term.press("漢字é")
			term.wrote("› \x1b[39m漢字é")
			term.wrote("\x1b[8G")
			term.press(enter)
			term.see("Name │ Note", "─┼─", "completed")
			rows := slices.DeleteFunc(strings.Split(term.text(), "\n"), func(line string) bool { return !strings.Contains(line, "│ word") })
			if want := map[int]int{80: 2, 200: 1}[columns]; len(rows) != want {
				t.Errorf("the cell takes %d rows, want %d:\n%s", len(rows), want, term.text())
			}

			draft := strings.Repeat("宽 wide ", 8) + "END"
			term.press(draft)
			term.see("› " + draft)
			term.resize(120)
			term.press("!")
			term.see("› " + draft + "!")
			term.resize(70)
			term.until("the draft to wrap, once", func(screen string) bool {
				return strings.Contains(screen, "\n  END!") && strings.Count(screen, "END") == 1 && strings.Contains(screen, "completed")
			})
			term.press(enter)
			if got := model.Await(t, 2).Last().Text; got != draft+"!" {
				t.Errorf("the model got %q", got)
			}
		})
	}
}

// program puts a shell script on the profile's PATH.
func program(t *testing.T, p *rig.Profile, name, script string) {
	t.Helper()
	folder := t.TempDir()
	check(t, os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"+script), 0o700))
	p.Env = append(p.Env, "PATH="+folder+":/usr/bin:/bin")
}

func TestUnknownCommandIsNotSent(t *testing.T) {
	p, model := withModel(t)
	p.Write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies up\n---\nPut things away.\n")
	term := converse(t, p)
	term.press("/nope now" + enter)
	term.see("there is no command /nope", "› /nope now")
	term.press(ctrlC + "/tid")
	term.see("Tidies up")
	term.press(enter)
	term.see("completed")
	term.press("/tmp is full" + enter)
	term.see("You said: /tmp is full")
	if got := len(model.Requests()); got != 2 {
		t.Errorf("the model had %d requests", got)
	}
}

func TestFilesAndImagesAreAttached(t *testing.T) {
	p, model := withModel(t)
	p.Write("src/deep/my parser.go", "package parser\n")
	writePicture(t, p)
	program(t, p, map[bool]string{true: "osascript", false: "xclip"}[runtime.GOOS == "darwin"], "cat "+p.Path("screenshot.png"))
	term := converse(t, p)
	term.press("read @dpars")
	term.see("▸ src/deep/my parser.go")
	term.press("\t")
	term.see(`› read @"src/deep/my parser.go"`)
	term.paste("'" + p.Path("screenshot.png") + "' ")
	term.press(ctrlV)
	term.see("+ screenshot.png", "+ clipboard.png")
	term.press(enter)
	if got := model.Await(t, 1).Last(); got.Images != 2 || !strings.Contains(got.Text, "package parser") {
		t.Errorf("the model got %+v", got)
	}
}

func TestEditorAndHistory(t *testing.T) {
	p, model := withModel(t)
	p.Must("run", "from another task")
	program(t, p, "myeditor", `printf '%s\n\tand more\n' "$(cat "$2")" > "$2"`)
	p.Env = append(p.Env, "EDITOR=myeditor --wait")
	term := converse(t, p)
	term.until("the project's history", func(screen string) bool {
		term.press(up)
		return strings.Contains(screen, "› from another task")
	})
	term.press(ctrlG)
	term.see("⇥and more")
	term.press(enter)
	if got := model.Await(t, 2).Last().Text; got != "from another task\n\tand more" {
		t.Errorf("the model got %q", got)
	}
}

func TestLandFromTheConversation(t *testing.T) {
	p, _ := withModel(t, writeNote())
	p.Must("run", "!git init -q && git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m first")
	term := onTerminal(t, p, "run", "--worktree", "--mode", "edit", "-i", "write a note")
	term.see("completed", ready)
	term.press("/land" + enter)
	term.see("note.txt  added", "▸ Yes, as uncommitted changes")
	term.press(enter)
	rig.Eventually(t, "the note to land", func() bool { return exists(p, "note.txt") })
	term.press("/land undo" + enter)
	rig.Eventually(t, "the note to leave the checkout", func() bool { return !exists(p, "note.txt") })
}

func TestShiftTabAtAQuestionChangesTheMode(t *testing.T) {
	p, _ := withModel(t, writeNote())
	term := onTerminal(t, p, "run", "write a note")
	term.see("shift+tab: edit mode")
	term.press(shiftTab)
	term.exits(0)
	if !exists(p, "note.txt") {
		t.Error("the note was not written")
	}
}

func TestRewindPutsTheMessageBack(t *testing.T) {
	p, model := withModel(t, scripted.Say("hello"), writeNote())
	term := onTerminal(t, p, "run", "--mode", "edit", "-i", "first")
	for _, next := range []string{"second", "third"} {
		term.see(ready)
		term.press(next + enter)
		term.until(next+" to end", func(screen string) bool {
			_, after, _ := strings.Cut(screen, "› "+next)
			return strings.Contains(after, "completed")
		})
	}
	term.press(esc + esc)
	term.see("Rewound", "› third\n  openai")
	term.press(ctrlC + "/rewind" + enter)
	term.see("▸ now  second", "now  first")
	term.seeNo("now  third")
	term.press(enter)
	term.see("remove  note.txt", "▸ The files and the conversation")
	term.press(enter)
	term.see("› second\n  openai")
	term.press(" try" + enter)
	if got := model.Await(t, 5).Texts("user"); len(got) != 2 || !strings.Contains(got[1], "second try") || exists(p, "note.txt") {
		t.Errorf("the model got %q", got)
	}
	later := onTerminal(t, p, "run", "--continue")
	later.see("› first", "› second try")
	later.seeNo("third")
}
