package proc

import (
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"taskhost/host/config"
)

// SelfPath returns this executable.
func SelfPath() (string, error) { return os.Executable() }

// adopt returns how to start the command. Its own process group keeps "kill 0"
// off the supervisor. Orphans go to launchd, but stay in the supervisor's session.
func adopt() (*syscall.SysProcAttr, error) { return &syscall.SysProcAttr{Setpgid: true}, nil }

func hasUnadopted() bool { return len(targets()) > 0 }

// unadoptedCheck wakes the supervisor, which is not told when an orphan ends.
func unadoptedCheck() <-chan time.Time { return time.After(time.Second) }

// identity tells a process from a later one with the same id.
type identity struct {
	pid     int32
	started unix.Timeval
}

// known holds the members seen so far, so that one in another session is
// still recognised after its parent has been killed.
var known = map[identity]bool{}

const zombie = 5 // SZOMB

// targets lists the live processes in the supervisor's session and their descendants.
func targets() []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	self := os.Getpid()
	children := map[int32][]identity{}
	var queue []identity
	for i := range all {
		p := &all[i]
		id := identity{p.Proc.P_pid, p.Proc.P_starttime}
		if p.Proc.P_stat == zombie || int(id.pid) == self || id.pid <= 1 {
			continue
		}
		if session, err := unix.Getsid(int(id.pid)); known[id] || err == nil && session == self {
			queue = append(queue, id)
		} else {
			children[p.Eproc.Ppid] = append(children[p.Eproc.Ppid], id)
		}
	}
	clear(known)
	var found []int
	for i := 0; i < len(queue); i++ {
		known[queue[i]] = true
		found = append(found, int(queue[i].pid))
		queue = append(queue, children[queue[i].pid]...)
	}
	return found
}

// lineage returns the processes that lead from pid towards its supervisor, if it has one.
func lineage(pid int) (parent, session int, err error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, 0, err
	}
	session, _ = unix.Getsid(pid) // without it, the parents may still lead there
	return int(info.Eproc.Ppid), session, nil
}

// startingEnv returns the arguments and the environment that a process was
// started with, or nothing if they cannot be read.
func startingEnv(pid int) config.Env {
	text, _ := unix.SysctlRaw("kern.procargs2", pid)
	return strings.Split(string(text), "\x00")
}

// youngerThan lists the live processes that have run for less than an age.
func youngerThan(age time.Duration) (found []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		if p := &all[i].Proc; p.P_stat != zombie && time.Since(time.Unix(p.P_starttime.Unix())) < age {
			found = append(found, int(p.P_pid))
		}
	}
	return found
}
