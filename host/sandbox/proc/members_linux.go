package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"taskhost/host/config"
)

// SelfPath returns this executable. It still names this build after an upgrade has replaced the file.
func SelfPath() (string, error) { return "/proc/self/exe", nil }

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
		parent, group, err := family(pid)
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

// family returns a process's parent and process group.
func family(pid int) (parent, group int, err error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, 0, err
	}
	// The fields follow the program's name, which is in parentheses and may contain them.
	var state string
	_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group)
	return parent, group, err
}

// lineage returns the processes that lead from pid towards its supervisor, if it has one.
func lineage(pid int) (parent, session int, err error) {
	parent, _, err = family(pid)
	return parent, 0, err // orphans are adopted, so the session adds nothing
}

// startingEnv returns the environment that a process was started with, or nothing if that cannot be read.
func startingEnv(pid int) config.Env {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Split(string(text), "\x00")
}

// youngerThan lists the live processes that have run for less than an age.
func youngerThan(age time.Duration) (found []int) {
	const tick, startField = 10 * time.Millisecond, 19 // The fields are counted from the state, which follows the name.
	var sinceBoot unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) // Linux always has this clock.
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= startField || fields[0] == "Z" {
			continue
		}
		started, _ := strconv.ParseInt(fields[startField], 10, 64)
		if time.Duration(sinceBoot.Nano())-time.Duration(started)*tick < age {
			found = append(found, pid)
		}
	}
	return found
}
