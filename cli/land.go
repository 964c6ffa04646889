package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func landCommand(a *app) *cobra.Command {
	var req wire.LandRequest
	var undo, dryRun, here bool
	cmd := &cobra.Command{
		Use:   "land [TASK]",
		Short: "Merge a task's worktree into the checkout",
		Long: `Merge the work in a task's worktree, committed or not, into the checkout that it
was made from. Your own uncommitted edits stay. The worktree and its branch are
then removed, and the task goes on in the checkout.

With no TASK it takes the one task in this folder that has a worktree.
If anything conflicts, nothing is changed and the exit code is 1.`,
		Example: `  taskhost land
  taskhost land 7W9YB2CD --commit -m 'Fix the flaky upload test'
  taskhost land 7W9YB2CD --branch fix-upload
  taskhost land 7W9YB2CD --resolve
  taskhost land 7W9YB2CD --undo`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	flags := cmd.Flags()
	flags.BoolVar(&req.Commit, "commit", false, "make one commit of the task's work")
	flags.StringVar(&req.Branch, "branch", "", "put the work on a new branch `NAME`, and leave the checkout alone")
	flags.StringVarP(&req.Message, "message", "m", "", "the commit's `MESSAGE`; by default the task's title")
	flags.BoolVar(&req.Resolve, "resolve", false, "on a conflict, have the task's agent settle it in the worktree")
	flags.BoolVar(&dryRun, "dry-run", false, "only show what would be done")
	flags.BoolVar(&undo, "undo", false, "take the work out of the checkout again, and restore the worktree")
	cmd.MarkFlagsMutuallyExclusive("commit", "branch", "undo")
	cmd.MarkFlagsMutuallyExclusive("resolve", "dry-run", "undo")
	flags.BoolVar(&here, "here", false, "with --host, land in this machine's checkout of the same repository")
	a.finishFlags(cmd, &req.Receipt)
	for _, other := range []string{"undo", "dry-run", "receipt"} {
		cmd.MarkFlagsMutuallyExclusive("here", other)
	}
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if flags.Changed("branch") && req.Branch == "" {
			return usagef("--branch needs a name")
		}
		if here && !a.isFar() {
			return usagef("--here is for a task on another machine; put --host MACHINE before the command")
		}
		return checkTaskGiven(cmd, args)
	}
	cmd.RunE = a.onView(func(ctx context.Context, view *follow.View, args []string) (err error) {
		req.Task, err = a.taskWithWorktree(ctx, view.Client, args)
		if err != nil {
			return err
		}
		switch {
		case undo:
			return a.restore(ctx, view.Client, wire.RestoreRequest{Receipt: req.Receipt, Task: req.Task})
		case here:
			return a.landHere(ctx, view.Client, req)
		case dryRun:
			return a.previewLanding(ctx, view.Client, req)
		}
		return a.land(ctx, view, req)
	})
	return cmd
}

// finishFlags gives cmd the flags that land and discard share.
func (a *app) finishFlags(cmd *cobra.Command, receipt *event.ID) {
	receiptFlag(cmd, receipt)
	a.yesFlag(cmd)
	a.jsonFlag(cmd)
}

func (a *app) previewLanding(ctx context.Context, c *client.Client, req wire.LandRequest) error {
	landing, err := a.showWork(ctx, c, req.Task, req.LandOptions)
	if err == nil && a.json {
		err = a.printJSON(landing)
	}
	if err != nil {
		return err
	}
	return a.whyNotLand(landing, req)
}

// confirmLanding shows the work, asks whether to land it, and returns the version that the person saw.
// It asks nothing about a repeated receipt. The remark follows the question.
func (a *app) confirmLanding(ctx context.Context, c *client.Client, req wire.LandRequest, remark string) (version string, err error) {
	_, err = unlessRepeated(ctx, c, req.Receipt, func() error {
		landing, err := a.showWork(ctx, c, req.Task, req.LandOptions)
		if err != nil {
			return err
		}
		if err := a.whyNotLand(landing, req); err != nil {
			return err
		}
		version = landing.Version
		return a.confirm(ctx, landQuestion(landing, req)+remark)
	})
	return version, err
}

