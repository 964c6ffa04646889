package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/worktree"
	"taskhost/projections"
)

// PreviewLanding says what landing a task would do, and what discarding it would remove.
func (c Files) PreviewLanding(ctx context.Context, r wire.PreviewRequest) (wire.Landing, error) {
	return with(c.Client, r.Task, func(t *task) (wire.Landing, error) {
		state := t.state()
		caller, err := c.sender.caller()
		if err := cmp.Or(err, checkLandOptions(r.LandOptions), c.host.checkHasWorktree(state)); err != nil {
			return wire.Landing{}, err
		}
		if err := checkWorktreeMade(state); err != nil {
			return wire.Landing{Checkout: state.Worktree.Repository, Files: []wire.FileDiff{}, Problem: err.Error()}, nil
		}
		p, err := worktree.PreviewLanding(ctx, worktree.Request{Env: caller.ToolEnv(), Worktree: state.Worktree}, r.LandOptions)
		if err != nil {
			return wire.Landing{}, invalid(err)
		}
		landing := wire.Landing{
			Checkout: p.Checkout, Version: p.Version, Work: p.Size, Files: []wire.FileDiff{},
			Check: state.Check, Conflicts: p.Conflicts, LeftBehind: p.LeftBehind,
		}
		if problem := cmp.Or(checkNotRunning(state.Summary()), p.Problem); problem != nil {
			landing.Problem = problem.Error()
		}
		for _, change := range p.Files {
			file := wire.FileDiff{
				Path: filepath.Join(state.Worktree.Path, change.Name), Name: change.Name, Status: wire.FileModified,
				Added: change.LinesAdded, Removed: change.LinesRemoved,
			}
			if change.Added() {
				file.Status = wire.FileAdded
			} else if change.Deleted() {
				file.Status = wire.FileDeleted
			}
			landing.Files = append(landing.Files, file)
		}
		return landing, nil
	})
}

func checkLandOptions(o event.LandOptions) error {
	switch {
	case o.Commit && o.Branch != "":
		return wire.Errorf(wire.Invalid, "work lands as a commit or as a branch, not both")
	case o.Message != "" && !o.Commit && o.Branch == "":
		return wire.Errorf(wire.Invalid, "a commit message needs a commit or a branch")
	case len(o.Branch)+len(o.Message) > maxOptionBytes:
		return wire.Errorf(wire.TooLarge, "the branch and the message are over %d bytes", maxOptionBytes)
	}
	return nil
}

func (h *Host) checkHasWorktree(state *projections.State) error {
	switch {
	case state.Worktree == nil && state.Former != nil:
		return wire.Errorf(wire.Invalid, "task %s has landed already, and works in %s", state.Task, state.Folder)
	case !h.ownsWorktree(state.Worktree):
		return wire.Errorf(wire.Invalid, "task %s has no worktree; its changes are made directly in %s", state.Task, state.Folder)
	}
	return nil
}

func checkWorktreeMade(state *projections.State) error {
	if state.Worktree.Pending {
		return wire.Errorf(wire.Invalid, "task %s has no work to land, because its worktree has been discarded or not made yet", state.Task)
	}
	if checkFolders(state.Worktree.Path) != nil {
		return wire.Errorf(wire.Invalid, "the task's worktree %s no longer exists", state.Worktree.Path)
	}
	return nil
}

func checkNotRunning(task projections.Summary) error {
	if task.State != projections.Idle {
		return wire.Errorf(wire.Invalid, "task %s is running; let it finish or cancel it first", task.Task)
	}
	return nil
}

// Land merges a task's work into the checkout, and removes its worktree.
func (c Files) Land(_ context.Context, r wire.LandRequest) (wire.Admission, error) {
	if err := cmp.Or(c.sender.requirePerson("land a task's work"), checkLandOptions(r.LandOptions)); err != nil {
		return wire.Admission{}, err
	}
	same := func(t *task, first event.Data) bool {
		landed, isLanding := first.(*event.WorktreeLanded)
		message, isMessage := first.(*event.MessageAdmitted)
		asked := isMessage && r.Resolve && strings.HasPrefix(event.PlainText(message.Blocks), resolvePrompt)
		return t.log.ID() == r.Task && (asked || isLanding && landed.LandOptions == r.LandOptions)
	}
	return c.once(r.Receipt, same, func() (event.Event, error) {
		return c.finishing(r.Task, r.Receipt, r.Version, func(f *finishing) (event.Event, error) {
			if err := checkWorktreeMade(f.state); err != nil {
				return event.Event{}, err
			}
			message := cmp.Or(r.Message, f.state.Title, "Work of task "+r.Task.String())
			change, landed, err := c.host.worktrees.Land(f.ctx, f.Request, r.LandOptions, message)
			conflict, conflicts := errors.AsType[*worktree.ConflictError](err)
			switch {
			case conflicts && r.Resolve:
				return f.resolve()
			case conflicts:
				return event.Event{}, wire.Errorf(wire.Conflict, "the work conflicts with the checkout in %s, so nothing was changed", worktree.Some(conflict.Files))
			case err != nil:
				return event.Event{}, f.refusal(err)
			}
			landed.By, landed.Real = c.sender.by, behindLinks(f.Worktree.Repository)
			files, err := f.describeLanding(change)
			if err != nil {
				return event.Event{}, errors.Join(err, change.RollBack())
			}
			return f.commit(change, landed, files...)
		})
	})
}

