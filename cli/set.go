package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func setCommand(a *app) *cobra.Command {
	var req wire.ChangeRequest
	var folders []string
	cmd := &cobra.Command{
		Use:   "set TASK",
		Short: "Show or change a task's title, folder and options",
		Long: `Show or change a task's title, folder and options.
A new mode applies at once, and the rest from the next run.`,
		Example: `  taskhost set 7W9YB2CD --title 'Flaky upload test'
  taskhost set 7W9YB2CD --mode edit
  taskhost set 7W9YB2CD --cwd ~/src/moved`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	cmd.Flags().StringVar(&req.Title, "title", "", "rename the task to `TITLE`")
	cmd.Flags().StringVar(&req.Folder, "cwd", "", "point the task at another `FOLDER`")
	cmd.Flags().StringArrayVar(&folders, "also", nil, "replace the further folders that tools may use by each `FOLDER` given; \"\" for none")
	a.optionFlags(cmd, &req.Options)
	a.tuningFlags(cmd, &req.Options)
	a.jsonFlag(cmd)
	cmd.RunE = a.onTask(func(ctx context.Context, c *client.Client, task event.ID, _ []string) (err error) {
		if req.Folder != "" {
			req.Folder, err = folderOn(c, req.Folder)
			if err != nil {
				return err
			}
		}
		if folders != nil {
			folders, err = foldersOn(c, folders)
			if err != nil {
				return err
			}
			req.Folders = new(append([]string{}, folders...)) // an empty list, unlike none, clears them
		}
		var state projections.State
		req.Task = task
		if req.IsEmpty() {
			state, err = stateOf(ctx, c, task)
		} else {
			state, err = client.Call(ctx, c, wire.Change, req)
		}
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(state.Summary())
		}
		return term.Table(a.stdout, nil, term.About(&state))
	})
	return cmd
}

// folderOf returns the absolute path of a folder that exists.
func folderOf(path string) (string, error) {
	folder, err := filepath.Abs(path)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if info, statErr := os.Stat(folder); err != nil || statErr != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %q", path)
	}
	return folder, nil
}

// folderOn is [folderOf] for a folder on the host's machine. If that is another, its host checks the folder.
func folderOn(c *client.Client, path string) (string, error) {
	if c.Machine() != "" {
		return c.Abs(path)
	}
	return folderOf(path)
}

func foldersOn(c *client.Client, paths []string) ([]string, error) {
	var folders []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		folder, err := folderOn(c, path)
		if err != nil {
			return nil, err
		}
		folders = append(folders, folder)
	}
	return folders, nil
}
