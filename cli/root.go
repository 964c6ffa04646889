// Package cli holds the commands of taskhost, a file for each.
//
// Each has a line in the table commands, and does nothing until it runs.
// Data goes to standard output and everything else to standard error. Text that
// came from a model, a tool or a file passes through [term.Safe] or [term.Line]
// on its way to either.
package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/host/client"
	"taskhost/host/wire"
)

// app is what the commands of one invocation share.
type app struct {
	stdin, stdout, stderr *os.File
	caught                <-chan struct{} // closed once the signal handler is in place

	host string // --host, or else TASKHOST_HOST; "local" for this machine
	cwd  string // --cwd before the command, if the host is another machine's

	// resolveWith is the command to suggest after a conflict, if it is not plain `land TASK`.
	resolveWith string

	json bool // --json
	yes  bool // --yes
}

// The groups under which help lists commands.
const (
	groupTasks   = "tasks"
	groupHistory = "history"
	groupClients = "clients"
	groupSetup   = "setup"
	groupHost    = "host"
)

// startsAtOnce annotates a command that an editor waits for. It begins before signals are caught.
var startsAtOnce = map[string]string{atOnce: "yes"}

const atOnce = "starts at once"

// command is a top-level command, which is built only when it is needed.
type command struct {
	name, group string
	build       func(*app) *cobra.Command
}

var commands = []command{
	{"answer", groupTasks, answerCommand},
	{"attach", groupTasks, attachCommand},
	{"cancel", groupTasks, cancelCommand},
	{"compare", groupTasks, compareCommand},
	{"discard", groupTasks, discardCommand},
	{"land", groupTasks, landCommand},
	{"ls", groupTasks, lsCommand},
	{"queue", groupTasks, queueCommand},
	{"receipt", groupTasks, receiptCommand},
	{"retry", groupTasks, retryCommand},
	{"run", groupTasks, runCommand},
	{"send", groupTasks, sendCommand},
	{"set", groupTasks, setCommand},
	{"blame", groupHistory, blameCommand},
	{"diff", groupHistory, diffCommand},
	{"exclude", groupHistory, excludeCommand},
	{"export", groupHistory, exportCommand},
	{"fork", groupHistory, forkCommand},
	{"import", groupHistory, importCommand},
	{"replay", groupHistory, replayCommand},
	{"revert", groupHistory, revertCommand},
	{"rewind", groupHistory, rewindCommand},
	{"rm", groupHistory, rmCommand},
	{"search", groupHistory, searchCommand},
	{"verify", groupHistory, verifyCommand},
	{"acp", groupClients, acpCommand},
	{"desktop", groupClients, desktopCommand},
	{"devices", groupClients, devicesCommand},
	{"pair", groupClients, pairCommand},
	{"account", groupSetup, accountCommand},
	{"agents", groupSetup, agentsCommand},
	{"doctor", groupSetup, doctorCommand},
	{"login", groupSetup, loginCommand},
	{"logout", groupSetup, logoutCommand},
	{"mcp", groupSetup, mcpCommand},
	{"models", groupSetup, modelsCommand},
	{"permissions", groupSetup, permissionsCommand},
	{"relay", groupHost, relayCommand},
	{"serve", groupHost, serveCommand},
	{"status", groupHost, statusCommand},
	{"stop", groupHost, stopCommand},
}

// Main runs one command line and returns the exit code. The command's context
// ends at the first interrupt, termination or hang-up.
func Main(args []string) int {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	ctx, caught, stop := untilSignal(context.Background())
	a.caught = caught
	defer stop()

	args, err := a.takePlace(args)
	if err != nil {
		return a.exit(ctx, a.root(nil), err)
	}
	if len(args) == 0 && a.interactive() {
		args = []string{"run"}
	}
	root := a.root(args)
	root.SetArgs(args)
	accepted := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Annotations[atOnce] == "" {
			<-caught
		}
		err := cmd.ValidateRequiredFlags()
		if err == nil {
			err = cmd.ValidateFlagGroups()
		}
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !accepted {
		err = usageError{err}
	}
	return a.exit(ctx, cmd, err)
}

// root builds the command tree. To start faster, it builds only the command that args name, if they name one.
func (a *app) root(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:   "taskhost",
		Short: "Coding-agent tasks that outlive the window they started in",
		Long: `taskhost runs coding-agent tasks in one local host, which the terminal, editors
and the desktop share. Whatever you saw is saved, and closing a window only detaches.

TASK is a task's id, or a unique start or end of it. In a command that a task
runs, such as "!taskhost diff", it is that task if it is left out.`,
		Example: `  taskhost                             # start a conversation in this folder
  taskhost run 'fix the failing test'  # run one prompt
  taskhost ls                          # list tasks
  taskhost attach TASK                 # pick one up again`,
		Version:       client.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupTasks, Title: "Tasks:"},
		&cobra.Group{ID: groupHistory, Title: "History:"},
		&cobra.Group{ID: groupClients, Title: "Other interfaces:"},
		&cobra.Group{ID: groupSetup, Title: "Set-up:"},
		&cobra.Group{ID: groupHost, Title: "The host:"},
	)
	// These two are only for help to list. takePlace has read them.
	root.Flags().String("host", "", "before a command: use the host of another `MACHINE`, through ssh")
	root.Flags().String("cwd", "", "before a command: act as if started in `FOLDER`, on that machine")
	root.SetCompletionCommandGroupID(groupSetup)
	root.SetHelpCommandGroupID(groupSetup)
	needed := commands
	if i := slices.IndexFunc(commands, func(c command) bool { return len(args) > 0 && c.name == args[0] }); i >= 0 {
		needed = commands[i : i+1]
	}
	for _, c := range needed {
		cmd := c.build(a)
		cmd.GroupID = c.group
		a.runWhereTheProfileIs(cmd, args)
		defaultToOwnTask(cmd)
		explainArguments(cmd)
		root.AddCommand(cmd)
	}
	return root
}

// explainArguments makes a wrong number of arguments show what a command or its subcommands take.
func explainArguments(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
	check := cmd.Args
	if check == nil || cmd.HasSubCommands() {
		return // A stray word is a mistyped subcommand there, and cobra says so.
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("wrong number of arguments; use: %s", cmd.UseLine())
		}
		return nil
	}
}

// defaultToOwnTask lets a command that needs a TASK go without arguments inside a task.
func defaultToOwnTask(cmd *cobra.Command) {
	own := []string{os.Getenv(wire.TaskVariable)}
	check, run := cmd.Args, cmd.RunE
	if own[0] == "" || check == nil || !strings.HasPrefix(cmd.Use, cmd.Name()+" TASK") || check(cmd, nil) == nil || check(cmd, own) != nil {
		return
	}
	orOwn := func(args []string) []string {
		if len(args) == 0 {
			return own
		}
		return args
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error { return check(cmd, orOwn(args)) }
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd, orOwn(args)) }
}
