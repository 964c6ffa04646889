package cli

import (
	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func init() { register("revert", groupHistory, revertCommand) }

func revertCommand(a *app) *cobra.Command {
	var req wire.RevertRequest
	cmd := &cobra.Command{
		Use:   "revert TASK [PATH...]",
		Short: "Undo what a task or a run changed in files",
		Long: `Undo what a task or a run changed through the file tools.

If one of the files has changed since, nothing is undone. What shell commands
did is not recorded, so they are named instead. A revert is logged like any
other change, and --undo takes the latest one back.`,
		Example: `  taskhost revert 7W9YB2CD --last
  taskhost revert 7W9YB2CD src/main.go
  taskhost revert 7W9YB2CD --undo`,
	}
	a.changesFlags(cmd, &req.Changes)
	cmd.Flags().BoolVar(&req.LastRevert, "undo", false, "take back the latest revert")
	cmd.Flags().BoolVar(&req.Force, "force", false, "also revert files that have changed since; --undo brings those changes back")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only show what would be done")
	cmd.MarkFlagsMutuallyExclusive("run", "last", "undo")
	a.yesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		c, err := a.connectChanges(cmd, args, &req.Changes)
		if err != nil {
			return err
		}
		defer c.Close()
		preview := req
		preview.DryRun = true
		result, err := client.Call(ctx, c, wire.Revert, preview)
		if err != nil {
			return err
		}
		for _, f := range result.Files {
			verb := "restore"
			if f.Removed {
				verb = "remove "
			}
			a.notef("%s %s", verb, term.Line(f.Name))
		}
		a.noteSteps("A revert cannot undo these steps:", result.Unrecorded)
		if len(result.Files) == 0 {
			a.notef("There is nothing to revert.")
		} else if !req.DryRun {
			if err := a.confirm(ctx, "Revert "+term.Count(len(result.Files), "file")+"?"); err != nil {
				return err
			}
			req.At = result.Revision
			result, err = client.Call(ctx, c, wire.Revert, req)
			if err != nil {
				return err
			}
			a.notef("Reverted %s. To take that back: taskhost revert %s --undo", term.Count(len(result.Files), "file"), term.ShortID(req.Task))
		}
		if !a.json {
			return nil
		}
		return a.printJSON(struct {
			Task event.ID `json:"task"`
			wire.RevertResult
		}{req.Task, result})
	}
	return cmd
}
