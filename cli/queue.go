package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func queueCommand(a *app) *cobra.Command {
	var remove []string
	var empty, resume bool
	var edit, text string
	cmd := &cobra.Command{
		Use:   "queue TASK",
		Short: "List, edit, remove or continue the messages that wait",
		Long: `List, edit, remove or continue the messages that wait in a task's queue.

A crash, a failed run or "taskhost stop" holds the queue until you continue it.
A new message runs ahead of held ones and leaves them held.`,
		Example: `  taskhost queue 7W9YB2CD
  taskhost queue 7W9YB2CD --remove 4E8N6Z3V --continue
  taskhost queue 7W9YB2CD --edit 4E8N6Z3V --text 'and update the changelog'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	cmd.Flags().StringSliceVar(&remove, "remove", nil, "withdraw the message with this `RECEIPT`, or a unique start or end of it")
	cmd.Flags().BoolVar(&empty, "clear", false, "withdraw every message")
	cmd.Flags().BoolVar(&resume, "continue", false, "let the held messages run")
	cmd.Flags().StringVar(&edit, "edit", "", "give the message with this `RECEIPT` another --text; it keeps its place")
	cmd.Flags().StringVar(&text, "text", "", "the edited message's `TEXT`")
	cmd.MarkFlagsMutuallyExclusive("remove", "clear")
	cmd.MarkFlagsRequiredTogether("edit", "text")
	a.jsonFlag(cmd)
	cmd.RunE = a.onTask(func(ctx context.Context, c *client.Client, task event.ID, _ []string) error {
		state, err := stateOf(ctx, c, task)
		if err != nil {
			return err
		}
		if edit != "" {
			m, err := named(edit, "queued message", state.Queue, messageID)
			if err != nil {
				return err
			}
			if _, err := client.Call(ctx, c, wire.EditQueued, wire.EditRequest{Task: task, Message: m.ID, Text: text}); err != nil {
				return err
			}
		} else if len(remove) == 0 && !empty && !resume {
			return a.printQueue(&state)
		}
		var unwanted []projections.Message
		if empty {
			unwanted = state.Queue
		}
		for _, text := range remove {
			m, err := named(text, "queued message", state.Queue, messageID)
			if err != nil {
				return err
			}
			unwanted = append(unwanted, m)
		}
		if err := a.withdraw(ctx, c, task, unwanted); err != nil || !resume {
			return err
		}
		if _, err = client.Call(ctx, c, wire.ContinueQueue, wire.TaskRequest{Task: task}); err == nil {
			a.notef("The queue goes on. Follow it with: %s attach %s", a.program(), term.ShortID(task))
		}
		return err
	})
	return cmd
}

func messageID(m projections.Message) event.ID { return m.ID }

func (a *app) withdraw(ctx context.Context, c *client.Client, task event.ID, messages []projections.Message) error {
	for _, m := range messages {
		result, err := client.Call(ctx, c, wire.Cancel, wire.CancelRequest{Task: task, Message: m.ID, IfQueued: true})
		if err != nil {
			return err
		}
		if result.Effect != wire.CancelWithdrawn {
			return fmt.Errorf("message %s has already left the queue", m.ID)
		}
		a.notef("Withdrew: %s", term.Truncate(term.Line(term.Message(&m)), 60))
	}
	return nil
}

func (a *app) printQueue(state *projections.State) error {
	type queued struct {
		Task    event.ID `json:"task"`
		Receipt event.ID `json:"receipt"`
		projections.Message
	}
	queue := mapped(state.Queue, func(m projections.Message) queued { return queued{state.Task, m.ID, m} })
	return printList(a, queue, []string{"RECEIPT", "STATE", "FROM", "MESSAGE"}, "The queue is empty.", func(m queued) []term.Cell {
		return term.Cells(term.ShortID(m.ID), term.QueueState(&m.Message), m.By.Client, term.Message(&m.Message))
	})
}
