package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func cancelCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel TASK [RECEIPT]",
		Short: "Stop a task's run",
		Long: `Stop the run that a task has now, and wait for it to end. Queued messages go on.

With a message's RECEIPT, only that message is touched: it is stopped if it runs,
withdrawn if it is queued, and left alone if it has finished.`,
		Example:           "  taskhost cancel 7W9YB2CD",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeTask(),
	}
	a.jsonFlag(cmd)
	cmd.RunE = a.onTask(func(ctx context.Context, c *client.Client, task event.ID, args []string) error {
		state, err := stateOf(ctx, c, task)
		if err != nil {
			return err
		}
		message := state.Run.ID()
		if len(args) > 0 {
			message, err = messageOf(&state, args[0])
			if err != nil {
				return err
			}
		}
		result := wire.CancelResult{Effect: wire.CancelNothing}
		if !message.IsZero() {
			result, err = client.Call(ctx, c, wire.Cancel, wire.CancelRequest{Task: task, Message: message})
			if err != nil {
				return err
			}
		}
		said := "Nothing to cancel."
		switch result.Effect {
		case wire.CancelWithdrawn:
			said = "Withdrew the message."
		case wire.CancelStopping:
			end, err := a.awaitEnd(ctx, c, &state, message)
			if err != nil {
				return err
			}
			said = "The run ended: " + string(end.Outcome) + "."
		case wire.CancelNothing:
		}
		if a.json {
			return a.printJSON(struct {
				Task    event.ID `json:"task"`
				Message event.ID `json:"message,omitzero"`
				wire.CancelResult
			}{task, message, result})
		}
		a.notef("%s", said)
		return nil
	})
	return cmd
}

// messageOf reads a receipt. A message that is queued or running can also be
// named by the start or the end of its receipt, as `queue` prints it.
func messageOf(state *projections.State, text string) (event.ID, error) {
	if receipt, err := event.ParseID(text); err == nil {
		return receipt, nil
	}
	open := slices.Clone(state.Queue)
	if state.Run != nil {
		open = append(open, state.Run.Message)
	}
	m, err := named(text, "running or queued message", open, messageID)
	return m.ID, err
}

// awaitEnd waits for a run to end. The run must still be open in state.
func (a *app) awaitEnd(ctx context.Context, c *client.Client, state *projections.State, run event.ID) (*event.RunEnded, error) {
	defer term.StartProgress(a.stderr, "Cancelling").Stop()
	sub, err := c.Follow(ctx, wire.FollowRequest{Task: state.Task, From: &state.Cursor, Raw: true})
	if err != nil {
		return nil, err
	}
	defer sub.Close()
	for {
		update, err := sub.Next(ctx)
		if err != nil {
			return nil, err
		}
		for _, e := range update.Events {
			if end, ok := e.Data.(*event.RunEnded); ok && end.Run == run {
				return end, nil
			}
		}
	}
}
