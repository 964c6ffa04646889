// Taskhost runs coding-agent tasks in one local host that the terminal,
// editors and the desktop share. See "taskhost help".
package main

import (
	"os"

	"taskhost/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
