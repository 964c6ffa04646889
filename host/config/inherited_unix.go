//go:build unix

package config

import (
	"io/fs"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func resources() map[string]int {
	return map[string]int{
		"as": unix.RLIMIT_AS, "core": unix.RLIMIT_CORE, "cpu": unix.RLIMIT_CPU, "data": unix.RLIMIT_DATA,
		"fsize": unix.RLIMIT_FSIZE, "nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC, "stack": unix.RLIMIT_STACK,
	}
}

// maxOpenFiles caps the soft limit on open files. Go raises its own at start-up
// and does not say what it was, and some programs loop over every possible descriptor.
const maxOpenFiles = 1 << 16

// ownUmask is read once, because reading it means setting it. A file that
// another goroutine creates in that instant is private, which is the safe mistake.
var ownUmask = sync.OnceValue(func() fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return fs.FileMode(mask)
})

// OwnInherited returns what this process passes on. It is nil on Windows.
func OwnInherited() *Inherited {
	own := &Inherited{Umask: ownUmask(), Limits: map[string]Limit{}}
	if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil && runtime.GOOS == "linux" {
		own.Nice = 20 - priority // Linux returns 1 to 40
	} else if err == nil {
		own.Nice = priority
	}
	for name, resource := range resources() {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) != nil {
			continue
		}
		if resource == unix.RLIMIT_NOFILE {
			limit.Cur = min(limit.Cur, maxOpenFiles)
		}
		own.Limits[name] = Limit{limit.Cur, limit.Max}
	}
	return own
}

// Apply gives the settings to the calling thread and its children, as far as the system allows.
func (i *Inherited) Apply() {
	syscall.Umask(int(i.Umask & fs.ModePerm))
	for name, resource := range resources() {
		wanted, given := i.Limits[name]
		var own syscall.Rlimit
		if !given || syscall.Setrlimit(resource, &syscall.Rlimit{Cur: wanted[0], Max: wanted[1]}) == nil {
			continue
		}
		if syscall.Getrlimit(resource, &own) == nil {
			_ = syscall.Setrlimit(resource, &syscall.Rlimit{Cur: min(wanted[0], own.Max), Max: own.Max})
		}
	}
	_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, i.Nice) // see [Inherited.Shortfall]
}

// LiftSoftLimits frees this process from the soft limits that would make it
// fail or be killed. A host that a client started serves other clients too.
func LiftSoftLimits() {
	for _, resource := range []int{unix.RLIMIT_AS, unix.RLIMIT_CPU, unix.RLIMIT_DATA, unix.RLIMIT_FSIZE, unix.RLIMIT_NPROC} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil && limit.Cur < limit.Max {
			limit.Cur = limit.Max
			_ = syscall.Setrlimit(resource, &limit) // it may always rise as far as the hard limit
		}
	}
}
