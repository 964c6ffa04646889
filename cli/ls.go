package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math"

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
	var here, all, allHosts bool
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
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		clipped := limit == 0 && !all && !a.json && term.Is(a.stdout)
		if clipped {
			limit = screenful
		}
		if allHosts {
			return a.listAllHosts(ctx, limit)
		}
		c, err := a.connect(ctx, wire.Observe)
		if err != nil {
			return err
		}
		defer c.Close()
		req := wire.ListRequest{WaitingFirst: true}
		if here {
			req.Project, err = c.Abs("")
			if err != nil {
				return err
			}
		}
		if a.json {
			out := bufio.NewWriterSize(a.stdout, 64<<10)
			_, err := eachTask(ctx, c, req, limit, func(t json.RawMessage) error { return term.WriteJSON(out, t) })
			return cmp.Or(err, out.Flush())
		}
		var rows [][]term.Cell
		row := a.taskRow()
		more, err := eachTask(ctx, c, req, limit, func(t projections.Summary) error {
			rows = append(rows, row(t))
			return nil
		})
		if err != nil {
			return err
		} else if len(rows) == 0 {
			a.notef("No tasks yet. Start one with: taskhost run")
			return nil
		}
		if err = term.Table(a.stdout, taskHeader, rows); clipped && more {
			a.notef("There are older tasks; --all lists them.")
		}
		return err
	}
	return cmd
}

// eachTask calls fn with the listed tasks, up to limit if that is not 0, and
// reports whether there are more. The host reads a page while fn has the one before.
func eachTask[T any](ctx context.Context, c *client.Client, req wire.ListRequest, limit uint, fn func(T) error) (more bool, err error) {
	const pageSize = 500
	type page struct {
		Tasks json.RawMessage `json:"tasks"`
		Next  string          `json:"next"`
	}
	pages := make(chan page, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pages)
		for left := cmp.Or(limit, math.MaxUint); left > 0; left -= uint(req.Limit) {
			req.Limit = int(min(left, pageSize))
			p, err := client.Call(ctx, c, wire.Method[wire.ListRequest, page](wire.List), req)
			if err != nil {
				return err
			}
			select {
			case pages <- p:
			case <-ctx.Done():
				return ctx.Err()
			}
			req.After, more = p.Next, p.Next != ""
			if !more {
				break
			}
		}
		return nil
	})
	group.Go(func() error {
		var tasks []T
		for p := range pages {
			err := rpc.Unmarshal(p.Tasks, &tasks)
			for i := 0; i < len(tasks) && err == nil; i++ {
				err = fn(tasks[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	err = group.Wait()
	return more, err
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
