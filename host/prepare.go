package host

import (
	"cmp"
	"context"
	"path/filepath"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Agents lists the external agents that the client could run.
func (c Preparations) Agents(context.Context, wire.None) (wire.AgentList, error) {
	caller, err := c.sender.caller()
	if err != nil {
		return wire.AgentList{}, err
	}
	return wire.AgentList{Agents: c.host.opts.External.List(caller, c.folder)}, nil
}

// Prepare starts an agent and pauses it before any session exists.
func (c Preparations) Prepare(ctx context.Context, r wire.PrepareRequest) (wire.Preparation, error) {
	if err := c.sender.requirePerson("log in to an agent or choose its session"); err != nil {
		return wire.Preparation{}, err
	}
	r.Folder = cmp.Or(r.Folder, c.folder)
	caller, err := c.sender.caller()
	if err := cmp.Or(err, checkFolders(r.Folder)); err != nil {
		return wire.Preparation{}, err
	}
	r.Folder = filepath.Clean(r.Folder)
	return c.prepared.open(ctx, c.host.spawn, func(ctx context.Context) (engine.Prepared, error) {
		return c.host.opts.External.Prepare(ctx, caller, r)
	})
}

// Sessions lists a prepared agent's own sessions.
func (c Preparations) Sessions(_ context.Context, r wire.SessionsRequest) (page wire.SessionPage, err error) {
	err = c.prepared.use(r.Handle, func(p *preparation) (err error) {
		page, err = p.agent.Sessions(p.ctx, r.Cursor)
		if err != nil {
			return err
		}
		tasks, err := c.tasksBySession(p.agent.Describe().Folder)
		for i, session := range page.Sessions {
			page.Sessions[i].Task = tasks[session.ID]
		}
		return err
	})
	return page, err
}

// Authenticate has a prepared agent log in.
func (c Preparations) Authenticate(_ context.Context, r wire.AuthenticateRequest) error {
	return c.prepared.use(r.Handle, func(p *preparation) error { return p.agent.Authenticate(p.ctx, r.Method) })
}

// Close ends a prepared agent.
func (c Preparations) Close(_ context.Context, r wire.HandleRequest) error {
	return c.prepared.close(r.Handle)
}

// Choose makes a task and hands it a prepared agent.
func (c Preparations) Choose(_ context.Context, r wire.ChooseRequest) (state projections.State, err error) {
	err = c.prepared.use(r.Handle, func(p *preparation) error {
		about := p.agent.Describe()
		r.Options.Engine = about.Agent
		if err := cmp.Or(checkOptions(r.Options), p.agent.Choosable(r.Session)); err != nil {
			return err
		}
		if r.Session != "" {
			defer importing.lock(r.Session)()
			if err := c.checkImportable(r, about.Folder); err != nil {
				return err
			}
		}
		t, created, err := c.newTask(wire.NewTask{Folder: about.Folder, Title: r.Title, Worktree: r.Worktree})
		if err != nil {
			return err
		}
		defer t.release()
		created.Options = r.Options
		s, err := t.createWithWorker(created, c.epoch)
		if err != nil {
			return err
		}
		defer s.release()
		caller, err := c.sender.caller()
		if err == nil {
			err = s.makeWorktree(p.ctx, caller)
		}
		if err == nil {
			err = p.agent.HandTo(p.ctx, s.worker, r.Session)
		}
		if err != nil {
			return c.deleteAfter(err, s.ID())
		}
		state = *s.State()
		p.handOver()
		return nil
	})
	return state, err
}

// createWithWorker commits a task's first event, and takes its engine's worker before any run can.
func (t *task) createWithWorker(created *event.TaskCreated, epoch *accountEpoch) (*workerSlot, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.record(created); err != nil {
		return nil, err
	}
	return t.host.workers.acquire(t, epoch, created.Options.Engine), nil
}
