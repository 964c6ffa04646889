package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func exportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export TASK",
		Short: "Print a task as Markdown, or with --json as an archive",
		Long: `Print a task as Markdown. With --json, print an archive of all its events and
attachments, which "taskhost import" restores.`,
		Example: `  taskhost export TASK > notes.md
  taskhost export --json TASK > task.jsonl`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	a.jsonFlag(cmd)
	cmd.RunE = a.onTask(func(ctx context.Context, c *client.Client, task event.ID, _ []string) error {
		out := &exported{to: a.stdout, safe: !a.json || term.Is(a.stdout)}
		if !term.Is(a.stdout) {
			out.progress = term.StartProgress(a.stderr, "Exporting")
			defer out.progress.Stop()
		}
		if a.json {
			return client.Export(ctx, c, task, out)
		}
		return client.ExportMarkdown(ctx, c, task, out)
	}, wire.Observe)
	return cmd
}

// exported is where an export goes. Control characters are taken out of Markdown
// even when it goes to a file, because the file is likely to be printed later.
type exported struct {
	to       io.Writer
	safe     bool
	progress *term.Progress
	size     int64
}

func (e *exported) Write(text []byte) (int, error) {
	e.size += int64(len(text))
	if e.progress != nil {
		e.progress.Setf("Exporting, %s", term.Bytes(e.size))
	}
	if !e.safe {
		return e.to.Write(text)
	}
	_, err := io.WriteString(e.to, term.Safe(string(text)))
	return len(text), err
}
