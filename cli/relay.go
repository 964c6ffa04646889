package cli

import (
	"os"

	"github.com/spf13/cobra"

	"taskhost/host/remote"
)

func relayCommand(a *app) *cobra.Command {
	var start bool
	cmd := &cobra.Command{
		Use:    "relay",
		Short:  "Join a client on another machine to this host, over standard input and output",
		Long:   `Join a client on another machine to this host. "taskhost --host" runs this through ssh.`,
		Args:   cobra.NoArgs,
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return remote.Relay(cmd.Context(), a.stdin, a.stdout, os.Environ(), start)
		},
	}
	cmd.Flags().BoolVar(&start, "start", false, "start a host if there is none")
	return cmd
}
