package host

import (
	"cmp"
	"context"
	"path/filepath"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Create makes a task that has no message yet.
func (c Tasks) Create(_ context.Context, r wire.CreateRequest) (projections.State, error) {
	if err := cmp.Or(checkOptions(r.Options), c.sender.checkPowers(r.Options)); err != nil {
		return projections.State{}, err
	}
	if _, err := c.sender.resolve(r.Options, event.MessagePrompt); err != nil {
		return projections.State{}, err
	}
	return c.createEmpty(r.NewTask, r.Options)
}

// createEmpty creates a task with no message, and returns its state.
func (c *Client) createEmpty(n wire.NewTask, options event.Options) (projections.State, error) {
	t, created, err := c.newTask(n)
	if err != nil {
		return projections.State{}, err
	}
	defer t.release()
	created.Options = options
	_, err = t.log.Append(eventlog.Entry{Data: created})
	return *t.state(), err
}

// createWith creates a task and admits its first message, in one commit.
func (c Messages) createWith(n wire.NewTask, receipt event.ID, m *event.MessageAdmitted) (event.Event, error) {
	if err := c.sender.checkMayRun(new(projections.State), m.Options, m.Type); err != nil {
		return event.Event{}, err
	}
	t, created, err := c.newTask(n)
	if err != nil {
		return event.Event{}, err
	}
	defer t.release()
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.admit(c.sender, receipt, m, created)
}

// newTask returns a task that exists once its first event is committed. The caller releases it.
func (c *Client) newTask(n wire.NewTask) (*task, *event.TaskCreated, error) {
	folder := cmp.Or(n.Folder, c.folder)
	if err := cmp.Or(checkTitle(n.Title), checkFolders(folder), checkFolders(n.Folders...)); err != nil {
		return nil, nil, err
	}
	if err := c.sender.checkPowers(event.Options{}, append([]string{folder}, n.Folders...)...); err != nil {
		return nil, nil, err
	}
	if n.WithChanges && !n.Worktree {
		return nil, nil, wire.Errorf(wire.Invalid, "only a task with a worktree can be given the uncommitted changes")
	}
	t := c.host.create(c.epoch.account)
	created := &event.TaskCreated{Folder: filepath.Clean(folder), Folders: n.Folders, Title: n.Title, By: c.sender.by}
	if !n.Worktree {
		created.Real = behindLinks(folder)
	} else if err := c.planWorktree(t.log.ID(), created, n.WithChanges); err != nil {
		t.release()
		return nil, nil, err
	}
	return t, created, nil
}

// behindLinks returns where a folder's path leads, or "" if the path has no link.
// Storing that lets a project's tasks be listed by any path to the project.
func behindLinks(folder string) string {
	if p := project(folder); p.Real != p.Path {
		return p.Real
	}
	return ""
}
