package sandbox

import (
	_ "embed"
	"fmt"
	"strings"
)

// This file is built on every system, so that its tests run on every system.

//go:embed seatbelt.sb
var seatbeltBase string

// seatbeltArgs returns the arguments of sandbox-exec that hold a command to a
// layout and to some ports of the loopback. In a profile the last rule that
// matches decides, as in a layout. Paths are parameters, so none is read as code.
func seatbeltArgs(rules layout, ports []int) []string {
	var profile strings.Builder
	var args []string
	profile.WriteString(seatbeltBase)
	for i, r := range rules {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, r.Path))
		below, itself := fmt.Sprintf(`(subpath (param "P%d"))`, i), fmt.Sprintf(`(literal (param "P%d"))`, i)
		switch r.Access {
		case hidden:
			fmt.Fprintf(&profile, "(deny file-read* file-write* %s)\n(allow file-read-metadata %[1]s)\n", below)
		case readable, protected:
			fmt.Fprintf(&profile, "(allow file-read* %s)\n(deny file-write* %[1]s)\n", below)
		case writable:
			fmt.Fprintf(&profile, "(allow file-read* file-write* %s)\n(deny file-write-unlink %s)\n", below, itself)
		}
		if r.Sockets {
			fmt.Fprintf(&profile, "(allow network-bind network-outbound %s)\n", below)
		}
	}
	for _, port := range ports {
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
	}
	return append(args, "-p", profile.String(), "--")
}
