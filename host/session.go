package host

import (
	"cmp"
	"context"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// importing holds a lock for each session that is being imported, so that two requests cannot both import it.
var importing keyedLocks[string]

// tasksBySession finds the tasks of a folder by their external agents' ids for them.
func (c *Client) tasksBySession(folder string) (map[string]event.ID, error) {
	found := map[string]event.ID{}
	tasks, err := c.allTasks(folder)
	for _, t := range tasks {
		if t.Session != "" {
			found[t.Session] = t.Task
		}
	}
	return found, err
}

// checkImportable refuses a session that a task has already, or that would move to a worktree.
func (c *Client) checkImportable(r wire.ChooseRequest, folder string) error {
	if r.Worktree {
		return wire.Errorf(wire.Invalid, "an agent keeps its sessions by folder, so a session of %s cannot go on in a worktree", folder)
	}
	tasks, err := c.tasksBySession(folder)
	if task, taken := tasks[r.Session]; taken {
		return wire.Errorf(wire.Conflict, "that session is task %s already; send to that task", task)
	}
	return err
}

// sendToSession makes a task of one of an agent's own sessions, and admits its next message.
func (c Messages) sendToSession(r wire.SendRequest, m *event.MessageAdmitted) (event.Event, error) {
	if !m.Creates || r.Options.Engine == "" || len(r.New.Folders) > 0 {
		return event.Event{}, wire.Errorf(wire.Invalid, "a session needs its agent as the engine, and takes neither a task nor further folders")
	}
	_, err := c.sender.resolve(m.Options, event.MessagePrompt)
	if err := cmp.Or(c.sender.requirePerson("import an agent's session"), err); err != nil {
		return event.Event{}, err
	}
	// Like the rest of an admission, this goes on if the connection breaks.
	id, err := Preparations(c).importSession(c.epoch.ctx, r)
	if err != nil {
		return event.Event{}, err
	}
	e, err := deciding(c.Client, id, func(t *task) (event.Event, error) { return t.admit(c.sender, r.Receipt, m) })
	if err != nil {
		return e, c.deleteAfter(err, id)
	}
	return e, nil
}

func (c Preparations) importSession(ctx context.Context, r wire.SendRequest) (event.ID, error) {
	agent, err := c.Prepare(ctx, wire.PrepareRequest{Agent: r.Options.Engine, Folder: r.New.Folder, Transport: r.Transport})
	if err != nil {
		return event.ID{}, err
	}
	defer func() { _ = c.prepared.close(agent.Handle) }() // After a choice there is nothing left to close.

	// Only a session that the agent has listed can be chosen.
	request := wire.SessionsRequest{Handle: agent.Handle}
	for range wire.MaxPreparedCursors + 1 {
		page, err := c.Sessions(ctx, request)
		if err != nil {
			return event.ID{}, err
		}
		if page.Next == "" || slices.ContainsFunc(page.Sessions, func(s wire.AgentSession) bool { return s.ID == r.Session }) {
			break
		}
		request.Cursor = page.Next
	}
	state, err := c.Choose(ctx, wire.ChooseRequest{Handle: agent.Handle, Session: r.Session, Title: r.New.Title, Worktree: r.New.Worktree})
	return state.Task, err
}
