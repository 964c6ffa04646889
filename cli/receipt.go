package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

func receiptCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "receipt ULID",
		Short: "Look up whether a send arrived",
		Long: `Look up whether the send, answer, retry or fork with this receipt arrived.
The answer is definite. The exit code is 1 if it was not admitted.`,
		Example:           "  taskhost receipt 01JGXQ4E8N6Z3V5T7W9YB2CDKM",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		receipt, err := event.ParseID(args[0])
		if err != nil {
			return usageError{err}
		}
		found, err := callOnce(cmd.Context(), a, wire.Lookup, wire.LookupRequest{Receipt: receipt})
		switch {
		case err != nil:
			return err
		case found.Admission == nil && !found.Deleted:
			return fmt.Errorf("%s was not admitted; it is safe to send again", receipt)
		case a.json:
			return a.printJSON(struct {
				*wire.Admission
				Deleted bool `json:"deleted,omitempty"`
			}{found.Admission, found.Deleted})
		case found.Deleted:
			return a.printf("admitted to a task that has since been deleted")
		}
		return a.printf("admitted to task %s at revision %d", found.Admission.Task, found.Admission.Revision)
	}
	return cmd
}
