package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/projections"
)

func init() { register(groupTasks, lsCommand) }

func lsCommand(a *app) *cobra.Command {
	const screenful = 30
	var here, all bool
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
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		c, err := a.connect(ctx, wire.Observe)
		if err != nil {
			return err
		}
		defer c.Close()
		req := wire.ListRequest{WaitingFirst: true, Limit: wire.MaxPage}
		if here {
			if req.Project, err = os.Getwd(); err != nil {
				return err
			}
		}
		clipped := limit == 0 && !all && !a.json && term.Is(a.stdout)
		if clipped {
			limit = screenful
		}
		var tasks []projections.Summary
		for more := true; more; {
			if limit > 0 {
				req.Limit = int(min(limit-uint(len(tasks)), wire.MaxPage))
			}
			page, err := client.Call(ctx, c, wire.List, req)
			if err != nil {
				return err
			}
			tasks, req.After = append(tasks, page.Tasks...), page.Next
			more = page.Next != "" && uint(len(tasks)) != limit
		}
		if len(tasks) == 0 && !a.json {
			a.notef("No tasks yet. Start one with: taskhost run")
			return nil
		}
		if err = a.printTasks(tasks); clipped && req.After != "" {
			a.notef("There are older tasks; --all lists them.")
		}
		return err
	}
	return cmd
}

// printTasks prints a table of tasks, or with --json a line for each.
func (a *app) printTasks(tasks []projections.Summary) error {
	if a.json {
		out := bufio.NewWriter(a.stdout)
		for _, t := range tasks {
			if err := term.WriteJSON(out, t); err != nil {
				return err
			}
		}
		return out.Flush()
	}
	style := term.StyleFor(a.stdout)
	rows := make([][]term.Cell, len(tasks))
	for i, t := range tasks {
		id, folder := t.Task.String(), term.Path(t.Project)
		if term.Is(a.stdout) {
			id, folder = term.ShortID(t.Task), term.TruncateLeft(term.Line(folder), 24)
		}
		rows[i] = []term.Cell{
			{Text: id, Paint: style.Cyan}, standing(style, t), {Text: term.Ago(t.Updated), Paint: style.Dim},
			{Text: folder, Paint: style.Dim}, {Text: t.Title},
		}
	}
	return term.Table(a.stdout, []string{"TASK", "STATE", "ACTIVE", "FOLDER", "TITLE"}, rows)
}

// standing says what a task is doing, or how its last run ended if that was badly.
func standing(style term.Style, t projections.Summary) term.Cell {
	cell := term.Cell{Text: string(t.State)}
	switch {
	case t.Damage != "":
		cell = term.Cell{Text: "damaged", Paint: style.Red}
	case t.State == projections.Waiting:
		cell.Paint = style.Yellow
	case t.State == projections.Running:
		cell.Paint = style.Green
	case cmp.Or(t.Outcome, event.Completed) != event.Completed:
		if cell.Text = string(t.Outcome); t.Outcome != event.Cancelled {
			cell.Paint = style.Red
		}
	}
	if t.Queued > t.Held {
		cell.Text += fmt.Sprintf(", %d queued", t.Queued-t.Held)
	}
	if t.Held > 0 {
		cell.Text += fmt.Sprintf(", %d held", t.Held)
	}
	return cell
}
