package host

import (
	"cmp"
	"context"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/worktree"
	"taskhost/projections"
)

// History lists commits of a folder's repository.
func (c Files) History(ctx context.Context, r wire.FolderRequest) (wire.HistoryResult, error) {
	folder := cmp.Or(r.Folder, c.folder)
	caller, err := c.sender.caller()
	if err := cmp.Or(err, checkFolders(folder)); err != nil {
		return wire.HistoryResult{}, err
	}
	commits, err := worktree.History(ctx, caller.ToolEnv(), folder)
	if err != nil {
		return wire.HistoryResult{}, invalid(err)
	}
	return wire.HistoryResult{Commits: commits}, nil
}

// Bundle packs a task's work for another machine.
func (c Files) Bundle(ctx context.Context, r wire.BundleRequest) (wire.WorkBundle, error) {
	return with(c.Client, r.Task, func(t *task) (wire.WorkBundle, error) {
		state := t.state()
		caller, err := c.sender.caller()
		// Unlike a diff, a bundle has its secrets unmasked.
		if err := cmp.Or(err, c.sender.requirePerson("bundle a task's work"), c.host.checkHasWorktree(state)); err != nil {
			return wire.WorkBundle{}, err
		}
		if err := cmp.Or(checkWorktreeMade(state), checkNotRunning(state.Summary())); err != nil {
			return wire.WorkBundle{}, err
		}
		bundle, err := worktree.Pack(ctx, worktree.Request{Env: caller.ToolEnv(), Worktree: state.Worktree}, r.Have)
		if err != nil {
			return bundle, invalid(err)
		}
		bundle.Title = state.Title
		return bundle, nil
	})
}

// Receive creates a task whose worktree holds work from another machine.
func (c Tasks) Receive(ctx context.Context, r wire.ReceiveRequest) (projections.State, error) {
	caller, err := c.sender.caller()
	if err := cmp.Or(err, c.sender.requirePerson("bring in work from another machine")); err != nil {
		return projections.State{}, err
	}
	// The task comes first, so that a crash leaves no worktree without an owner.
	state, err := c.createEmpty(wire.NewTask{Folder: r.Folder, Title: r.Title, Worktree: true}, event.Options{})
	if err != nil {
		return state, err
	}
	made, err := worktree.Unpack(ctx, caller.ToolEnv(), state.Worktree, state.Folder, r.WorkBundle)
	if err != nil {
		return projections.State{}, c.deleteAfter(invalid(err), state.Task)
	}
	return deciding(c.Client, state.Task, func(t *task) (projections.State, error) {
		err := t.record(&event.WorktreeUpdated{Worktree: *made})
		return *t.state(), err
	})
}
