package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
)

func stopCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "stop",
		Short:             "Stop the host, cancelling its runs",
		Long:              "Stop the host and wait until it has gone. Its runs are cancelled and queued messages are held.",
		Example:           "  taskhost stop",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		progress := term.StartProgress(a.stderr, "Stopping the host")
		host, err := client.Stop(cmd.Context(), a.clientOptions())
		progress.Stop()
		switch {
		case err != nil && !errors.Is(err, client.ErrNoHost):
			return err
		case a.json:
			return a.printJSON(map[string]any{"stopped": err == nil, "runs": len(host.Runs)})
		case err != nil:
			a.notef("No host is running.")
		case len(host.Runs) > 0:
			a.notef("Stopped the host (pid %d) and cancelled %s.", host.PID, term.Count(len(host.Runs), "run"))
		default:
			a.notef("Stopped the host (pid %d).", host.PID)
		}
		return nil
	}
	return cmd
}
