package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/agent"
)

// request prints the body of a model request with nothing added, not even a newline.
func (r *replaying) request(ctx context.Context, step int) error {
	request, err := new(agent.Engine).Rebuild(replayedLog{r, ctx.Err}, step)
	if err != nil {
		return err
	}
	if r.json {
		return r.printJSON(request)
	}
	if request.Differs {
		fmt.Fprintf(r.stderr, "This differs from what was sent at step %d: another version of taskhost worded that request.\n", step)
	}
	if term.Is(r.stdout) {
		return r.printf("%s", term.Safe(request.Body))
	}
	_, err = io.WriteString(r.stdout, request.Body)
	return err
}

// replayedLog is a task's log as an engine reads it.
type replayedLog struct {
	*replaying
	interrupted func() error
}

func (l replayedLog) Read(after int64, fn func(event.Event) error) error {
	return l.log.ReadMerged(l.task, after, l.until, func(e event.Event) error { return cmp.Or(l.interrupted(), fn(e)) })
}

func (l replayedLog) Payload(hash string) ([]byte, error) { return l.log.Payload(l.task, hash) }
