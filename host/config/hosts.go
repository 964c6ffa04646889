package config

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
)

// HostVariable names the machine whose host a client joins.
const HostVariable = "TASKHOST_HOST"

// ThisMachine is the name that stands for the local host.
const ThisMachine = "local"

// Host says how to reach the host of another machine.
type Host struct {
	SSH      string `toml:"ssh"`      // the destination; the machine's name if empty
	Taskhost string `toml:"taskhost"` // the program's path there, if it is not on PATH
}

func (h Host) check(name string) error {
	if name == ThisMachine {
		return fmt.Errorf("hosts.%s: that name stands for this machine", name)
	}
	return CheckDestination(cmp.Or(h.SSH, name))
}

// CheckDestination refuses text that ssh could take for anything but a destination.
func CheckDestination(destination string) error {
	odd := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	if destination == "" || destination[0] == '-' || strings.ContainsFunc(destination, odd) {
		return fmt.Errorf("%q is no destination for ssh; write HOST, USER@HOST or ssh://USER@HOST:PORT", destination)
	}
	return nil
}
