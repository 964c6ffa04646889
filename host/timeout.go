package host

import (
	"context"
	"fmt"
	"time"
)

// timedOut is the cause of a run that outlasted its message's timeout.
type timedOut time.Duration

func (t timedOut) Error() string {
	return fmt.Sprintf("the run was stopped at its timeout of %s", time.Duration(t))
}

// limitTime stops the run when its message's timeout has passed. Waiting for an answer counts.
func (r *run) limitTime() {
	if limit := time.Duration(r.message.Options.TimeoutMS) * time.Millisecond; limit > 0 {
		timer := time.AfterFunc(limit, func() { r.cancel(timedOut(limit)) })
		context.AfterFunc(r.ctx, func() { timer.Stop() })
	}
}
