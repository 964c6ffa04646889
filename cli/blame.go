package cli

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/blame"
	"taskhost/cli/term"
	"taskhost/host/wire"
)

func blameCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "blame FILE[:LINE]",
		Short: "Show which task wrote each line of a file",
		Long: `Show the task, prompt, engine and step that wrote each line of a file.

A line is followed through later edits by anyone. One that no task wrote, or
that someone else has changed since, has no task.`,
		Example: `  taskhost blame src/main.go
  taskhost blame src/main.go:42`,
		Args: cobra.ExactArgs(1),
	}
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, only := splitLineNumber(args[0])
		request, err := blame.Read(name)
		if err != nil {
			return err
		}
		result, err := callOnce(cmd.Context(), a, wire.Blame, request)
		if err != nil {
			return err
		}
		lines := blame.Lines(request.Content, result)
		if name != args[0] {
			if only < 1 || only > len(lines) {
				return fmt.Errorf("%s has no line %d; it has %s", name, only, term.Count(len(lines), "line"))
			}
			lines = lines[only-1 : only]
		}
		return a.printBlame(lines)
	}
	return cmd
}

// splitLineNumber takes a line number off FILE:LINE, unless a file has that whole name.
func splitLineNumber(arg string) (name string, line int) {
	colon := strings.LastIndexByte(arg, ':')
	line, err := strconv.Atoi(arg[colon+1:])
	if _, missing := os.Lstat(arg); missing == nil || colon < 1 || err != nil {
		return arg, 0
	}
	return arg[:colon], line
}

// printBlame labels each line with its task and revision, and describes the steps below the file.
func (a *app) printBlame(lines []blame.Line) error {
	if a.json {
		return printJSONLines(a, lines)
	}
	out, style := bufio.NewWriter(a.stdout), term.StyleFor(a.stdout)
	var origins []*wire.Origin
	labels, labelWidth, numberWidth := map[*wire.Origin]string{}, 0, 0
	for _, line := range lines {
		if o := line.Origin; o != nil && labels[o] == "" {
			origins = append(origins, o)
			labels[o] = fmt.Sprintf("%s@%d", term.ShortID(o.Task), o.Revision)
			labelWidth = max(labelWidth, len(labels[o]))
		}
		numberWidth = len(strconv.Itoa(line.Line))
	}
	for _, line := range lines {
		label := fmt.Sprintf("%-*s", labelWidth, labels[line.Origin])
		fmt.Fprintf(out, "%s %s  %s\n", style.Cyan(label), style.Dim(fmt.Sprintf("%*d", numberWidth, line.Line)), term.Safe(line.Text))
	}
	for _, o := range origins {
		fmt.Fprintf(out, "\n%s  %s\n", style.Cyan(labels[o]), term.Line(o.Title))
		fmt.Fprintf(out, "  prompt  %s\n", term.Truncate(term.Line(o.Prompt), 200))
		fmt.Fprintf(out, "  engine  %s, %s\n", term.Line(strings.TrimSpace(o.Engine+" "+o.Model)), term.Ago(o.Time))
		if o.Step != nil {
			fmt.Fprintf(out, "  step    %s\n", term.Truncate(term.Line(o.Step.Title), 200))
		}
	}
	err := out.Flush()
	if len(origins) == 0 {
		a.notef("No task wrote any of this.")
	}
	return err
}
