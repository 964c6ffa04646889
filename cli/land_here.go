package cli

import (
	"context"
	"errors"
	"fmt"

	"taskhost/cli/term"
	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/config"
	"taskhost/host/wire"
)

// landHere lands a far task's work in this machine's checkout. The work first
// becomes a local task's, so it lands, conflicts and is undone like any other.
func (a *app) landHere(ctx context.Context, far *client.Client, req wire.LandRequest) error {
	farTask := req.Task
	near := *a
	near.host, near.cwd = config.ThisMachine, ""
	view, err := near.view(ctx)
	if err != nil {
		return err
	}
	c := view.Client
	defer c.Close()
	history, err := client.Call(ctx, c, wire.History, wire.FolderRequest{})
	if err != nil {
		return err
	}
	bundle, err := client.Call(ctx, far, wire.Bundle, wire.BundleRequest{Task: farTask, Have: history.Commits})
	if err != nil {
		return err
	}
	there, err := client.Call(ctx, far, wire.PreviewLanding, wire.PreviewRequest{Task: farTask})
	if err != nil {
		return err
	}
	for _, name := range there.LeftBehind {
		a.notef("Not kept on %s: %s", term.Line(a.host), term.Line(name))
	}
	if there.Check == event.CheckFailed {
		a.notef("The task's check failed.")
	}
	local, err := client.Call(ctx, c, wire.Receive, wire.ReceiveRequest{WorkBundle: bundle})
	if err != nil {
		return err
	}

	req.Task = local.Task
	near.resolveWith = fmt.Sprintf("%s land %s --here", a.program(), term.ShortID(farTask))
	landErr := near.land(ctx, view, req)
	ctx = context.WithoutCancel(ctx)
	local, err = stateOf(ctx, c, local.Task)
	if err != nil {
		return errors.Join(landErr, err)
	}
	if local.HasWorktree() && local.Messages == 0 {
		// Nothing came of it, and the far task still has the work.
		_, discardErr := client.Admit(ctx, c, wire.Discard, wire.DiscardRequest{Task: local.Task})
		_, deleteErr := client.Call(ctx, c, wire.Delete, wire.TaskRequest{Task: local.Task})
		if err := errors.Join(discardErr, deleteErr); err != nil {
			a.notef("The copy of the work in task %s was not removed: %s", term.ShortID(local.Task), term.Line(err.Error()))
		}
		return landErr
	}
	if _, err := client.Admit(ctx, far, wire.Discard, wire.DiscardRequest{Task: farTask, Version: bundle.Version}); err != nil {
		a.notef("The worktree on %s was kept: %s", term.Line(a.host), term.Line(err.Error()))
	} else {
		a.notef("The worktree on %s was removed. To restore it: %s discard %s --undo", term.Line(a.host), a.program(), term.ShortID(farTask))
	}
	return landErr
}
