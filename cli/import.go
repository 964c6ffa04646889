package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/wire"
	"taskhost/host/wire/archive"
)

func importCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Restore a task from an archive",
		Long: `Restore a task from an archive made by "taskhost export --json", and print its id.
FILE may be - for standard input.

The task brings no permissions and no queued work. Importing it again changes nothing.`,
		Example: `  taskhost import task.jsonl
  ssh laptop taskhost export --json TASK | taskhost import -`,
		Args: cobra.ExactArgs(1),
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		file, err := a.openArchive(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		c, err := a.connect(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		progress := term.StartProgress(a.stderr, "Importing")
		task, err := importFrom(ctx, c, file)
		progress.Stop()
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", file.Name(), err)
		case a.json:
			return a.printJSON(task)
		case task.Existed:
			a.notef("The task is here already; nothing changed.")
		default:
			a.notef("Imported %q, in %s.", term.Line(task.Title), term.Line(term.Path(task.Folder)))
		}
		return a.printf("%s", task.Task)
	}
	return cmd
}

// openArchive opens a FILE argument, which is standard input if it is "-".
func (a *app) openArchive(name string) (*os.File, error) {
	if name == "-" {
		return a.stdin, nil
	}
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder, not an archive", name)
	}
	return os.Open(name)
}

// importFrom hands the host a private copy, since a name such as /dev/fd/63 means nothing to another process.
func importFrom(ctx context.Context, c *client.Client, in io.Reader) (result wire.ImportResult, err error) {
	copied, err := os.CreateTemp("", "taskhost-import-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.Remove(copied.Name())) }()
	_, err = term.Interruptible(ctx, func() (int64, error) { return copyArchive(copied, in) })
	if err := cmp.Or(err, copied.Close()); err != nil {
		return result, err
	}
	path, err := filepath.Abs(copied.Name())
	if err != nil {
		return result, err
	}
	return client.Call(ctx, c, wire.Import, wire.ImportRequest{Path: path})
}

// copyArchive refuses input that is no archive before it copies more than the start.
func copyArchive(to io.Writer, from io.Reader) (int64, error) {
	if _, err := archive.NewReader(io.TeeReader(from, to)); err != nil {
		return 0, err
	}
	return io.Copy(to, from)
}
