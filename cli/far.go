package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/remote"
)

// takePlace reads --host and --cwd from before the command, and returns the rest.
// After the command, those flags belong to the command: `permissions allow` has a --host of its own.
func (a *app) takePlace(args []string) ([]string, error) {
	a.host = os.Getenv(config.HostVariable)
	flags := map[string]*string{"--host": &a.host, "--cwd": &a.cwd}
	for len(args) > 0 {
		name, value, joined := strings.Cut(args[0], "=")
		if flags[name] == nil {
			break
		}
		args = args[1:]
		if !joined && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		if value == "" {
			return nil, usagef("%s needs a value", name)
		}
		*flags[name] = value
	}
	a.host = cmp.Or(a.host, config.ThisMachine)
	if a.cwd != "" && !a.isFar() {
		if err := os.Chdir(a.cwd); err != nil {
			return nil, fmt.Errorf("there is no folder %q", a.cwd)
		}
		a.cwd = ""
	}
	return args, nil
}

// isFar reports whether the command is about another machine's host.
func (a *app) isFar() bool { return a.host != config.ThisMachine }

// program is how a person runs another command on the same host.
func (a *app) program() string {
	if a.isFar() {
		return "taskhost --host " + term.Line(a.host)
	}
	return "taskhost"
}

// runWhereTheProfileIs makes the commands that read a profile's files run on the far machine, if there is one.
func (a *app) runWhereTheProfileIs(cmd *cobra.Command, args []string) {
	if !a.isFar() {
		return
	}
	switch cmd.Name() {
	case "replay", "verify", "doctor", "status":
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.runFar(cmd.Context(), nil, args) }
	case "import":
		cmd.RunE = a.importFar
	case "mcp":
		cmd.PersistentPreRunE = func(*cobra.Command, []string) error {
			return fmt.Errorf("an MCP login needs a browser on the machine that keeps it; run this on %s itself", a.host)
		}
	}
}

func (a *app) importFar(cmd *cobra.Command, args []string) error {
	archive, err := a.openArchive(args[0])
	if err != nil {
		return err
	}
	defer archive.Close()
	return a.runFar(cmd.Context(), archive, []string{"import", fmt.Sprint("--json=", a.json), "-"})
}

// runFar runs a command line with the far machine's own taskhost.
func (a *app) runFar(ctx context.Context, input io.Reader, args []string) error {
	machine, err := client.FindMachine(a.clientOptions())
	if err != nil {
		return err
	}
	place := []string{"--host", config.ThisMachine}
	if a.cwd != "" {
		place = append(place, "--cwd", strings.TrimPrefix(a.cwd, "~/"))
	}
	ssh, err := machine.Command(ctx, term.Is(a.stderr), slices.Concat(place, args)...)
	if err != nil {
		return err
	}
	var printed remote.Tail
	ssh.Stdin, ssh.Stdout, ssh.Stderr = input, a.stdout, io.MultiWriter(a.stderr, &printed)
	err = ssh.Run()
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case !failed || ctx.Err() != nil:
		return cmp.Or(ctx.Err(), err)
	case remote.IsOwnExit(exit.ExitCode()):
		return machine.Explain(exit.ExitCode(), string(printed))
	}
	return exitCode(exit.ExitCode())
}
