package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func revertCommand(a *app) *cobra.Command {
	var req wire.RevertRequest
	cmd := &cobra.Command{
		Use:   "revert [TASK] [PATH...]",
		Short: "Undo what a task or a run changed in files",
		Long: `Undo what a task or a run changed in files, whatever made the change.
With no TASK it takes this folder's latest.

If one of the files has changed since, nothing is undone. Whatever a revert
leaves out, it names. A revert is logged like any other change, and --undo
takes the latest one back.`,
		Example: `  taskhost revert --last
  taskhost revert 7W9YB2CD src/main.go
  taskhost revert 7W9YB2CD --undo`,
	}
	a.changesFlags(cmd, &req.Changes)
	cmd.Flags().BoolVar(&req.LastRevert, "undo", false, "take back the latest revert")
	cmd.Flags().BoolVar(&req.Force, "force", false, "also revert files that have changed since; --undo brings those changes back")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only show what would be done")
	cmd.Flags().IntVar(&req.Hunk, "hunk", 0, "only hunk `N` of the one PATH, counted from 1 as diff shows them")
	receiptFlag(cmd, &req.Receipt)
	cmd.MarkFlagsMutuallyExclusive("run", "last", "undo")
	a.yesFlag(cmd)
	cmd.RunE = a.onChanges(cmd, &req.Changes, func(ctx context.Context, c *client.Client) error {
		result, err := a.revert(ctx, c, req)
		if err != nil || !a.json {
			return err
		}
		return a.printJSON(struct {
			Task event.ID `json:"task"`
			wire.RevertResult
		}{req.Task, result})
	})
	return cmd
}

// revert shows what a request would do, asks, and then makes it. The host refuses if the files have changed meanwhile.
func (a *app) revert(ctx context.Context, c *client.Client, req wire.RevertRequest) (wire.RevertResult, error) {
	var plan wire.RevertResult
	preview := func() (err error) {
		dryRun := req
		dryRun.DryRun = true
		plan, err = client.Call(ctx, c, wire.Revert, dryRun)
		if err != nil {
			return err
		}
		a.notePlan(plan.Files, plan.Gaps)
		if len(plan.Files) == 0 {
			a.notef("There is nothing to revert.")
		}
		if len(plan.Files) == 0 || req.DryRun {
			return nil
		}
		return a.confirm(ctx, "Revert "+term.Count(len(plan.Files), "file")+"?")
	}
	if req.DryRun {
		err := preview()
		return plan, err
	}
	repeated, err := unlessRepeated(ctx, c, req.Receipt, preview)
	if repeated {
		return sendRevert(ctx, c, req) // it gives the first answer
	}
	if err != nil || len(plan.Files) == 0 {
		return plan, err
	}
	req.At, req.Plan = plan.Revision, plan.Plan
	result, err := sendRevert(ctx, c, req)
	if err == nil {
		a.notef("Reverted %s. To take that back: %s revert %s --undo", term.Count(len(result.Files), "file"), a.program(), term.ShortID(req.Task))
	}
	return result, err
}

// sendRevert sends the request again if another client's lookup of its receipt overtook it, as [client.Admit] does.
func sendRevert(ctx context.Context, c *client.Client, req wire.RevertRequest) (wire.RevertResult, error) {
	for {
		result, err := client.Call(ctx, c, wire.Revert, req)
		if !errors.Is(err, wire.Overtaken) {
			return result, err
		}
	}
}

// notePlan lists what a revert or a rewind will do, and what it leaves out.
func (a *app) notePlan(files []wire.RevertedFile, gaps wire.Gaps) {
	a.noteLines(follow.PlanLines(files))
	a.noteLines(follow.GapLines("Not reverted", gaps))
}
