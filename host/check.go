package host

import (
	"cmp"
	"fmt"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/tools"
	"taskhost/projections"
)

// A failed check goes back to the engine defaultCheckRetries times in a run, unless the task says otherwise.
const (
	defaultCheckRetries = 3
	maxCheckRetries     = 100
)

// runUntilChecked runs a turn and then the task's check. A failed check starts
// another turn of the same run, so a crash or a cancel ends the whole series.
func (t *task) runUntilChecked(r *run, s *workerSlot, turn engine.Turn) error {
	for failures := 0; ; failures++ {
		err := s.run(r.ctx, &turn)
		options := t.state().Options // A person may have changed the check during the turn.
		if options.Check == nil || *options.Check == "" || !r.message.IsChecked() || r.ending(err).Outcome != event.Completed {
			return err
		}
		script := tools.HostScript{Name: "check", Title: "Check", Script: *options.Check, Folder: t.state().Folder, After: s.worker}
		output, failure := tools.RunHostScript(r.ctx, s, turn.Caller, script)
		if r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		if failure == nil {
			return cmp.Or(s.Emit(&event.CheckEnded{Result: event.CheckPassed}), err)
		}
		if err := s.Emit(&event.CheckEnded{Result: event.CheckFailed}); err != nil {
			return err
		}
		if failures >= *cmp.Or(options.CheckRetries, new(defaultCheckRetries)) {
			return &engine.Stop{Reason: event.ReasonCheckFailed, Err: fmt.Errorf("the check failed: %w", failure)}
		}
		turn.Message, err = r.reportFailedCheck(script.Script, output, failure)
		if err != nil {
			return err
		}
	}
}

// reportFailedCheck logs a message that joins the run, as a steer does.
func (r *run) reportFailedCheck(script, output string, failure error) (projections.Message, error) {
	text := fmt.Sprintf("The task's check failed (%v), so the work is not done yet. Find the cause and fix it. "+
		"Do not weaken the check or the tests to make it pass.\n\n<check>\n%s\n</check>\n<output>\n%s\n</output>", failure, script, output)
	m := projections.Message{
		ID: event.NewID(), Type: event.MessageSteer, Blocks: event.Text(text),
		Transport: r.message.Transport, By: event.Actor{Client: event.ByCheck},
	}
	_, err := r.stream.Append(
		eventlog.Entry{Receipt: m.ID, Data: &event.MessageAdmitted{Type: m.Type, Blocks: m.Blocks, Transport: m.Transport, By: m.By}},
		eventlog.Entry{Data: &event.SteerDelivered{Message: m.ID}},
	)
	return m, err
}
