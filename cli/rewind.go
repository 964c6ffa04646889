package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// rewound is what rewind prints with --json.
type rewound struct {
	Task event.ID `json:"task"`
	// Revision and Receipt are the rewind's own. A dry run has neither.
	Revision int64    `json:"revision,omitempty"`
	Receipt  event.ID `json:"receipt,omitzero"`
	*wire.RewindPreview
}

func rewindCommand(a *app) *cobra.Command {
	var req wire.RewindRequest
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "rewind [TASK]",
		Short: "Take a task's files and conversation back to before a message",
		Long: `Take a task's files and conversation back to before a message, by default its last.
With no TASK it takes this folder's latest.

Nothing leaves the log, and --undo takes the latest rewind back. If one of the
files has changed since the task left it, nothing is rewound. A hosted agent
goes on in a new session, from the shortened transcript.`,
		Example: `  taskhost rewind
  taskhost rewind 7W9YB2CD --to 42 --files
  taskhost rewind 7W9YB2CD --undo`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	flags := cmd.Flags()
	revisionFlag(cmd, &req.To, "to", "go back to before the message whose turn has this `REVISION`")
	flags.BoolVar(&req.Files, "files", false, "take back only the files")
	flags.BoolVar(&req.Conversation, "conversation", false, "take back only the conversation")
	flags.BoolVar(&req.Undo, "undo", false, "go back to before the latest rewind")
	flags.BoolVar(&req.Force, "force", false, "also put back files that have changed since; --undo brings those changes back")
	flags.BoolVar(&dryRun, "dry-run", false, "only show what would be done")
	cmd.MarkFlagsMutuallyExclusive("to", "undo")
	cmd.MarkFlagsMutuallyExclusive("files", "conversation")
	receiptFlag(cmd, &req.Receipt)
	a.yesFlag(cmd)
	a.jsonFlag(cmd)
	cmd.RunE = a.onHost(func(ctx context.Context, c *client.Client, args []string) (err error) {
		req.Task, err = taskOrLatest(ctx, c, args)
		if err != nil {
			return err
		}
		result, err := a.rewind(ctx, c, req, dryRun)
		if err != nil || !a.json {
			return err
		}
		return a.printJSON(result)
	})
	return cmd
}

func (a *app) rewind(ctx context.Context, c *client.Client, req wire.RewindRequest, dryRun bool) (rewound, error) {
	result := rewound{Task: req.Task}
	hasEffect := false
	preview := func() error {
		shown, err := client.Call(ctx, c, wire.PreviewRewind, req.RewindTarget)
		if err != nil {
			return err
		}
		result.RewindPreview, req.Plan = &shown, shown.Plan
		hasEffect = a.describeRewind(req, shown)
		if !hasEffect || dryRun {
			return nil
		}
		return a.confirm(ctx, "Rewind?")
	}
	if dryRun {
		err := preview()
		return result, err
	}
	// A preview of a repeated request would describe a further rewind, which is not going to happen.
	repeated, err := unlessRepeated(ctx, c, req.Receipt, preview)
	if err != nil || !repeated && !hasEffect {
		return result, err
	}
	admission, err := client.Admit(ctx, c, wire.Rewind, req)
	if errors.Is(err, client.ErrNotAdmitted) {
		a.notef("The rewind was cut short, and may have put some files back. Run the command again to finish it.")
	}
	if err != nil {
		return result, err
	}
	result.Revision, result.Receipt = admission.Revision, admission.Receipt
	a.notef("Rewound. To take that back: %s rewind %s --undo", a.program(), term.ShortID(req.Task))
	return result, nil
}

// describeRewind tells the person what a rewind would do, and reports whether that is anything.
func (a *app) describeRewind(req wire.RewindRequest, preview wire.RewindPreview) bool {
	if req.Undo {
		a.notef("Back to before the latest rewind.")
	} else {
		a.notef("Back to before revision %d: %s", preview.To, term.Truncate(term.Line(preview.Text), 100))
	}
	if preview.Messages > 0 {
		a.notef("take %s out of the conversation", term.Count(preview.Messages, "message"))
	}
	a.notePlan(preview.Files, preview.Gaps)
	if len(preview.Files) == 0 && !preview.Conversation {
		a.notef("There are no files to put back.")
		return false
	}
	return true
}
