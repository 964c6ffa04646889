// Taskhost runs coding-agent tasks in one local host that the terminal,
// editors and the desktop share. See "taskhost help".
package main

import (
	"os"

	"taskhost/cli"
	"taskhost/host/external/nsxpc"
	"taskhost/host/sandbox"
)

func main() {
	// These return unless the process was started as one of the host's helpers.
	sandbox.Main()
	nsxpc.Main()
	os.Exit(cli.Main(os.Args[1:]))
}
