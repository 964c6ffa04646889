package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
)

// jsonFlag gives cmd the flag that sets a.json.
func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON Lines")
}

// printJSON writes v to standard output as one line.
func (a *app) printJSON(v any) error { return term.WriteJSON(a.stdout, v) }

// printJSONLines writes a line of JSON for each item.
func printJSONLines[T any](a *app, items []T) error {
	out := bufio.NewWriter(a.stdout)
	for _, item := range items {
		if err := term.WriteJSON(out, item); err != nil {
			return err
		}
	}
	return out.Flush()
}

// printList prints a table with a row for each item, or with --json a line for each.
// If there are no items and ifEmpty is set, it says that instead of printing a header.
func printList[T any](a *app, items []T, header []string, ifEmpty string, row func(T) []term.Cell) error {
	if a.json {
		return printJSONLines(a, items)
	}
	if len(items) == 0 && ifEmpty != "" {
		a.notef("%s", ifEmpty)
		return nil
	}
	return term.Table(a.stdout, header, mapped(items, row))
}

// mapped returns the result of convert for each item.
func mapped[T, U any](items []T, convert func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}

// printf writes a line of data to standard output.
func (a *app) printf(format string, args ...any) error {
	_, err := fmt.Fprintf(a.stdout, format+"\n", args...)
	return err
}

// notef writes a line for the person to standard error.
func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintf(a.stderr, format+"\n", args...)
}

// noteLines writes lines of safe text for the person.
func (a *app) noteLines(lines []string) {
	for _, line := range lines {
		a.notef("%s", line)
	}
}

// yesFlag gives cmd the flag that answers [app.confirm].
func (a *app) yesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask first")
}

// confirm returns nil if the person agrees or gave --yes. Without a terminal
// there is nobody to ask, and it refuses.
func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	if !term.Is(a.stdin) {
		return usagef("%s There is no terminal to ask on; confirm with --yes.", question)
	}
	line, _ := a.ask(ctx, question+" [y/N]")
	line = strings.ToLower(line)
	if line == "y" || line == "yes" {
		return nil
	}
	a.notef("Nothing was changed.")
	return exitCancelled
}

// ask reads a line from the person at the terminal.
func (a *app) ask(ctx context.Context, question string) (string, error) {
	_, _ = fmt.Fprint(a.stderr, term.Safe(question), " ")
	line, err := term.Interruptible(ctx, func() (string, error) { return bufio.NewReader(a.stdin).ReadString('\n') })
	if err != nil {
		a.notef("")
		return "", exitCancelled
	}
	return strings.TrimSpace(line), nil
}

// readInput returns standard input, which must be text of at most limit bytes.
func (a *app) readInput(ctx context.Context, limit int64) (string, error) {
	data, err := term.Interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(a.stdin, limit+1)) })
	switch {
	case err != nil:
		return "", fmt.Errorf("reading standard input: %w", err)
	case int64(len(data)) > limit:
		return "", fmt.Errorf("standard input is longer than the limit of %s", term.Bytes(limit))
	case !utf8.Valid(data):
		return "", errors.New("standard input is not UTF-8 text")
	}
	return strings.TrimPrefix(string(data), "\ufeff"), nil
}
