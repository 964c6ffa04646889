package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"taskhost/host/safefile"
	"taskhost/host/sandbox/proc"
)

const sharedLoopback = false

// The names under which this executable is one of the sandbox's helpers.
const (
	initName       = "sandbox-init"
	supervisorName = "sandbox-supervisor"
)

func runHelper() {
	if len(os.Args) == 1 && os.Args[0] == initName {
		runInit()
	}
	if len(os.Args) == 1 && os.Args[0] == supervisorName {
		proc.Supervise(confine)
	}
}

func enforcers() []*enforcer { return enforcersFor(landlockVersion()) }

// enforcersFor returns the enforcers, best first. They use only what that version of Landlock has.
func enforcersFor(landlock int) []*enforcer {
	return []*enforcer{
		{name: "namespaces", level: Full, open: func(state string) (cell, error) { return openNamespaces(state, landlock) }},
		{name: "Landlock", level: ReadOnly, open: func(string) (cell, error) {
			if landlock < landlockTruncate {
				return nil, errors.New("it needs Linux 6.2 or later, with Landlock turned on")
			}
			spawn := func(channel *os.File) (proc.Supervisor, error) { return proc.SpawnHelper(supervisorName, channel) }
			return &landlocked{supervisors{spawn: spawn, setup: confinement{Landlock: landlock}}}, nil
		}},
	}
}

// supervisors keeps a supervisor for the latest layout. A supervisor confines
// itself once, so a new layout needs a new one. A layout also changes when a file
// in it is replaced, because Linux then drops the mount on that file.
type supervisors struct {
	spawn func(channel *os.File) (proc.Supervisor, error)
	setup confinement
	pool  *proc.Pool
}

func (s *supervisors) starter(rules layout) func(context.Context, proc.Command) (*proc.Process, error) {
	rules = rules.existing()
	if s.pool == nil || !slices.Equal(rules, s.setup.Rules) {
		s.close()
		s.setup.Rules = rules
		s.pool = &proc.Pool{Spawn: s.spawn, Setup: s.setup}
	}
	return s.pool.Start
}

func (s *supervisors) close() {
	if s.pool != nil {
		s.pool.Close()
		s.pool = nil
	}
}

// landlocked is the cell of a system that denies namespaces. It has no network and no overlays.
type landlocked struct{ supervisors }

func (*landlocked) overlay(string) string            { return "" }
func (*landlocked) listen(int) (net.Listener, error) { return nil, nil }

// refresh drops the supervisor, because its rules list the neighbours of each hidden path by name.
func (l *landlocked) refresh() bool {
	l.close()
	return true
}

// cure says how to allow user namespaces on this machine.
func cure() string {
	setting := func(name string) string {
		text, _ := safefile.ReadFile("/proc/sys/" + name)
		return strings.TrimSpace(string(text))
	}
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	const restart = ", then run `taskhost stop`"
	switch self, _ := os.Executable(); {
	case setting("user/max_user_namespaces") == "0":
		return "run `sudo sysctl -w user.max_user_namespaces=15000`, and put that setting in /etc/sysctl.d to keep it" + restart
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "run `sudo sysctl -w kernel.unprivileged_userns_clone=1`, and put that setting in /etc/sysctl.d to keep it" + restart
	case os.Getenv("TASKHOST_SANDBOX") != "":
		return "start the host outside a task's sandbox"
	case exists("/.dockerenv") || exists("/run/.containerenv"):
		return "start the container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return fmt.Sprintf("save `abi <abi/4.0>, profile taskhost %q flags=(unconfined) { userns, }` as /etc/apparmor.d/taskhost, "+
			"run `sudo apparmor_parser -r /etc/apparmor.d/taskhost`%s", self, restart)
	}
	return "use Linux 5.12 or later on amd64 or arm64, with user namespaces allowed" + restart
}
