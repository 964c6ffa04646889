package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/remote"
	"taskhost/host/wire"
	"taskhost/projections"
)

func rmCommand(a *app) *cobra.Command {
	var before time.Time
	cmd := &cobra.Command{
		Use:   "rm TASK...",
		Short: "Delete tasks for good",
		Long: `Delete tasks for good: their text leaves every file of the profile and the space
is given back. A run is cancelled first. Forks, child tasks and backups that may
still hold some of the text are listed.`,
		Example: `  taskhost rm TASK
  taskhost rm --older-than 90d`,
		ValidArgsFunction: a.completeTask(),
	}
	momentFlag(cmd, &before, "older-than", "delete the idle tasks not active for this `AGE`, such as 90d, or since a date", 0)
	a.yesFlag(cmd)
	a.jsonFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if (len(args) == 0) == before.IsZero() {
			return usagef("name the tasks to delete, or give --older-than, but not both")
		}
		return nil
	}
	cmd.RunE = a.onHost(func(ctx context.Context, c *client.Client, args []string) error {
		tasks, err := tasksToDelete(ctx, c, args, before)
		if err != nil {
			return err
		} else if len(tasks) == 0 {
			a.notef("No idle task is that old.")
			return nil
		}
		if a.json || !a.yes || len(args) == 0 {
			if err := a.printTasks(tasks); err != nil {
				return err
			}
		}
		if err := a.confirm(ctx, fmt.Sprintf("Delete %s for good?", term.Count(len(tasks), "task"))); err != nil {
			return err
		}
		return a.remove(ctx, c, tasks)
	})
	return cmd
}

// tasksToDelete returns the named tasks, or with none the old ones.
func tasksToDelete(ctx context.Context, c *client.Client, names []string, before time.Time) (tasks []projections.Summary, err error) {
	if len(names) == 0 {
		return oldTasks(ctx, c, before)
	}
	for _, name := range names {
		id, err := resolve(ctx, c, name)
		if err != nil {
			return nil, err
		}
		state, err := stateOf(ctx, c, id)
		task := state.Summary()
		if errors.Is(err, wire.Damaged) {
			task = projections.Summary{Task: id, State: projections.Idle, Damage: err.Error()}
		} else if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(tasks, func(t projections.Summary) bool { return t.Task == id }) {
			tasks = append(tasks, task)
		}
	}
	return tasks, nil
}

// oldTasks returns the idle tasks last active before a time, including those that an editor opened and never used.
func oldTasks(ctx context.Context, c *client.Client, before time.Time) (tasks []projections.Summary, err error) {
	for _, empty := range []bool{false, true} {
		listed, _, err := listTasks[projections.Summary](ctx, c, wire.ListRequest{Before: before, Empty: empty}, 0)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, listed...)
	}
	return slices.DeleteFunc(tasks, func(t projections.Summary) bool { return t.State != projections.Idle }), nil
}

func (a *app) remove(ctx context.Context, c *client.Client, tasks []projections.Summary) error {
	var request wire.DeleteRequest
	for _, t := range tasks {
		request.Tasks = append(request.Tasks, t.Task)
		if t.Damage == "" {
			request.Seen = append(request.Seen, wire.SeenTask{Task: t.Task, State: t.State, Messages: t.Messages, Updated: t.Updated})
		}
	}
	progress := term.StartProgress(a.stderr, "Deleting")
	left, err := client.Call(ctx, c, wire.DeleteMany, request)
	progress.Stop()
	if err != nil {
		return err
	}
	a.notef("Deleted %s.", term.Count(len(tasks)-len(left.Kept), "task"))
	for _, id := range left.Tasks {
		a.notef("Task %s, a fork, origin, parent or child, may still hold some of the text.", id)
	}
	for _, path := range left.Backups {
		a.notef("The backup %s may still hold the text.", term.Line(path))
	}
	for _, path := range left.Worktrees {
		a.notef("The worktree %s was kept: it has unsaved work, or another task is in it.", term.Line(path))
	}
	if len(left.Removal) > 0 {
		a.notef("When you no longer need that work, remove it with:")
	}
	for _, command := range left.Removal {
		for i, word := range command {
			command[i] = remote.Quote(term.Safe(word))
		}
		a.notef("  %s", strings.Join(command, " "))
	}
	if len(left.Kept) > 0 {
		return fmt.Errorf("these tasks were used after they were listed, and were kept: %s", left.Kept)
	}
	return nil
}
