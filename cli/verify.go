package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog"
	"taskhost/host/client"
	"taskhost/host/wire"
)

func verifyCommand(a *app) *cobra.Command {
	var rebuild bool
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check the whole log and everything derived from it",
		Long: `Check SQLite's integrity and, for every task of every account, that revisions have no
gap, that receipts and payload hashes are right, and that the list, the timeline
and the search index equal a rebuild. It exits 1 if anything is wrong.

It only reads, and works with or without a host. --rebuild needs a host.`,
		Example: `  taskhost verify
  taskhost verify --rebuild`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().BoolVar(&rebuild, "rebuild", false, "fold every task's projections again from its events, then check")
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		p, err := profile()
		if err != nil {
			return err
		}
		log, err := eventlog.OpenReader(p.Database())
		if errors.Is(err, fs.ErrNotExist) {
			return a.reportVerified(eventlog.Verified{}, nil)
		} else if err != nil {
			return err
		}
		defer log.Close()
		progress := term.StartProgress(a.stderr, "Checking the database file")
		if rebuild {
			err = a.rebuild(cmd.Context(), log, progress)
		}
		var done eventlog.Verified
		var problems []eventlog.Problem
		if err == nil {
			done, err = log.Verify(cmd.Context(), func(p eventlog.Problem) { problems = append(problems, p) }, func(v eventlog.Verified) {
				progress.Setf("Checking task %d of %d", v.Tasks, v.Of)
			})
		}
		progress.Stop()
		if err != nil {
			return err
		}
		return a.reportVerified(done, problems)
	}
	return cmd
}

func (a *app) rebuild(ctx context.Context, log *eventlog.Reader, progress *term.Progress) error {
	tasks, err := log.Tasks()
	if err != nil {
		return err
	}
	c, err := a.connect(ctx, wire.Administer)
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := client.Call(ctx, c, wire.Repair, wire.None{}); err != nil {
		return err
	}
	for i, task := range tasks {
		progress.Setf("Rebuilding task %d of %d", i+1, len(tasks))
		// The check that follows reports a task whose events are damaged.
		if _, err := client.Call(ctx, c, wire.Rebuild, wire.TaskRequest{Task: task}); err != nil && !errors.Is(err, wire.Damaged) && !errors.Is(err, wire.Deleted) {
			return err
		}
	}
	return nil
}

func describeProblem(p eventlog.Problem) string {
	if p.Task.IsZero() {
		return term.Line(p.Text)
	}
	return p.Task.String() + ": " + term.Line(p.Text)
}

func (a *app) reportVerified(done eventlog.Verified, problems []eventlog.Problem) error {
	checked := fmt.Sprintf("%s and %s", term.Count(done.Tasks, "task"), term.Count(done.Events, "event"))
	var err error
	switch {
	case a.json:
		err = errors.Join(printJSONLines(a, problems), a.printJSON(struct {
			eventlog.Verified
			Problems int `json:"problems"`
		}{done, len(problems)}))
	case len(problems) == 0:
		err = a.printf("Checked %s: all is well.", checked)
	default:
		err = a.printf("%s", strings.Join(mapped(problems, describeProblem), "\n"))
	}
	if err != nil || len(problems) == 0 {
		return err
	}
	advice := ""
	if slices.ContainsFunc(problems, func(p eventlog.Problem) bool { return p.Repairable }) {
		advice = "; `taskhost verify --rebuild` repairs the list, the timelines and the search index"
	}
	return fmt.Errorf("found %s in %s%s", term.Count(len(problems), "problem"), checked, advice)
}
