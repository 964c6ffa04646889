//go:build unix

package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func TestKillLetsACommandCleanUp(t *testing.T) {
	p := startPiped(t.Context(), t, Shell(`trap 'echo tidy; exit 9' TERM; echo ready; while :; do read -r _; done`, "", nil))
	awaitReady(t, p.Stdout)
	p.Kill()
	if rest, _ := io.ReadAll(p.Stdout); string(rest) != "tidy\n" || p.Exit().Code != 9 {
		t.Errorf("got %q, %v", rest, p.Exit())
	}
}

func TestSignallingOwnGroupSparesTheSupervisor(t *testing.T) {
	if err := Run(t.Context(), Shell("kill -USR1 0", "", nil)); !errors.Is(err, Exit{-1, "SIGUSR1"}) {
		t.Errorf("ended with %v", err)
	}
}

func TestCommandHoldsNoOtherFiles(t *testing.T) {
	var out strings.Builder
	c := Shell(`for fd in 3 4 5 6 7 8 9; do if (: >&$fd) 2>/dev/null; then echo $fd; fi; done`, "", os.Environ())
	c.Stdout = &out
	if err := Run(t.Context(), c); err != nil || out.Len() > 0 {
		t.Errorf("open: %q, %v", &out, err)
	}
}

func output(t *testing.T, pool *Pool, script string, env ...string) string {
	t.Helper()
	var out strings.Builder
	c := Shell(script, "", append(config.Env{"PATH=/usr/bin:/bin"}, env...))
	c.Stdout, c.Stderr = &out, &out
	p, err := pool.Start(t.Context(), c)
	if err == nil {
		err = p.Wait()
	}
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, &out)
	}
	return strings.TrimSpace(out.String())
}

func TestAPoolReusesItsSupervisorAndReplacesADeadOne(t *testing.T) {
	var pool Pool
	defer pool.Close()
	first := output(t, &pool, "sleep 100 & echo $PPID")
	if second := output(t, &pool, "echo $PPID", "LONG="+strings.Repeat("x", 100_000), "MORE="+strings.Repeat("y", 120_000)); second != first {
		t.Fatalf("the supervisors were %s and %s", first, second)
	}
	pid, _ := strconv.Atoi(first)
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	pool.idle.Wait()
	if third := output(t, &pool, "echo $PPID"); third == first {
		t.Errorf("the supervisor is still %s", third)
	}
}

func TestKillingAnEndedTreeSparesTheNextOne(t *testing.T) {
	var pool Pool
	defer pool.Close()
	ended, err := pool.Start(t.Context(), Shell("exit 0", "", nil))
	if err != nil {
		t.Fatal(err)
	}
	<-ended.Done()
	c := Shell("read -r _", "", nil)
	c.Piped = true
	next, err := pool.Start(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	defer next.Stdout.Close()
	defer next.Stdin.Close()
	ended.Kill()
	fmt.Fprintln(next.Stdin)
	if err := next.Wait(); err != nil || ended.Stopped() || next.Stopped() {
		t.Errorf("ended with %v; stopped: %v, %v", err, ended.Stopped(), next.Stopped())
	}
}

func TestACommandThatExitsZeroWhenKilledCountsAsStopped(t *testing.T) {
	p := startPiped(t.Context(), t, Shell(`trap 'exit 0' TERM; echo ready; while :; do read -r _; done`, "", nil))
	awaitReady(t, p.Stdout)
	p.Kill()
	if p.Exit().Err() != nil || !p.Stopped() {
		t.Errorf("ended with %v, stopped: %v", p.Exit(), p.Stopped())
	}
}

func TestCommandsInheritFromTheirOwnSender(t *testing.T) {
	var pool Pool
	defer pool.Close()
	const script = `echo $(umask) $(ulimit -Sn) $(ulimit -Hn) $(ps -o nice= -p $$) "[$` + config.InheritedVariable + `]"`
	strict := config.InheritedVariable + `={"umask":63,"nice":19,"limits":{"nofile":[100,200]}}`
	if got := output(t, &pool, script, strict); got != "0077 100 200 19 []" {
		t.Errorf("the first sender got %s", got)
	}
	nice := config.OwnInherited().Nice
	loose := fmt.Sprintf(`%s={"umask":2,"nice":%d,"limits":{"nofile":[300,400]}}`, config.InheritedVariable, nice)
	if got := output(t, &pool, script, loose); got != fmt.Sprintf("0002 300 400 %d []", nice) {
		t.Errorf("the second sender got %s", got)
	}
}

func TestAMarkedProcessOutsideItsTreeIsStillTheTasks(t *testing.T) {
	task := event.NewID()
	c := as("report")
	c.Task = task
	_ = Run(t.Context(), c) // the task has had a command, which has gone
	for env, want := range map[string]event.ID{Mark(nil, task)[0]: task, markVariable + "=1:" + task.String(): {}} {
		c := as("announcer")
		c.Env = append(c.Env, env)
		if got, err := Origin(announced(t, startPiped(t.Context(), t, c))); got != want || err != nil {
			t.Errorf("with %s: got %v, %v", env, got, err)
		}
	}
}
