package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"taskhost/host/sandbox/proc"
)

// confinement is the first message to a sandbox's supervisor.
type confinement struct {
	Rules layout
	// Mounts says that the supervisor has a mount namespace of its own to arrange.
	// Otherwise Landlock and seccomp must do everything.
	Mounts   bool
	Landlock int // the version to use, or zero
}

// devices are all of /dev that a command can use.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// confine runs in a supervisor, on the thread that starts its commands.
func confine(host *proc.Channel) error {
	var c confinement
	if _, err := host.Receive(&c); err != nil {
		return err
	}
	c.Rules = append(c.Rules, rule{Path: "/dev", Access: hidden})
	for _, device := range devices {
		if _, err := os.Stat(device); err == nil {
			c.Rules = append(c.Rules, rule{Path: device, Access: writable})
		}
	}
	c.Rules = c.Rules.sorted()

	// The other threads keep their privileges, so no command may trace this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return step("refusing tracers", err)
	}
	if c.Mounts {
		if err := arrangeMounts(c.Rules); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return step("refusing new privileges", err)
	}
	if err := applyLandlock(c); err != nil {
		return step("applying Landlock", err)
	}
	if err := dropCapabilities(); err != nil {
		return step("dropping capabilities", err)
	}
	return step("applying seccomp", applySeccomp(c))
}

// effectiveCapabilities returns the calling thread's first 32 capabilities.
func effectiveCapabilities() uint32 {
	var sets [2]unix.CapUserData
	_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]) // without an answer it has none
	return sets[0].Effective
}

// dropCapabilities takes away every capability, except that root keeps its power over files. Mounts and
// Landlock still limit that. No program can get any back, because new privileges have been refused.
func dropCapabilities() error {
	var kept uint32
	if os.Geteuid() == 0 {
		kept = effectiveCapabilities() & (1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID)
	}
	sets := [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
}
