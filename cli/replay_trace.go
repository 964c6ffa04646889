package cli

import (
	"cmp"
	"context"
	"fmt"

	"taskhost/cli/term"
	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// trace prints the protocol trace of the run that is named, or of every run.
func (r *replaying) trace(ctx context.Context, run string) error {
	page := term.NewPage(r.stdout)
	var last event.ID
	err := r.log.ReadMerged(r.task, 0, r.until, func(e event.Event) error {
		part, ok := e.Data.(*event.TraceRecorded)
		if !ok || run != "" && !names(run, part.Run) {
			return ctx.Err()
		}
		if part.Run != last && !r.json {
			page.Write(page.Bold("Run "+part.Run.String()) + "\n")
		}
		last = part.Run
		return eventlog.Trace(r.log, r.task, part, func(f wire.TraceFrame) error {
			if r.json {
				return cmp.Or(page.JSON(struct {
					Run event.ID `json:"run"`
					wire.TraceFrame
				}{part.Run, f}), page.Err())
			}
			page.Write(page.Dim(f.Time.Local().Format("15:04:05.000 ")) + page.Cyan(fmt.Sprintf("%-6s ", term.Line(f.From))))
			page.Write(term.Safe(cmp.Or(string(f.Frame), f.Text)) + "\n")
			return page.Err()
		})
	})
	if last.IsZero() && err == nil && !r.json {
		r.notef("There is no trace: only a run on an external agent has one.")
	}
	return cmp.Or(err, page.Draw(term.Frame{}))
}
