package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/gitdir"
	"taskhost/host/wire"
	"taskhost/projections"
)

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
		defer a.noteGaps("Not shown", diff.Gaps)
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
	cmd.Args = cobra.ArbitraryArgs
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return a.completeTask(cmd, args, typed)
	}
	cmd.Flags().StringVar(&which.Run, "run", "", "only the run or revert with this `RECEIPT`, or a unique start or end of it")
	cmd.Flags().BoolVar(&which.LastRun, "last", false, "only the latest run that changed a file")
	cmd.Flags().BoolVar(&which.Doubtful, "doubtful", false, "also the changes that may be another task's or your own")
	cmd.MarkFlagsMutuallyExclusive("run", "last")
	a.jsonFlag(cmd)
}

// connectChanges joins the host and fills in which from the arguments [TASK] [PATH...].
// A relative path starts at the working directory if that is inside the task's
// folder. Otherwise it starts at the task's folder.
func (a *app) connectChanges(cmd *cobra.Command, args []string, which *wire.Changes) (*client.Client, error) {
	c, err := a.connect(cmd.Context())
	if err != nil {
		return nil, err
	}
	which.Task, which.Paths, err = taskAndPaths(cmd, c, args)
	var state projections.State
	if err == nil && len(which.Paths) > 0 {
		state, err = stateOf(cmd.Context(), c, which.Task)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	// Either may be spelt through a symbolic link. One that has gone is "", and has no relation to the other.
	here, _ := folderOn(c, ".")
	folder, _ := folderOn(c, state.Folder)
	if within, err := filepath.Rel(folder, here); err == nil && filepath.IsLocal(within) {
		for i, path := range which.Paths {
			if !filepath.IsAbs(path) {
				which.Paths[i] = filepath.Join(state.Folder, within, path)
			}
		}
	}
	return c, nil
}

// taskAndPaths reads [TASK] [PATH...]. No task is named if there is no argument before "--", or if the
// first is a path. It is then the task that runs this command, or else this folder's latest.
func taskAndPaths(cmd *cobra.Command, c *client.Client, args []string) (event.ID, []string, error) {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 && !strings.ContainsAny(args[0], `./\`) {
		_, absent := os.Lstat(args[0])
		task, err := resolve(cmd.Context(), c, args[0])
		// A file's short name, such as "a", can also be the end of some task's id by chance.
		if absent != nil || err == nil && len(args[0]) >= len(term.ShortID(task)) {
			return task, args[1:], err
		}
	}
	if own := os.Getenv(wire.TaskVariable); own != "" && c.Machine() == "" {
		task, err := resolve(cmd.Context(), c, own)
		return task, args, err
	}
	task, err := latestHere(cmd.Context(), c)
	return task, args, err
}

// latestHere returns the latest task of the working directory, or else of the nearest folder above it in its repository.
func latestHere(ctx context.Context, c *client.Client) (event.ID, error) {
	here, err := folderOn(c, ".")
	if err != nil {
		return event.ID{}, err
	}
	folders := []string{here}
	if inCheckout := gitdir.Climb(here); inCheckout != nil && c.Machine() == "" {
		folders = inCheckout
	}
	for _, folder := range folders {
		if task, err := latestTask(ctx, c, folder); !errors.Is(err, errNoTaskHere) {
			return task, err
		}
	}
	return event.ID{}, fmt.Errorf("%w in %s; name one, or list them with taskhost ls", errNoTaskHere, here)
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
		rows = append(rows, term.Cells(f.Status, "+"+strconv.Itoa(f.Added), "-"+strconv.Itoa(f.Removed), statName(f)))
	}
	return term.Table(a.stdout, nil, rows)
}

// statName returns a file's name with whatever its line counts do not tell.
func statName(f wire.FileDiff) string {
	name := f.Name
	if f.From != "" {
		name = f.From + " -> " + name
	}
	var remarks []string
	if f.Binary {
		remarks = append(remarks, "binary")
	}
	if f.OldMode != f.Mode && f.OldMode != "" && f.Mode != "" {
		remarks = append(remarks, "mode "+f.OldMode+" -> "+f.Mode)
	}
	if f.Private {
		remarks = append(remarks, "not shown")
	}
	if f.Doubt != "" {
		remarks = append(remarks, "perhaps not the task's: "+f.Doubt)
	}
	if len(remarks) == 0 {
		return name
	}
	return name + " (" + strings.Join(remarks, "; ") + ")"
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

// noteGaps says what a diff or a revert leaves out.
func (a *app) noteGaps(heading string, gaps wire.Gaps) {
	for _, f := range gaps.Left {
		a.notef("%s: %s: %s.", heading, term.Line(f.Name), term.Line(f.Why))
	}
	for _, note := range gaps.Notes {
		a.notef("%s", term.Line(note))
	}
	a.noteSteps(heading+": whatever these steps changed.", gaps.Unrecorded)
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
