//go:build unix

package proc

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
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