func (a *app) land(ctx context.Context, view *follow.View, req wire.LandRequest) (err error) {
	c := view.Client
	req.Version, err = a.confirmLanding(ctx, c, req, "")
	if err != nil {
		return err
	}
	admitted, err := client.Admit(ctx, c, wire.Land, req)
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.Conflict {
		// Another task may have landed since the preview. A new preview names the conflicts.
		landing, previewErr := client.Call(ctx, c, wire.PreviewLanding, wire.PreviewRequest{Task: req.Task, LandOptions: req.LandOptions})
		if previewErr == nil && len(landing.Conflicts) > 0 {
			return cmp.Or(a.whyNotLand(landing, req), err)
		}
	}
	if err != nil {
		return err
	}
	if landed, err := a.reportRow(ctx, c, admitted, "", "land"); landed || err != nil {
		return err
	}
	// What was admitted is the message that asks the agent to settle the conflicts.
	if err := a.startRun(ctx, view, &sending{}, func(context.Context) (wire.Admission, error) { return admitted, nil }); err != nil {
		return err
	}
	a.notef("Nothing has landed yet. Look at the result with `%[1]s diff %[2]s`, and then run `%[1]s land %[2]s` again.", a.program(), term.ShortID(req.Task))
	return nil
}

// whyNotLand returns the reason why a request would be refused, if a preview shows one.
func (a *app) whyNotLand(landing wire.Landing, req wire.LandRequest) error {
	if landing.Problem != "" {
		return errors.New(landing.Problem)
	}
	if len(landing.Conflicts) == 0 || req.Resolve {
		return nil
	}
	var names strings.Builder
	for _, name := range landing.Conflicts {
		fmt.Fprintf(&names, "  %s\n", term.Line(name))
	}
	command := cmp.Or(a.resolveWith, a.program()+" land "+term.ShortID(req.Task))
	return fmt.Errorf("the work conflicts with the checkout, so nothing was changed:\n%sTo have the task's agent settle this: %s --resolve", &names, command)
}

func landQuestion(landing wire.Landing, req wire.LandRequest) string {
	work, checkout := projections.DescribeWork(landing.Work), term.Line(term.Path(landing.Checkout))
	switch {
	case len(landing.Conflicts) > 0:
		return "Merge " + checkout + " into the worktree, and ask the agent to settle " + term.Count(len(landing.Conflicts), "conflict") + "?"
	case req.Branch != "":
		return "Put " + work + " on the branch " + term.Line(req.Branch) + ", and remove the worktree?"
	case req.Commit:
		return "Commit " + work + " in " + checkout + ", and remove the worktree?"
	}
	return "Land " + work + " in " + checkout + ", and remove the worktree?"
}

// showWork lists what a task's worktree holds.
func (a *app) showWork(ctx context.Context, c *client.Client, task event.ID, options event.LandOptions) (wire.Landing, error) {
	landing, err := client.Call(ctx, c, wire.PreviewLanding, wire.PreviewRequest{Task: task, LandOptions: options})
	if err != nil {
		return landing, err
	}
	rows := mapped(landing.Files, statRow)
	for _, name := range landing.LeftBehind {
		rows = append(rows, term.Cells("not kept", "", "", name))
	}
	if err := term.Table(a.stderr, nil, rows); err != nil {
		return landing, err
	}
	if landing.Check == event.CheckFailed {
		a.notef("The task's check failed.")
	}
	return landing, nil
}

// restore undoes a landing or a discard. It asks nothing, because it loses nothing.
func (a *app) restore(ctx context.Context, c *client.Client, req wire.RestoreRequest) error {
	admitted, err := client.Admit(ctx, c, wire.Restore, req)
	if err != nil {
		return err
	}
	_, err = a.reportRow(ctx, c, admitted, "", "")
	return err
}

// reportRow prints the row that an admitted event added to the timeline, followed by the remark, and reports
// whether there was one. UndoneBy, if not empty, is the command whose --undo takes the event back.
func (a *app) reportRow(ctx context.Context, c *client.Client, admitted wire.Admission, remark, undoneBy string) (found bool, err error) {
	page, err := client.Call(ctx, c, wire.GetRows, wire.RowsRequest{Task: admitted.Task, Before: admitted.Revision + 1, Limit: 1})
	if err != nil || len(page.Rows) == 0 || page.Rows[0].ID != admitted.Revision {
		return false, err
	}
	a.notef("%s", term.Line(page.Rows[0].Text+remark))
	if undoneBy != "" {
		a.notef("To take that back: %s %s %s --undo", a.program(), undoneBy, term.ShortID(admitted.Task))
	}
	if a.json {
		err = a.printJSON(admitted)
	}
	return true, err
}
