package external

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/external/trace"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wire"
)

// preparation implements [engine.Prepared].
type preparation struct {
	*connection
	caller config.Caller
	// What the agent has returned since the listing last began.
	sessions, cursors map[string]bool
}

// Prepare starts an agent and pauses it before any session exists.
func (e *Engine) Prepare(ctx context.Context, caller config.Caller, r wire.PrepareRequest) (engine.Prepared, error) {
	t, err := e.target(caller, r.Agent, r.Transport, r.Folder)
	if err != nil {
		return nil, err
	}
	c, err := e.connect(ctx, caller, t.inMode(caller.Config.Mode), new(trace.Recorder))
	if err != nil {
		return nil, err
	}
	return &preparation{connection: c, caller: caller}, nil
}

func (p *preparation) Describe() wire.Preparation {
	can := p.agent.Capabilities
	d := wire.Preparation{
		Agent: p.name, Folder: p.Folder, Profile: profilePrefix + p.transport,
		Name: cmp.Or(p.agent.Info.Title, p.agent.Info.Name), Version: p.agent.Info.Version,
		CanList: bool(can.Session.List), CanRestore: can.Load || bool(can.Session.Resume), AuthMethods: []wire.AuthMethod{},
	}
	for _, m := range p.agent.AuthMethods {
		method := wire.AuthMethod{ID: m.ID, Name: m.Name, Description: m.Description, Type: cmp.Or(m.Type, wire.AuthByAgent)}
		if m.Type == wire.AuthInTerminal {
			program, _ := proc.LookPath(p.Command[0], p.Folder, p.Env) // it has just been started
			method.Command, method.Env = slices.Concat([]string{program}, p.Command[1:], m.Args), m.Env
		}
		d.AuthMethods = append(d.AuthMethods, method)
	}
	return d
}

type listResult struct {
	acpv1.ListResult
	Meta json.RawMessage `json:"_meta"`
}

func (p *preparation) Sessions(ctx context.Context, cursor string) (wire.SessionPage, error) {
	switch {
	case !bool(p.agent.Capabilities.Session.List):
		return wire.SessionPage{}, wire.Errorf(wire.Unsupported, "%s cannot list its sessions", p.name)
	case cursor != "" && !p.cursors[cursor]:
		return wire.SessionPage{}, wire.Errorf(wire.Invalid, "%s did not return that cursor; list from the start", p.name)
	}
	listed, err := call[listResult](ctx, p.connection, acpv1.MethodList, acpv1.ListRequest{Cwd: p.Folder, Cursor: cursor}, nil)
	if err != nil {
		return wire.SessionPage{}, err
	}
	if cursor == "" {
		p.sessions, p.cursors = map[string]bool{}, map[string]bool{}
	}
	page := wire.SessionPage{Sessions: []wire.AgentSession{}, Next: listed.NextCursor, Meta: listed.Meta}
	for _, s := range listed.Sessions {
		if s.SessionID == "" || !sameFolder(s.Cwd, p.Folder) {
			continue
		}
		page.Truncated = !admit(p.sessions, s.SessionID, wire.MaxPreparedSessions)
		if page.Truncated {
			break
		}
		page.Sessions = append(page.Sessions, wire.AgentSession{ID: s.SessionID, Folder: s.Cwd, Title: s.Title, Updated: s.UpdatedAt, Meta: s.Meta})
	}
	if page.Truncated || page.Next != "" && !admit(p.cursors, page.Next, wire.MaxPreparedCursors) {
		page.Next, page.Truncated = "", true
	}
	return page, nil
}

// admit adds key to a set unless that would take it past its limit.
func admit(set map[string]bool, key string, limit int) bool {
	if len(set) < limit {
		set[key] = true
	}
	return set[key]
}

// sameFolder allows for an agent that resolves symbolic links.
func sameFolder(reported, folder string) bool {
	a, errA := os.Stat(reported)
	b, errB := os.Stat(folder)
	return filepath.IsAbs(reported) && errA == nil && errB == nil && os.SameFile(a, b)
}

func (p *preparation) Authenticate(ctx context.Context, method string) error {
	methods := p.Describe().AuthMethods
	switch i := slices.IndexFunc(methods, func(m wire.AuthMethod) bool { return m.ID == method }); {
	case i < 0:
		return wire.Errorf(wire.Invalid, "%s offers no login method %.80q", p.name, method)
	case methods[i].Type == wire.AuthInTerminal:
		return wire.Errorf(wire.Unsupported, "this login needs a terminal; run `taskhost agents login %s %s` in one", p.name, method)
	case methods[i].Type != wire.AuthByAgent:
		return wire.Errorf(wire.Unsupported, "the login method %q is of type %.40q, which taskhost does not run; log in with %s's own command",
			method, methods[i].Type, p.name)
	}
	// A person may be at a browser, so the only deadline is the preparation's.
	ctx, cancel := context.WithTimeout(ctx, wire.PreparationLifetime)
	defer cancel()
	_, err := call[json.RawMessage](ctx, p.connection, acpv1.MethodAuthenticate, acpv1.AuthenticateRequest{MethodID: method}, nil)
	return err
}

func (p *preparation) Choosable(session string) error {
	switch {
	case session != "" && !p.sessions[session]:
		return wire.Errorf(wire.Invalid, "%s did not list a session %.80q for %s", p.name, session, p.Folder)
	case session != "" && !p.Describe().CanRestore:
		return wire.Errorf(wire.Unsupported, "%s cannot restore its sessions", p.name)
	}
	return nil
}

func (p *preparation) HandTo(ctx context.Context, to engine.Worker, id string) error {
	w := to.(*worker)
	if err := w.lock(ctx); err != nil {
		return err
	}
	defer w.unlock()
	method, phase := acpv1.MethodNew, live
	if id != "" && p.agent.Capabilities.Load {
		method, phase = acpv1.MethodLoad, importing
	} else if id != "" {
		method = acpv1.MethodResume
	}
	p.link.Assign(w.task.ID())
	s := w.bind(p.connection, p.caller, w.sessionSetup(p.caller), w.openTools(p.caller))
	err := s.setUp(ctx, method, id, phase)
	if err == nil && id != "" {
		if method == acpv1.MethodResume {
			s.emit(warning("%s continues this session, but cannot show what was said in it.", p.name))
		}
		s.announce(id)
	}
	if err == nil {
		_, err = w.task.Commit()
	}
	if err != nil {
		s.unbind()
		if !isRefusal(err) {
			p.close() // it may still be replaying, and the rest would end up in the next task that it is handed to
		}
		return err
	}
	w.trace = p.trace
	w.keep(s)
	return nil
}

func (p *preparation) Close() { p.close() }
