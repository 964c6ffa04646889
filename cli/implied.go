package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/gitdir"
	"taskhost/host/wire"
	"taskhost/projections"
)

// givenTask returns the text that names a command's task: its first argument,
// or else the id of the task that runs the command. It is empty if there is neither.
func givenTask(c *client.Client, args []string) string {
	if len(args) > 0 {
		return args[0]
	}
	if c.Machine() != "" {
		return ""
	}
	return os.Getenv(wire.TaskVariable)
}

// taskOrLatest resolves an optional TASK. Without one it takes this folder's latest task.
func taskOrLatest(ctx context.Context, c *client.Client, args []string) (event.ID, error) {
	if text := givenTask(c, args); text != "" || len(args) > 0 {
		return resolve(ctx, c, text)
	}
	return latestHere(ctx, c)
}

// taskWithWorktree resolves the optional TASK of land and discard. Without one it takes this folder's
// only task that has a worktree. It never picks among several, since which is the latest changes as they run.
func (a *app) taskWithWorktree(ctx context.Context, c *client.Client, args []string) (event.ID, error) {
	if text := givenTask(c, args); text != "" || len(args) > 0 {
		return resolve(ctx, c, text)
	}
	folders, err := foldersHere(c)
	if err != nil {
		return event.ID{}, err
	}
	var found []projections.Summary
	for _, folder := range folders {
		tasks, _, err := listTasks[projections.Summary](ctx, c, wire.ListRequest{Project: folder}, 0)
		if err != nil {
			return event.ID{}, err
		}
		found = append(found, slices.DeleteFunc(tasks, func(t projections.Summary) bool { return t.Worktree == "" || !t.Parent.IsZero() })...)
	}
	lines := mapped(found, func(t projections.Summary) string { return term.ShortID(t.Task) + "  " + term.Line(t.Title) })
	switch len(found) {
	case 0:
		return event.ID{}, fmt.Errorf("no task in %s has a worktree; taskhost ls lists the tasks", folders[0])
	case 1:
		a.notef("Task %s", lines[0])
		return found[0].Task, nil
	}
	return event.ID{}, usagef("%d tasks here have a worktree; name one:\n  %s", len(found), strings.Join(lines, "\n  "))
}

// checkTaskGiven refuses the flags of land and discard that are about a worktree which may be gone, unless TASK is given.
func checkTaskGiven(cmd *cobra.Command, args []string) error {
	for _, flag := range []string{"undo", "receipt"} {
		if len(args) == 0 && cmd.Flags().Changed(flag) {
			return usagef("--%s needs a TASK", flag)
		}
	}
	return nil
}

// foldersHere returns the working directory, and then the folders above it in its repository.
func foldersHere(c *client.Client) ([]string, error) {
	here, err := folderOn(c, ".")
	if inCheckout := gitdir.Climb(here); err == nil && inCheckout != nil && c.Machine() == "" {
		return inCheckout, nil
	}
	return []string{here}, err
}

// latestHere returns the latest task of the first of [foldersHere] that has one.
func latestHere(ctx context.Context, c *client.Client) (event.ID, error) {
	folders, err := foldersHere(c)
	if err != nil {
		return event.ID{}, err
	}
	for _, folder := range folders {
		if task, err := latestTask(ctx, c, folder); !errors.Is(err, errNoTaskHere) {
			return task, err
		}
	}
	return event.ID{}, fmt.Errorf("%w in %s; name one, or list them with taskhost ls", errNoTaskHere, folders[0])
}

var errNoTaskHere = errors.New("there is no task")

// latestTask returns the task that a person last worked on in a folder.
func latestTask(ctx context.Context, c *client.Client, folder string) (event.ID, error) {
	for req := (wire.ListRequest{Project: folder}); ; {
		page, err := client.Call(ctx, c, wire.List, req)
		if err != nil {
			return event.ID{}, err
		}
		for _, t := range page.Tasks {
			if t.Parent.IsZero() {
				return t.Task, nil
			}
		}
		req.After = page.Next
		if req.After == "" {
			return event.ID{}, fmt.Errorf("%w in %s to continue", errNoTaskHere, folder)
		}
	}
}
