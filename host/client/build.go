package client

import (
	"cmp"
	"runtime/debug"
	"sync"

	"golang.org/x/mod/semver"
)

// Build is the version of a release, set by the linker.
var Build string

const (
	module  = "taskhost"
	program = module + "/cli/taskhost"
)

var buildInfo = sync.OnceValue(func() debug.BuildInfo {
	if info, ok := debug.ReadBuildInfo(); ok {
		return *info
	}
	return debug.BuildInfo{}
})

// Version names this build: the release, or what the go command stamped.
func Version() string {
	if main := buildInfo().Main; main.Path == module {
		return cmp.Or(Build, main.Version)
	}
	return cmp.Or(Build, "(devel)")
}

func isTaskhost() bool { return buildInfo().Path == program }

// olderBuild reports whether other is known to precede this build.
func olderBuild(other string) bool {
	return semver.IsValid(other) && semver.Compare(other, Version()) < 0
}
