package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"taskhost/cli/term"
	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/account"
	"taskhost/host/client"
	"taskhost/host/config"
)

// replaying is one task's log, up to the revision at which the replay stops.
type replaying struct {
	*app
	log   *eventlog.Reader
	task  event.ID
	until int64 // the last revision; the newest if zero
}

func replayCommand(a *app) *cobra.Command {
	r := &replaying{app: a}
	var at string
	var step int
	var events, full, trace bool
	var filter eventFilter
	cmd := &cobra.Command{
		Use:   "replay TASK",
		Short: "Inspect a task from its log",
		Long: `Print a task's record: times, tool steps, who sent and approved what, usage, and
what a crash left open. It only reads, works with or without a host, and never
calls a model or a tool. The #numbers are revisions.`,
		Example: `  taskhost replay 7W9YB2CD
  taskhost replay 7W9YB2CD --at 42
  taskhost replay 7W9YB2CD --events --kind tool,question.answered
  taskhost replay 7W9YB2CD --json | jq -j 'select(.kind == "text.delta").data.text'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeTask(),
	}
	flags := cmd.Flags()
	flags.StringVar(&at, "at", "", "stop at this `REVISION` or receipt")
	flags.BoolVar(&full, "full", false, "show all of each tool's input and output")
	flags.BoolVar(&events, "events", false, "list the raw events")
	flags.StringSliceVar(&filter.kinds, "kind", nil, "list only events of this `KIND`, or of a family such as \"tool\"")
	flags.Int64Var(&filter.after, "after", 0, "list only events after this `REVISION`")
	flags.StringVar(&filter.run, "run", "", "list only the events of the run with this `RECEIPT`")
	flags.BoolVar(&trace, "trace", false, "print what passed between the host and an external agent, redacted")
	flags.IntVar(&step, "request", 0, "print the exact body that the built-in agent sent at `STEP`, from 1")
	a.jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		r.log, r.task, err = openTask(args[0])
		if err != nil {
			return err
		}
		defer r.log.Close()
		if flags.Changed("at") {
			r.until, err = r.revisionOf(ctx, at)
			if err != nil {
				return err
			}
		}
		switch {
		case flags.Changed("request"):
			return r.request(ctx, step)
		case trace:
			return r.trace(ctx, filter.run)
		case events, a.json, filter.kinds != nil, filter.after != 0, filter.run != "":
			return r.events(ctx, filter)
		default:
			return r.transcript(ctx, full)
		}
	}
	return cmd
}

// openTask opens the log without a host, and resolves a TASK argument in the active account.
func openTask(text string) (*eventlog.Reader, event.ID, error) {
	p, err := profile()
	if err != nil {
		return nil, event.ID{}, err
	}
	accounts, err := account.Load(p.Data)
	if err != nil {
		return nil, event.ID{}, err
	}
	log, err := eventlog.OpenReader(p.Database())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, event.ID{}, fmt.Errorf("task %.40q not found: %s has no tasks yet", text, p.Data)
	} else if err != nil {
		return nil, event.ID{}, err
	}
	task, err := log.Resolve(accounts.Active, text)
	if err != nil {
		return nil, event.ID{}, errors.Join(err, log.Close())
	}
	return log, task, nil
}

var errEnough = errors.New("read far enough")

// each calls fn with every single event after a revision, until it returns [errEnough].
func (r *replaying) each(ctx context.Context, after int64, fn func(event.Event) error) error {
	err := r.log.Read(r.task, after, r.until, func(e event.Event) error { return cmp.Or(ctx.Err(), fn(e)) })
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// revisionOf reads a revision, a receipt or a cursor, which must be in the log.
func (r *replaying) revisionOf(ctx context.Context, text string) (int64, error) {
	var want event.Cursor
	var err error
	want.Receipt, err = event.ParseID(text)
	if err != nil {
		want.Revision, err = strconv.ParseInt(strings.TrimPrefix(text, "#"), 10, 64)
		if err != nil {
			want, err = event.ParseCursor(text)
		}
		if err != nil || want.Revision < 1 {
			return 0, usagef("%.40q is neither a revision, from 1, nor a receipt", text)
		}
	}
	var found int64
	err = r.each(ctx, max(want.Revision-1, 0), func(e event.Event) error {
		if want.Receipt.IsZero() || e.Receipt == want.Receipt {
			found = e.Revision
		}
		if found != 0 || want.Revision != 0 {
			return errEnough
		}
		return nil
	})
	if err == nil && found == 0 {
		err = fmt.Errorf("task %s has no event %s", r.task, text)
	}
	return found, err
}

func (r *replaying) transcript(ctx context.Context, full bool) error {
	page := term.NewPage(r.stdout)
	inspector := term.NewInspector(page)
	inspector.Full = full
	working := r.working(ctx)
	err := r.each(ctx, 0, func(e event.Event) error {
		inspector.Apply(e)
		return page.Err()
	})
	// The host is asked before and after the read, in case a run began or ended during it.
	inspector.Finish(err == nil && !working && !r.working(ctx))
	return cmp.Or(err, page.Draw(term.Frame{}))
}

// working reports whether a run that is still open at the end of the replay may be in progress.
func (r *replaying) working(ctx context.Context) bool {
	if r.until != 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err := client.Status(ctx, client.Options{Host: config.ThisMachine})
	return !errors.Is(err, client.ErrNoHost) // A host that answers has already ended the runs that a crash left open.
}

// eventFilter picks events from the log.
type eventFilter struct {
	kinds []string
	after int64
	run   string
}

func inFamily(kind event.Kind, family string) bool {
	return strings.HasPrefix(string(kind)+".", strings.TrimSuffix(family, ".*")+".")
}

func (r *replaying) events(ctx context.Context, filter eventFilter) error {
	page := term.NewPage(r.stdout)
	var inRun, some bool
	from := max(filter.after, 0)
	if filter.run != "" {
		from = 0
	}
	err := r.each(ctx, from, func(e event.Event) error {
		if start, ok := e.Data.(*event.RunStarted); ok {
			inRun = names(filter.run, start.Run)
		}
		kind := e.Data.Kind()
		wanted := e.Revision > filter.after && (filter.run == "" || inRun || names(filter.run, e.Receipt) && kind == "message.admitted") &&
			(filter.kinds == nil || slices.ContainsFunc(filter.kinds, func(family string) bool { return inFamily(kind, family) }))
		if _, ok := e.Data.(*event.RunEnded); ok {
			inRun = false
		}
		some = some || wanted
		if !wanted {
			return nil
		}
		if r.json {
			return cmp.Or(page.JSON(e), page.Err())
		}
		page.Write(page.Dim(fmt.Sprintf("%6d %s %s ", e.Revision, e.Time.Local().Format("15:04:05.000"), e.Receipt)))
		page.Write(page.Cyan(fmt.Sprintf("%-18s ", term.Line(string(kind)))))
		return cmp.Or(page.JSON(e.Data), page.Err())
	})
	if !some && err == nil && !r.json {
		r.notef("No event matches.")
	}
	return cmp.Or(err, page.Draw(term.Frame{}))
}
