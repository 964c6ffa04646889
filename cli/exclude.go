package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func excludeCommand(a *app) *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "exclude TASK ROW[.BLOCK]",
		Short: "Take something out of the model's context, or put it back",
		Long: `Take a message, reply, tool step or summary out of the built-in agent's context,
from its next request on. It stays in the log.

ROW is the #number that replay prints. BLOCK counts from 1 through a message's
text and attachments, or through a tool's images.`,
		Example: `  taskhost exclude 7W9YB2CD 42
  taskhost exclude 7W9YB2CD 42.2
  taskhost exclude 7W9YB2CD 42 --undo`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: a.completeTask(),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "put it back")
	var part event.Part
	cmd.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		part, err = parsePart(args[1])
		return err
	}
	cmd.RunE = a.onTask(func(ctx context.Context, c *client.Client, task event.ID, args []string) error {
		if _, err := client.Call(ctx, c, wire.Exclude, wire.ExcludeRequest{Task: task, Part: part, Excluded: !undo}); err != nil {
			return err
		}
		if undo {
			a.notef("%s is back in the model's context.", args[0])
		} else {
			a.notef("%s is out of the model's context; --undo puts it back.", args[0])
		}
		return nil
	})
	return cmd
}

func parsePart(text string) (part event.Part, err error) {
	row, block, dotted := strings.Cut(strings.TrimPrefix(text, "#"), ".")
	part.Row, err = strconv.ParseInt(row, 10, 64)
	if err == nil && dotted {
		part.Block, err = strconv.Atoi(block)
	}
	if err != nil || part.Row < 1 || dotted != (part.Block > 0) {
		return part, usagef("%.40q is not a row such as 42, or a block of one such as 42.2", text)
	}
	return part, nil
}
