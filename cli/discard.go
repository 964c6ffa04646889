package cli

import (
	"context"

	"github.com/spf13/cobra"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func discardCommand(a *app) *cobra.Command {
	var req wire.DiscardRequest
	var undo bool
	cmd := &cobra.Command{
		Use:   "discard [TASK]",
		Short: "Remove a task's worktree and branch without landing them",
		Long: `Remove a task's worktree and branch without landing them. The task and its log
stay, so "taskhost diff" still shows the work. Its next message gets a new worktree.

With no TASK it takes the one task in this folder that has a worktree.`,
		Example: `  taskhost discard 7W9YB2CD
  taskhost discard 7W9YB2CD --undo`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "restore the worktree")
	a.finishFlags(cmd, &req.Receipt)
	cmd.PreRunE = checkTaskGiven
	cmd.RunE = a.onHost(func(ctx context.Context, c *client.Client, args []string) error {
		task, err := a.taskWithWorktree(ctx, c, args)
		if err != nil {
			return err
		}
		req.Task = task
		if undo {
			return a.restore(ctx, c, wire.RestoreRequest{Receipt: req.Receipt, Task: task})
		}
		_, err = unlessRepeated(ctx, c, req.Receipt, func() error {
			landing, err := a.showWork(ctx, c, task, event.LandOptions{})
			if err != nil {
				return err
			}
			req.Version = landing.Version
			return a.confirm(ctx, "Remove the worktree, with "+projections.DescribeWork(landing.Work)+"?")
		})
		if err != nil {
			return err
		}
		admitted, err := client.Admit(ctx, c, wire.Discard, req)
		if err != nil {
			return err
		}
		_, err = a.reportRow(ctx, c, admitted, "", "discard")
		return err
	})
	return cmd
}
