package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func searchCommand(a *app) *cobra.Command {
	var req wire.SearchRequest
	var here bool
	cmd := &cobra.Command{
		Use:   "search TEXT...",
		Short: "Find messages, replies and tool steps in every task",
		Long: `Find the messages, replies and tool steps that hold every word of TEXT, newest task first.

TEXT is never query syntax. Case and accents do not matter, words joined by
punctuation must stand together, and a word also finds those that start with it.`,
		Example: `  taskhost search retry-after
  taskhost search --here --since 7d 'json.Unmarshal('`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&req.Project, "project", "", "only the tasks of this `FOLDER`")
	cmd.Flags().BoolVar(&here, "here", false, "only the tasks of this folder")
	cmd.MarkFlagsMutuallyExclusive("project", "here")
	momentFlag(cmd, &req.Since, "since", "only from this `TIME` on: a date such as 2027-01-31, or an age such as 7d", 0)
	momentFlag(cmd, &req.Until, "until", "only up to this `TIME`, a date included", 1)
	cmd.Flags().IntVarP(&req.Limit, "limit", "n", 20, "show at most `N` hits")
	a.jsonFlag(cmd)
	cmd.PreRunE = func(_ *cobra.Command, _ []string) error {
		if req.Limit < 1 || req.Limit > wire.MaxPage {
			return usagef("--limit must be from 1 to %d", wire.MaxPage)
		}
		return nil
	}
	cmd.RunE = a.onHost(func(ctx context.Context, c *client.Client, args []string) (err error) {
		if here || req.Project != "" {
			req.Project, err = c.Abs(req.Project)
			if err != nil {
				return err
			}
		}
		req.Text = strings.Join(args, " ")
		found, err := client.Call(ctx, c, wire.Search, req)
		if err != nil {
			return err
		}
		err = a.printHits(found.Hits)
		switch {
		case len(found.Hits) == 0 && !a.json:
			a.notef("Nothing found.")
		case found.More:
			a.notef("There are more hits; --limit shows them.")
		}
		return err
	}, wire.Observe)
	return cmd
}

func (a *app) printHits(hits []wire.Hit) error {
	if a.json {
		return printJSONLines(a, hits)
	}
	style := term.StyleFor(a.stdout)
	for i, hit := range hits {
		var text strings.Builder
		if i == 0 || hit.Task != hits[i-1].Task {
			id := hit.Task.String()
			if term.Is(a.stdout) {
				id = term.ShortID(hit.Task)
			}
			fmt.Fprintf(&text, "%s  %s  %s\n", style.Cyan(id), style.Bold(term.Line(hit.Title)), style.Dim(term.Line(term.Path(hit.Project))))
		}
		text.WriteString(style.Dim(fmt.Sprintf("%8d  %-7s  ", hit.Revision, hit.Type)))
		for _, span := range hit.Snippet {
			switch shown := term.Safe(span.Text); {
			case !span.Match:
				text.WriteString(shown)
			case bool(style):
				text.WriteString(style.Bold(style.Yellow(shown)))
			default:
				text.WriteString("[" + shown + "]")
			}
		}
		if err := a.printf("%s", text.String()); err != nil {
			return err
		}
	}
	return nil
}

// momentFlag adds a flag that takes a time or an age. A date without a time
// means midnight at its start, in local time, plus the given number of days.
func momentFlag(cmd *cobra.Command, moment *time.Time, name, usage string, days int) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*moment, err = parseMoment(text, time.Now(), days)
		return err
	})
}

func parseMoment(text string, now time.Time, days int) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	if exact, err := time.Parse(time.RFC3339, text); err == nil {
		return exact, nil
	}
	for unit, length := range map[string]int{"d": 1, "w": 7} {
		if n, err := strconv.ParseUint(strings.TrimSuffix(text, unit), 10, 16); err == nil && strings.HasSuffix(text, unit) {
			return now.AddDate(0, 0, -int(n)*length), nil
		}
	}
	// A bare m would be minutes to some people and months to others.
	if age, err := time.ParseDuration(text); err == nil && age >= 0 && (strings.Contains(text, "h") || strings.HasSuffix(text, "s")) {
		return now.Add(-age), nil
	}
	return time.Time{}, errors.New("write a date such as 2027-01-31, a time in RFC 3339, or an age such as 90s, 12h, 30d or 8w")
}
