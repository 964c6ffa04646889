package cli

import (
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
		ValidArgsFunction: a.completeTask,
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "put it back")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		part, ok := parsePart(args[1])
		if !ok {
			return usagef("%.40q is not a row such as 42, or a block of one such as 42.2", args[1])
		}
		c, task, err := a.connectTask(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		defer c.Close()
		if _, err := client.Call(cmd.Context(), c, wire.Exclude, wire.ExcludeRequest{Task: task, Part: part, Excluded: !undo}); err != nil {
			return err
		}
		if undo {
			a.notef("%s is back in the model's context.", args[1])
		} else {
			a.notef("%s is out of the model's context; --undo puts it back.", args[1])
		}
		return nil
	}
	return cmd
}

func parsePart(text string) (part event.Part, ok bool) {
	row, block, dotted := strings.Cut(strings.TrimPrefix(text, "#"), ".")
	var err error
	part.Row, err = strconv.ParseInt(row, 10, 64)
	if err == nil && dotted {
		part.Block, err = strconv.Atoi(block)
	}
	return part, err == nil && part.Row > 0 && dotted == (part.Block > 0)
}
