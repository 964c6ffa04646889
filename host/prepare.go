package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/wire"
	"taskhost/projections"
)

func init() {
	handle(wire.Agents, (*connection).agents)
	handle(wire.Prepare, (*connection).prepare)
	handle(wire.AgentSessions, (*connection).agentSessions)
	handle(wire.Authenticate, (*connection).authenticate)
	handle(wire.Choose, (*connection).choose)
	handle(wire.ClosePrepared, func(c *connection, _ context.Context, r wire.HandleRequest) (wire.None, error) {
		return wire.None{}, c.prepared.close(r.Handle)
	})
}

func (c *connection) agents(context.Context, wire.None) (wire.AgentList, error) {
	caller, err := c.sender.caller()
	if err != nil {
		return wire.AgentList{}, err
	}
	return wire.AgentList{Agents: c.host.opts.External.List(caller, c.hello.Folder)}, nil
}

func (c *connection) prepare(ctx context.Context, r wire.PrepareRequest) (wire.Preparation, error) {
	r.Folder = cmp.Or(r.Folder, c.hello.Folder)
	caller, err := c.sender.caller()
	if err := cmp.Or(err, checkFolders(r.Folder)); err != nil {
		return wire.Preparation{}, err
	}
	r.Folder = filepath.Clean(r.Folder)
	return c.prepared.open(ctx, &c.host.goroutines, func(ctx context.Context) (engine.Prepared, error) {
		return c.host.opts.External.Prepare(ctx, caller, r)
	})
}

func (c *connection) agentSessions(_ context.Context, r wire.SessionsRequest) (page wire.SessionPage, err error) {
	err = c.prepared.use(r.Handle, func(p *preparation) (err error) {
		page, err = p.agent.Sessions(p.ctx, r.Cursor)
		return err
	})
	return page, err
}

func (c *connection) authenticate(_ context.Context, r wire.AuthenticateRequest) (wire.None, error) {
	return wire.None{}, c.prepared.use(r.Handle, func(p *preparation) error { return p.agent.Authenticate(p.ctx, r.Method) })
}

func (c *connection) choose(_ context.Context, r wire.ChooseRequest) (state projections.State, err error) {
	err = c.prepared.use(r.Handle, func(p *preparation) error {
		about := p.agent.Describe()
		r.Options.Engine = about.Agent
		if err := cmp.Or(checkOptions(r.Options), p.agent.Choosable(r.Session)); err != nil {
			return err
		}
		var s *seat
		err := c.newTask(wire.NewTask{Folder: about.Folder, Title: r.Title, Worktree: r.Worktree}, func(t *task, created *event.TaskCreated) error {
			created.Options = r.Options
			_, err := t.decide(eventlog.Entry{Data: created})
			if err == nil {
				s = t.sit(c.era, about.Agent)
			}
			return err
		})
		if err != nil {
			return err
		}
		defer s.leave()
		if err := p.agent.HandTo(p.ctx, s.worker, r.Session); err != nil {
			_, cleanup := c.delete(context.WithoutCancel(p.ctx), wire.DeleteRequest{Tasks: []event.ID{s.ID()}})
			return errors.Join(err, cleanup)
		}
		state = *s.State()
		p.handOver()
		return nil
	})
	return state, err
}
