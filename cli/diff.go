package cli

import (
	"io"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func init() { register("diff", groupHistory, diffCommand) }

func diffCommand(a *app) *cobra.Command {
	var which wire.Changes
	var stat bool
	cmd := &cobra.Command{
		Use:   "diff TASK [PATH...]",
		Short: "Show what a task or a run changed in files",
		Long: `Show what a task or a run changed through the file tools, as a patch.

For a task with a worktree it shows everything that differs from the commit
that the worktree began at, whatever made the change.`,
		Example: `  taskhost diff 7W9YB2CD
  taskhost diff 7W9YB2CD --last --stat`,
	}
	a.changesFlags(cmd, &which)
	cmd.Flags().BoolVar(&stat, "stat", false, "list the files, without their patches")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.connectChanges(cmd, args, &which)
		if err != nil {
			return err
		}
		defer c.Close()
		diff, err := client.Call(cmd.Context(), c, wire.Diff, wire.DiffRequest{Changes: which})
		if err != nil {
			return err
		}
		if w := diff.Worktree; w != nil && !a.json {
			a.notef("Worktree %s, branch %s, since %.10s", term.Line(term.Path(w.Path)), term.Line(w.Branch), term.Line(w.Base))
		}
		defer a.noteSteps("Not shown: whatever these steps changed.", diff.Unrecorded)
		switch {
		case a.json:
			return a.printFileDiffs(which.Task, diff.Files)
		case len(diff.Files) == 0:
			a.notef("No changes.")
			return nil
		case stat:
			return a.printStat(diff.Files)
		}
		return a.printPatches(diff.Files)
	}
	return cmd
}

// changesFlags gives cmd the arguments and flags that select some of a task's changes.
func (a *app) changesFlags(cmd *cobra.Command, which *wire.Changes) {
	cmd.Args = cobra.MinimumNArgs(1)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.completeTask(cmd, args, typed)
	}
	cmd.Flags().StringVar(&which.Run, "run", "", "only the run or revert with this `RECEIPT`, or a unique start or end of it")
	cmd.Flags().BoolVar(&which.LastRun, "last", false, "only the latest run that changed a file")
	cmd.MarkFlagsMutuallyExclusive("run", "last")
	a.jsonFlag(cmd)
}

// connectChanges joins the host and fills in which from the arguments TASK [PATH...].
// A relative path starts at the working directory if that is inside the task's
// folder. Otherwise it starts at the task's folder.
func (a *app) connectChanges(cmd *cobra.Command, args []string, which *wire.Changes) (*client.Client, error) {
	c, task, err := a.connectTask(cmd.Context(), args[0])
	which.Task, which.Paths = task, args[1:]
	if err != nil || len(which.Paths) == 0 {
		return c, err
	}
	state, err := stateOf(cmd.Context(), c, task)
	if err != nil {
		c.Close()
		return nil, err
	}
	// Either may be spelt through a symbolic link. One that has gone is "", and has no relation to the other.
	here, _ := folderOf(".")
	folder, _ := folderOf(state.Folder)
	if within, err := filepath.Rel(folder, here); err == nil && filepath.IsLocal(within) {
		for i, path := range which.Paths {
			if !filepath.IsAbs(path) {
				which.Paths[i] = filepath.Join(state.Folder, within, path)
			}
		}
	}
	return c, nil
}

func (a *app) printFileDiffs(task event.ID, files []wire.FileDiff) error {
	for _, f := range files {
		if err := a.printJSON(struct {
			Task event.ID `json:"task"`
			wire.FileDiff
		}{task, f}); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printStat(files []wire.FileDiff) error {
	var rows [][]term.Cell
	for _, f := range files {
		rows = append(rows, term.Cells(f.Status, "+"+strconv.Itoa(f.Added), "-"+strconv.Itoa(f.Removed), f.Name))
	}
	return term.Table(a.stdout, nil, rows)
}

// printPatches gives a file or pipe the exact bytes, for git apply. It fails if a patch is missing.
func (a *app) printPatches(files []wire.FileDiff) (incomplete error) {
	for _, f := range files {
		patch := f.Patch
		switch {
		case f.Omitted != "":
			a.notef("%s is left out: %s.", term.Line(f.Name), f.Omitted)
			incomplete = exitFailed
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

// noteSteps names the steps whose changes are not in the log.
func (a *app) noteSteps(heading string, steps []wire.Step) {
	const most = 20
	if len(steps) == 0 {
		return
	}
	a.notef("%s", heading)
	if earlier := len(steps) - most; earlier > 0 {
		a.notef("  (%d earlier ones)", earlier)
		steps = steps[earlier:]
	}
	for _, step := range steps {
		a.notef("  revision %d: %s", step.Revision, term.Line(step.Title))
	}
}
