package host

import (
	"bytes"
	"context"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/sandbox/proc"
	"taskhost/projections"
)

// notifyLimit is how long the notify command may run.
const notifyLimit = 5 * time.Second

// notification is the standard input of the notify command.
type notification struct {
	Event    string        `json:"event"` // "waiting" or "ended"
	Task     event.ID      `json:"task"`
	Title    string        `json:"title"`
	Folder   string        `json:"folder"`
	Link     string        `json:"link,omitempty"` // the task's page behind the front; it holds no secret
	Question string        `json:"question,omitempty"`
	Outcome  event.Outcome `json:"outcome,omitempty"`
	Error    string        `json:"error,omitempty"`

	Check event.CheckResult `json:"check,omitempty"`
	Work  event.Work        `json:"work,omitzero"` // what there is to land
}

// notify runs the config's notify command, if there is one, in the sender's environment.
func (h *Host) notify(s *sender, state *projections.State, n notification) {
	caller, err := s.callerNow()
	if err != nil || len(caller.Config.Notify) == 0 || s.parent != nil { // a parent speaks for its delegates
		return
	}
	n.Task, n.Title, n.Folder = state.Task, state.Title, state.Folder
	n.Check, n.Work = state.Check, state.Work
	h.spawn(func() {
		ctx, cancel := context.WithTimeout(context.Background(), notifyLimit)
		defer cancel()
		n.Link = h.devices.TaskLink(n.Task)
		var input bytes.Buffer
		err := json.NewEncoder(&input).Encode(n)
		if err == nil {
			err = proc.Run(ctx, proc.Command{Args: caller.Config.Notify, Dir: h.opts.Profile.Config, Env: caller.ToolEnv(), Stdin: &input})
		}
		if err != nil {
			h.logger.Warn("the notify command failed", "error", err)
		}
	})
}
