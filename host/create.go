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

func init() { handle(wire.Create, (*connection).create) }

func (c *connection) create(_ context.Context, r wire.CreateRequest) (projections.State, error) {
	var state projections.State
	err := checkOptions(r.Options)
	if err == nil {
		_, err = c.sender.resolve(r.Options, event.MessagePrompt)
	}
	if err == nil {
		err = c.newTask(r.NewTask, func(t *task, created *event.TaskCreated) error {
			created.Options = r.Options
			_, err := t.decide(eventlog.Entry{Data: created})
			state = *t.state()
			return err
		})
	}
	return state, err
}

// createWith creates a task and admits its first message, in one commit.
func (c *connection) createWith(n wire.NewTask, message eventlog.Entry, m *event.MessageAdmitted) (admitted event.Event, err error) {
	if _, err := c.sender.resolve(m.Options, m.Type); err != nil {
		return admitted, err
	}
	err = c.newTask(n, func(t *task, created *event.TaskCreated) (err error) {
		admitted, err = t.admit(c.sender, message, m.Blocks, eventlog.Entry{Data: created})
		return err
	})
	return admitted, err
}

// newTask calls commit, under the lock of a task that does not exist yet, with its first event.
func (c *connection) newTask(n wire.NewTask, commit func(*task, *event.TaskCreated) error) error {
	folder := cmp.Or(n.Folder, c.hello.Folder)
	if err := cmp.Or(checkTitle(n.Title), checkFolders(folder), checkFolders(n.Folders...)); err != nil {
		return err
	}
	t := c.host.create(c.era.account)
	defer t.release()
	created := &event.TaskCreated{Folder: filepath.Clean(folder), Folders: n.Folders, Title: n.Title, By: c.sender.by}
	if n.Worktree {
		return c.createInWorktree(t, created, commit)
	}
	created.Real = behindLinks(folder)
	t.mu.Lock()
	defer t.mu.Unlock()
	return commit(t, created)
}

// behindLinks returns where a folder's path leads, or "" if it has no link. Every way to a project then lists its tasks.
func behindLinks(folder string) string {
	if p := project(folder); p.Real != p.Path {
		return p.Real
	}
	return ""
}

// create returns a task that exists once its first events commit. The caller releases it.
func (h *Host) create(account string) *task {
	t := h.adopt(h.log.Create(account))
	t.recover.Do(func() {})
	return t
}
