package tools_test

import (
	"runtime"
	"strings"
	"testing"

	"taskhost/fixtures/rig"
	"taskhost/fixtures/scripted"
	"taskhost/host/wire"
)

func TestGrantsFromTheTerminal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs bash")
	}
	t.Parallel()
	p := rig.New(t, scripted.Start(t).Env()...)
	running := func(command string) string { return scripted.Prompt(scripted.Reply{scripted.Bash(command)}) }
	asks := func(command, answer string) {
		t.Helper()
		task := rig.Lines[struct{ Task string }](t, p.Must("run", "--detach", "--json", running(command)))[0].Task
		rig.Eventually(t, "a question", func() bool { return strings.Contains(p.Must("ls", "--json"), `"waiting"`) })
		p.Must("answer", task, answer)
		p.Must("send", task, "!true")
	}

	asks("touch a", "always")
	p.Must("stop")
	p.Must("permissions", "allow", "--prefix", "mv a")
	p.Must("run", running("touch a && mv a 'b c'"))
	p.Read("b c")
	asks("touch a && touch x", "reject")

	grants := rig.Lines[wire.Grant](t, p.Must("permissions", "--here", "--json"))
	if len(grants) != 2 || grants[0].Rule != "touch a" || grants[0].Project != p.Dir {
		t.Fatalf("grants: %+v", grants)
	}
	if r := p.Run("permissions", "revoke", grants[1].ID, "nonsense"); r.Code != 1 {
		t.Errorf("revoking an unknown grant: %+v", r)
	}
	p.Must("permissions", "revoke", grants[0].ID)
	asks("touch a", "reject")
	if left := p.Must("permissions"); !strings.Contains(left, "`mv a` with any arguments") || strings.Contains(left, "touch") {
		t.Errorf("left:\n%s", left)
	}
}

func TestWhatAShellTurnLeavesRunningEndsWithItsTask(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs bash")
	}
	t.Parallel()
	p := rig.New(t)
	script := `!(trap 'echo yes >stopped; exit' TERM; echo >ready; sleep 100 & wait) & until [ -e ready ]; do sleep 0.01; done`
	task := rig.Lines[struct{ Task string }](t, p.Must("run", "--json", script))[0].Task
	if status := p.Must("status", "--json"); !strings.Contains(status, `"jobs":1`) {
		t.Errorf("status: %s", status)
	}
	p.Must("rm", "--yes", task)
	p.Read("stopped")
}
