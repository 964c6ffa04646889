// Package headstart starts the host for `taskhost acp` before the program has
// finished initializing, so that an editor waits for one boot and not for two.
// Only package main imports it.
package headstart

import (
	"os"
	"slices"

	"taskhost/host/ipc/launch"
)

func init() {
	if args := os.Args; len(args) > 1 && args[1] == "acp" && !slices.Contains(args, "-h") && !slices.Contains(args, "--help") {
		launch.Ahead()
	}
}
