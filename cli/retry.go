package cli

import (
	"context"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func retryCommand(a *app) *cobra.Command {
	var s sending
	cmd := &cobra.Command{
		Use:   "retry TASK",
		Short: "Run the last message again, if it did not complete",
		Long: `Run a task's last message again, if its run failed, was cancelled or was interrupted.
The model does not see the message twice.`,
		Example: `  taskhost retry 7W9YB2CD
  taskhost retry 7W9YB2CD --model openai/gpt-5`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	a.runFlags(cmd, &s)
	cmd.RunE = a.onView(func(ctx context.Context, view *follow.View, args []string) (err error) {
		s.Task, err = resolve(ctx, view.Client, args[0])
		if err != nil {
			return err
		}
		return a.startRun(ctx, view, &s, func(ctx context.Context) (wire.Admission, error) {
			return client.Admit(ctx, view.Client, wire.Retry, wire.RetryRequest{Receipt: s.Receipt, Task: s.Task, Options: s.Options})
		})
	})
	return cmd
}
