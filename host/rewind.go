package host

import (
	"context"
	"fmt"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/wire"
	"taskhost/projections"
)

// rewinding is a rewind that has been worked out under the task's lock.
type rewinding struct {
	to      *projections.Waypoint
	from    int64               // where undoing it would return to
	revert  *wire.RevertRequest // nil if the files stay
	preview wire.RewindPreview
}

// PreviewRewind says what a rewind would do.
func (c Files) PreviewRewind(ctx context.Context, r wire.RewindTarget) (wire.RewindPreview, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.RewindPreview{}, err
	}
	return deciding(c.Client, r.Task, func(t *task) (wire.RewindPreview, error) {
		plan, err := c.planRewind(ctx, t, caller, r)
		return plan.preview, err
	})
}

// Rewind takes a task's files and conversation back to before a message.
func (c Files) Rewind(ctx context.Context, r wire.RewindRequest) (wire.Admission, error) {
	if err := c.sender.requirePerson("rewind a task"); err != nil {
		return wire.Admission{}, err
	}
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.Admission{}, err
	}
	defer c.remeasureWork(r.Task, caller)
	asked := event.Hash(fmt.Appendf(nil, "%s %d %t %t %t %t", r.Task, r.To, r.Undo, r.Files, r.Conversation, r.Force))
	same := func(_ *task, data event.Data) bool {
		first, ok := data.(*event.TaskRewound)
		return ok && first.Request == asked
	}
	return c.once(r.Receipt, same, func() (event.Event, error) {
		return deciding(c.Client, r.Task, func(t *task) (event.Event, error) {
			plan, err := c.planRewind(ctx, t, caller, r.RewindTarget)
			if err != nil {
				return event.Event{}, err
			}
			if r.Plan != "" && r.Plan != plan.preview.Plan {
				return event.Event{}, wire.Errorf(wire.Conflict, "the task or its files have changed since the rewind was shown; nothing was taken back")
			}
			rewound := &event.TaskRewound{
				To: plan.to.Revision, From: plan.from, Undo: r.Undo, Files: plan.revert != nil, Request: asked, By: c.sender.by,
			}
			// The revert's end shares the rewind's commit, so a crash leaves a revert that the next attempt continues.
			var entries []eventlog.Entry
			if len(plan.preview.Files) > 0 {
				_, entries, err = c.revertLocked(ctx, t, caller, *plan.revert)
				if err != nil {
					return event.Event{}, err
				}
			}
			if plan.preview.Conversation {
				plan.to.Conversation(rewound, t.state().Cursor.Revision+int64(len(entries)))
			}
			events, err := t.log.Append(append(entries, eventlog.Entry{Receipt: r.Receipt, Data: rewound})...)
			if err != nil {
				return event.Event{}, err
			}
			return events[len(entries)], nil
		})
	})
}

// planRewind is called with the task's lock held.
func (c Files) planRewind(ctx context.Context, t *task, caller config.Caller, r wire.RewindTarget) (plan rewinding, err error) {
	if err := checkIdle(t, "rewind"); err != nil {
		return plan, err
	}
	var past projections.Rewinds
	err = t.Read(0, func(e event.Event) error {
		past.Apply(e)
		return nil
	})
	if err != nil {
		return plan, err
	}
	plan.from = past.From()
	plan.to, err = rewindTarget(&past, r)
	if err != nil {
		return plan, err
	}
	files, conversation := r.Files, r.Conversation
	if !files && !conversation {
		undone := plan.to.Rewind
		files, conversation = undone == nil || undone.Files, undone == nil || undone.Conversation
	}
	plan.preview = wire.RewindPreview{To: plan.to.Revision, Conversation: conversation, Files: []wire.RevertedFile{}, Plan: fmt.Sprint(past.Moves)}
	if m := plan.to.Message; m != nil {
		plan.preview.Text, plan.preview.Blocks = m.Typed(), m.Blocks
	}
	if conversation {
		plan.preview.Messages = past.Leaving(plan.to)
	}
	if !files {
		return plan, nil
	}
	revert := wire.RevertRequest{Changes: wire.Changes{Task: r.Task, Since: plan.to.Revision}, Force: r.Force, DryRun: true}
	shown, _, err := c.revertLocked(ctx, t, caller, revert)
	if err != nil {
		return plan, err
	}
	revert.DryRun, revert.Plan = false, shown.Plan
	plan.revert = &revert
	plan.preview.Files = append(plan.preview.Files, shown.Files...)
	plan.preview.Gaps = shown.Gaps
	plan.preview.Plan += ":" + shown.Plan
	return plan, nil
}

func rewindTarget(past *projections.Rewinds, r wire.RewindTarget) (*projections.Waypoint, error) {
	to, missing := past.BeforeLastMessage(), "no message to rewind"
	switch {
	case r.Undo && r.To != 0:
		return nil, wire.Errorf(wire.Invalid, "a rewind either undoes the latest one or goes to a revision")
	case r.Undo:
		to, missing = past.BeforeLastRewind(), "no rewind to undo"
	case r.To != 0:
		to = past.BeforeMessageAt(r.To)
		missing = fmt.Sprintf("no message whose turn has revision %d; `taskhost replay --json` shows the revisions, up to %d", r.To, past.State.Cursor.Revision)
	}
	if to == nil {
		return nil, wire.Errorf(wire.NotFound, "the task has %s", missing)
	}
	return to, nil
}
