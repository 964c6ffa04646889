package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// selfPath still names this build after an upgrade has replaced the file.
func selfPath() (string, error) { return "/proc/self/exe", nil }

// adopt makes every orphan of the tree a child of the supervisor, and returns
// how to start the command. Its own process group keeps "kill 0" off the supervisor.
func adopt() (*syscall.SysProcAttr, error) {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func hasUnadopted() bool               { return false }
func unadoptedCheck() <-chan time.Time { return nil }

// targets lists, as arguments for kill, the process groups of the supervisor's
// children. Deeper members outside those groups become children in their turn.
func targets() []int {
	var found []int
	self := os.Getpid()
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent, group int
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group)
		switch {
		case err != nil || parent != self:
		case group == self || group <= 1:
			found = append(found, pid)
		default:
			found = append(found, -group)
		}
	}
	return found
}
