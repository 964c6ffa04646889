package host

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/host/workspace/files"
	"taskhost/host/workspace/worktree"
)

func (h *Host) worktrees() string { return filepath.Join(h.opts.Profile.Data, "worktrees") }

// InspectFolder says whether a task in a folder could have a worktree.
func (c Files) InspectFolder(ctx context.Context, r wire.FolderRequest) (wire.FolderInfo, error) {
	folder := cmp.Or(r.Folder, c.folder)
	caller, err := c.sender.caller()
	if err := cmp.Or(err, checkFolders(folder)); err != nil {
		return wire.FolderInfo{}, err
	}
	uncommitted, err := worktree.Inspect(ctx, caller.ToolEnv(), folder)
	if err != nil {
		return wire.FolderInfo{Problem: err.Error()}, nil
	}
	return wire.FolderInfo{Repository: true, Uncommitted: uncommitted}, nil
}

// createInWorktree is the end of [Client.createTask] for a task that gets a worktree.
func (c *Client) createInWorktree(t *task, created *event.TaskCreated, commit func(*task, *event.TaskCreated) error) error {
	caller, err := c.sender.caller()
	if err != nil {
		return err
	}
	// Like the rest of an admission, this goes on if the connection breaks.
	uncommitted, err := worktree.Inspect(c.epoch.ctx, caller.ToolEnv(), created.Folder)
	if err == nil {
		created.Worktree, created.Folder, err = worktree.Create(c.epoch.ctx, caller.ToolEnv(), created.Folder, c.host.worktrees(), t.log.ID())
	}
	if err != nil {
		return cmp.Or(c.epoch.err(), invalid(err))
	}
	notice := &event.Notice{Text: fmt.Sprintf("Working in %s, on the branch %s.", created.Folder, created.Worktree.Branch)}
	if uncommitted {
		notice.Text += " The uncommitted changes in " + created.Worktree.Repository + " are not in it."
	}
	err = t.locked(func() error {
		err := commit(t, created)
		if err == nil {
			_, _ = t.log.Append(eventlog.Entry{Data: notice}) // the task exists, whatever becomes of this
		}
		return err
	})
	if err != nil {
		c.dropWorktrees(created.Worktree)
	}
	return err
}

// dropWorktrees removes the worktrees of tasks that are gone, and returns the
// paths of those that it kept: for their unsaved work, or for another task in them.
func (c *Client) dropWorktrees(all ...*event.Worktree) (kept []string) {
	// An imported task may name any folder as its worktree.
	all = slices.DeleteFunc(all, func(w *event.Worktree) bool { return w == nil || filepath.Dir(w.Path) != c.host.worktrees() })
	if len(all) == 0 {
		return nil
	}
	used, err := c.worktreesInUse()
	caller, callerErr := c.sender.caller()
	for _, w := range all {
		keep, err := true, cmp.Or(err, callerErr)
		if err == nil && !used[w.Path] {
			keep, err = worktree.Remove(c.epoch.ctx, caller.ToolEnv(), w)
		}
		if err != nil {
			c.host.logger.Warn("a worktree was not removed", "path", w.Path, "error", err)
		}
		if keep && !slices.Contains(kept, w.Path) {
			kept = append(kept, w.Path)
		}
	}
	return kept
}

// worktreesInUse finds the worktrees that hold a task's folder. Forks and delegates share their origin's.
func (c *Client) worktreesInUse() (map[string]bool, error) {
	used, parent := map[string]bool{}, c.host.worktrees()
	for filter := (eventlog.Filter{Account: c.epoch.account, Limit: wire.MaxPage}); ; {
		tasks, next, err := c.host.log.List(filter)
		for _, t := range tasks {
			if rest, ok := files.Below(parent, t.Folder); ok {
				for filepath.Dir(rest) != "." {
					rest = filepath.Dir(rest)
				}
				used[filepath.Join(parent, rest)] = true
			}
		}
		filter.After = next
		if next == "" || err != nil {
			return used, err
		}
	}
}