// Discard removes a task's worktree and branch.
func (c Files) Discard(_ context.Context, r wire.DiscardRequest) (wire.Admission, error) {
	if err := c.sender.requirePerson("discard a task's work"); err != nil {
		return wire.Admission{}, err
	}
	return c.once(r.Receipt, isEventOf[*event.WorktreeDiscarded](r.Task), func() (event.Event, error) {
		return c.finishing(r.Task, r.Receipt, r.Version, func(f *finishing) (event.Event, error) {
			if f.Worktree.Pending && f.Worktree.Base == "" && checkFolders(f.Worktree.Path) != nil {
				return event.Event{}, wire.Errorf(wire.Invalid, "the worktree of task %s has been discarded already", r.Task)
			}
			change, discarded, err := c.host.worktrees.Discard(f.ctx, f.Request)
			if err != nil {
				return event.Event{}, f.refusal(err)
			}
			discarded.By = c.sender.by
			return f.commit(change, discarded)
		})
	})
}

// Restore undoes a task's latest landing or discard.
func (c Files) Restore(_ context.Context, r wire.RestoreRequest) (wire.Admission, error) {
	if err := c.sender.requirePerson("undo a landing"); err != nil {
		return wire.Admission{}, err
	}
	return c.once(r.Receipt, isEventOf[*event.WorktreeRestored](r.Task), func() (event.Event, error) {
		return with(c.Client, r.Task, func(t *task) (event.Event, error) {
			defer c.host.lockForFinishing(t)()
			former := t.state().Former
			if former == nil || former.Saved.Files == "" || !c.host.ownsWorktree(&former.Worktree) {
				return event.Event{}, wire.Errorf(wire.Invalid, "task %s has no landing or discard to undo", r.Task)
			}
			f, err := c.beginFinishing(t, &former.Worktree, r.Receipt)
			if err != nil {
				return event.Event{}, err
			}
			change, restored, err := c.host.worktrees.Restore(f.ctx, f.Request, former.Folder, former.Saved, former.Landed)
			if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
				return event.Event{}, wire.Errorf(wire.Conflict, "the landed lines of %s have changed again since, so nothing was undone", worktree.Some(conflict.Files))
			} else if err != nil {
				return event.Event{}, f.refusal(err)
			}
			restored.By = c.sender.by
			return f.commit(change, restored)
		})
	})
}

// isEventOf makes the comparison for [Client.once] of a request that has no content but its task.
func isEventOf[D event.Data](id event.ID) func(*task, event.Data) bool {
	return func(t *task, first event.Data) bool {
		_, ok := first.(D)
		return ok && t.log.ID() == id
	}
}

const resolvePrompt = "Your work conflicts with changes that were made in the original checkout in the meantime. " +
	"Those changes have now been merged into your worktree. Please settle the conflicts in these files:"

const resolveAdvice = "Between <<<<<<< and ======= is the checkout's side, and between ======= and >>>>>>> is yours. " +
	"A listed file with no markers is binary, or was removed or renamed on one side. " +
	"Keep what both sides meant to do, remove every marker, and check that the result works. There is no need to commit."

// resolve merges the checkout into the worktree, and asks the task's engine to settle the conflicts.
func (f *finishing) resolve() (event.Event, error) {
	from := f.client.sender
	if _, err := from.resolve(f.state.Options, event.MessagePrompt); err != nil {
		return event.Event{}, err
	}
	change, rebased, conflicts, err := f.client.host.worktrees.Resolve(f.ctx, f.Request)
	if err != nil {
		return event.Event{}, f.refusal(err)
	}
	if len(conflicts) == 0 {
		// The merge is clean, so what is in the way is a folder that git does not track.
		return event.Event{}, errors.Join(wire.Errorf(wire.Conflict, "an untracked folder in the checkout is in the way of the work; move it"), change.RollBack())
	}
	var list strings.Builder
	for _, name := range conflicts {
		fmt.Fprintf(&list, "- %q\n", filepath.Join(rebased.Path, name))
	}
	m := &event.MessageAdmitted{Type: event.MessagePrompt, Blocks: event.Text(resolvePrompt + "\n\n" + list.String() + "\n" + resolveAdvice), By: from.by}
	updated := &event.WorktreeUpdated{Worktree: *rebased}
	e, err := f.log(change, func() (event.Event, error) {
		return f.task.admit(from, f.Receipt, m, updated)
	})
	if err == nil {
		f.client.host.tellSharers(f.sharers, updated)
		f.finish(change)
	}
	return e, err
}
