package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"taskhost/cli/term"
	"taskhost/eventlog/json"
	"taskhost/host/client"
	"taskhost/host/rpc"
	"taskhost/host/wire"
	"taskhost/projections"
)

func lsCommand(a *app) *cobra.Command {
	const screenful = 30
	var here, all, allHosts, clipped bool
	var limit uint
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List tasks, those that wait for you first",
		Example: `  taskhost ls --here
  taskhost ls --json | jq -r 'select(.state == "waiting").task'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&here, "here", false, "only the tasks of this folder")
	cmd.Flags().BoolVarP(&all, "all", "a", false, fmt.Sprintf("on a terminal, list more than %d", screenful))
	cmd.Flags().UintVarP(&limit, "limit", "n", 0, "list at most `N`")
	cmd.Flags().BoolVar(&allHosts, "all-hosts", false, "also the tasks of every machine in the config")
	cmd.MarkFlagsMutuallyExclusive("here", "all-hosts")
	a.jsonFlag(cmd)
	// A table's rows are all kept until it is printed, so collecting garbage frees little. Collecting
	// less often takes 15% off this process's CPU time for 10,000 tasks.
	cmd.PreRun = func(*cobra.Command, []string) { debug.SetGCPercent(400) }
	listOneHost := a.onHost(func(ctx context.Context, c *client.Client, _ []string) (err error) {
		req := wire.ListRequest{WaitingFirst: true}
		if here {
			req.Project, err = c.Abs("")
			if err != nil {
				return err
			}
		}
		if a.json {
			tasks, _, err := listTasks[json.RawMessage](ctx, c, req, limit)
			return cmp.Or(err, printJSONLines(a, tasks))
		}
		tasks, more, err := listTasks[projections.Summary](ctx, c, req, limit)
		if err != nil {
			return err
		}
		if clipped && more {
			defer a.notef("There are older tasks; --all lists them.")
		}
		return printList(a, tasks, taskHeader, "No tasks yet. Start one with: taskhost run", a.taskRow())
	}, wire.Observe)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		clipped = limit == 0 && !all && !a.json && term.Is(a.stdout)
		if clipped {
			limit = screenful
		}
		if allHosts {
			return a.listAllHosts(cmd.Context(), limit)
		}
		return listOneHost(cmd, args)
	}
	return cmd
}

// listTasks returns the listed tasks, up to limit if that is not 0, and reports whether there are more.
// T is a summary, or raw JSON for a caller that only prints them.
func listTasks[T any](ctx context.Context, c *client.Client, req wire.ListRequest, limit uint) (tasks []T, more bool, err error) {
	const pageSize = 500
	type page struct {
		Tasks json.RawMessage `json:"tasks"`
		Next  string          `json:"next"`
	}
	// A page is decoded while the host reads the next. That saves about a sixth of the time for 10,000 tasks.
	var decoding errgroup.Group
	var decoded []*[]T
	more = true
	for left := cmp.Or(limit, math.MaxUint); left > 0 && more; left -= uint(req.Limit) {
		req.Limit = int(min(left, pageSize))
		p, err := client.Call(ctx, c, wire.Method[wire.ListRequest, page](wire.List), req)
		if err != nil {
			return nil, false, errors.Join(err, decoding.Wait())
		}
		into := new([]T)
		decoding.Go(func() error { return rpc.Unmarshal(p.Tasks, into) })
		decoded, req.After, more = append(decoded, into), p.Next, p.Next != ""
	}
	err = decoding.Wait()
	return slices.Concat(mapped(decoded, func(tasks *[]T) []T { return *tasks })...), more, err
}

// printTasks prints a table of tasks, or with --json a line for each.
func (a *app) printTasks(tasks []projections.Summary) error {
	return printList(a, tasks, taskHeader, "", a.taskRow())
}

var taskHeader = []string{"TASK", "STATE", "ACTIVE", "FOLDER", "TITLE"}

// taskRow returns the function that makes a task's row in the table.
func (a *app) taskRow() func(projections.Summary) []term.Cell {
	style, terminal, folders := term.StyleFor(a.stdout), term.Is(a.stdout), map[string]string{}
	cyan, dim := style.Cyan, style.Dim
	return func(t projections.Summary) []term.Cell {
		id, folder := t.Task.String(), folders[t.Project]
		if folder == "" {
			folder = term.Path(t.Project)
			folders[t.Project] = folder
		}
		if terminal {
			id, folder = term.ShortID(t.Task), term.TruncateLeft(term.Line(folder), 24)
		}
		if t.Messages == 0 && t.Title == "" && t.Damage == "" {
			t.Title = "(no message)"
		}
		return []term.Cell{{Text: id, Paint: cyan}, term.Standing(style, t), {Text: term.Ago(t.Updated), Paint: dim}, {Text: folder, Paint: dim}, {Text: term.Subject(t)}}
	}
}
