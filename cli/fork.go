package cli

import (
	"context"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func forkCommand(a *app) *cobra.Command {
	var req wire.ForkRequest
	cmd := &cobra.Command{
		Use:   "fork TASK",
		Short: "Start a new task from a point in another",
		Long: `Start a new task with another's history up to a step boundary, and print its id.

The fork has no queue, open questions or external session. It works in the same
folder, whose files are left as they are now. The original is untouched.`,
		Example: `  taskhost fork TASK --at 42
  taskhost send "$(taskhost fork TASK --agent codex)" 'try another way'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	revisionFlag(cmd, &req.At, "at", "fork at the last step boundary up to this `REVISION`")
	a.optionFlags(cmd, &req.Options)
	receiptFlag(cmd, &req.Receipt)
	a.jsonFlag(cmd)
	cmd.RunE = a.onTask(func(ctx context.Context, c *client.Client, task event.ID, _ []string) error {
		req.Task = task
		progress := term.StartProgress(a.stderr, "Copying")
		forked, err := client.Admit(ctx, c, wire.Fork, req)
		progress.Stop()
		if err != nil {
			return err
		}
		if !a.json {
			a.notef("Forked at revision %d. Go on with: %s attach %s", forked.Revision-1, a.program(), term.ShortID(forked.Task))
			return a.printf("%s", forked.Task)
		}
		state, err := stateOf(ctx, c, forked.Task)
		if err != nil {
			return err
		}
		return a.printTasks([]projections.Summary{state.Summary()})
	})
	return cmd
}
