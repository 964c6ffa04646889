package cli

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/follow"
	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

// taskFile is what diff prints for each file with --json.
type taskFile struct {
	Task event.ID `json:"task"`
	wire.FileDiff
}

func diffCommand(a *app) *cobra.Command {
	var which wire.Changes
	var stat bool
	cmd := &cobra.Command{
		Use:   "diff [TASK] [PATH...]",
		Short: "Show what a task or a run changed in files",
		Long: `Show what a task or a run changed in files, as a patch, whatever made the
change. With no TASK it takes this folder's latest.

For a task with a worktree it shows everything that differs from the commit
that the worktree began at, whatever made the change.`,
		Example: `  taskhost diff
  taskhost diff 7W9YB2CD --last --stat`,
	}
	a.changesFlags(cmd, &which)
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files, without their patches")
	cmd.RunE = a.onChanges(cmd, &which, func(ctx context.Context, c *client.Client) error {
		diff, err := client.Call(ctx, c, wire.Diff, wire.DiffRequest{Changes: which})
		if err != nil {
			return err
		}
		if w := diff.Worktree; w != nil && !a.json {
			a.notef("Worktree %s, branch %s, since %.10s", term.Line(term.Path(w.Path)), term.Line(w.Branch), term.Line(w.Base))
		}
		defer a.noteLines(follow.GapLines("Not shown", diff.Gaps))
		switch {
		case a.json:
			return printJSONLines(a, mapped(diff.Files, func(f wire.FileDiff) taskFile { return taskFile{which.Task, f} }))
		case len(diff.Files) == 0:
			a.notef("No changes.")
			return nil
		case stat:
			return term.Table(a.stdout, nil, mapped(diff.Files, statRow))
		}
		return a.printPatches(diff.Files)
	})
	return cmd
}

// changesFlags gives cmd the arguments and flags that select some of a task's changes.
func (a *app) changesFlags(cmd *cobra.Command, which *wire.Changes) {
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.completeTask()(cmd, args, typed)
	}
	cmd.Flags().StringVar(&which.Run, "run", "", "only the run or revert with this `RECEIPT`, or a unique start or end of it")
	cmd.Flags().BoolVar(&which.LastRun, "last", false, "only the latest run that changed a file")
	cmd.Flags().BoolVar(&which.Doubtful, "doubtful", false, "also the changes that may be another task's or your own")
	cmd.MarkFlagsMutuallyExclusive("run", "last")
	a.jsonFlag(cmd)
}

// onChanges is [app.onHost] for a command that takes [TASK] [PATH...], from which it fills in which.
// A relative path starts at the working directory if that is inside the task's
// folder. Otherwise it starts at the task's folder.
func (a *app) onChanges(cmd *cobra.Command, which *wire.Changes, body func(context.Context, *client.Client) error) runE {
	return a.onHost(func(ctx context.Context, c *client.Client, args []string) (err error) {
		which.Task, which.Paths, err = taskAndPaths(cmd, c, args)
		var state projections.State
		if err == nil && len(which.Paths) > 0 {
			state, err = stateOf(ctx, c, which.Task)
		}
		if err != nil {
			return err
		}
		// Links are resolved in both folders. A folder that has gone is "", which is inside no other.
		here, _ := folderOn(c, ".")
		folder, _ := folderOn(c, state.Folder)
		if within, err := filepath.Rel(folder, here); err == nil && filepath.IsLocal(within) {
			for i, path := range which.Paths {
				if !filepath.IsAbs(path) {
					which.Paths[i] = filepath.Join(state.Folder, within, path)
				}
			}
		}
		return body(ctx, c)
	})
}

// taskAndPaths reads [TASK] [PATH...]. No task is named if there is no argument before "--", or if the
// first is a path.
func taskAndPaths(cmd *cobra.Command, c *client.Client, args []string) (event.ID, []string, error) {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 && !strings.ContainsAny(args[0], `./\`) {
		_, absent := os.Lstat(args[0])
		task, err := resolve(cmd.Context(), c, args[0])
		// A file's short name, such as "a", can also be the end of some task's id by chance.
		if absent != nil || err == nil && len(args[0]) >= len(term.ShortID(task)) {
			return task, args[1:], err
		}
	}
	task, err := taskOrLatest(cmd.Context(), c, nil)
	return task, args, err
}

// statRow describes a changed file: its status, its line counts, and its name with whatever those do not tell.
func statRow(f wire.FileDiff) []term.Cell {
	name, remarks := f.Name, f.Traits()
	if f.From != "" {
		name = f.From + " -> " + name
	}
	if f.Private {
		remarks = append(remarks, "not shown")
	}
	if f.Doubt != "" {
		remarks = append(remarks, "perhaps not the task's: "+f.Doubt)
	}
	if len(remarks) > 0 {
		name += " (" + strings.Join(remarks, "; ") + ")"
	}
	return term.Cells(f.Status, "+"+strconv.Itoa(f.Added), "-"+strconv.Itoa(f.Removed), name)
}

// printPatches gives a file or pipe the exact bytes, for git apply. It fails if a
// patch is missing, unless that is of a private file.
func (a *app) printPatches(files []wire.FileDiff) (incomplete error) {
	for _, f := range files {
		if f.Doubt != "" {
			a.notef("The change to %s is perhaps not the task's: %s.", term.Line(f.Name), term.Line(f.Doubt))
		}
		patch := f.Patch
		switch {
		case f.Omitted != "":
			a.notef("%s is left out: %s.", term.Line(f.Name), term.Line(f.Omitted))
			if !f.Private {
				incomplete = exitFailed
			}
		case term.Is(a.stdout):
			patch = term.Patch(term.StyleFor(a.stdout), patch)
		case f.Exact != nil:
			patch = string(f.Exact)
		}
		if _, err := io.WriteString(a.stdout, patch); err != nil {
			return err
		}
	}
	return incomplete
}
