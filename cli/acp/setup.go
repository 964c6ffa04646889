package acp

import (
	"cmp"
	"os"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/wire"
	"taskhost/projections"
)

// pageRows is how many rows of history are read at a time: few enough that
// the host, the adapter and the editor all work at once.
const pageRows = 128

// workspace is what an editor brings to a session.
type workspace struct {
	folder  string
	folders []string
	servers []wire.MCPServer
}

func (s *server) workspaceOf(req acpv1.SetupRequest) (w workspace, err error) {
	// A task that exists knows its folder.
	if req.Cwd != "" || req.SessionID == "" {
		w.folder, err = folder(req.Cwd)
		if err != nil {
			return w, err
		}
	}
	if s.Far {
		// The editor's further folders and its MCP servers, with their secrets, belong to this machine.
		req.Directories, req.MCPServers = nil, nil
		if s.Client.Folder != "" {
			w.folder = "" // The connection's folder stands for the editor's.
		}
	}
	w.folders = make([]string, len(req.Directories))
	for i, path := range req.Directories {
		w.folders[i], err = folder(path)
		if err != nil {
			return w, err
		}
	}
	w.servers = make([]wire.MCPServer, len(req.MCPServers))
	for i, server := range req.MCPServers {
		w.servers[i], err = server.Server()
		if err != nil {
			return w, invalid("%v", err)
		}
	}
	return w, nil
}

// create serves session/new.
func (s *server) create(r *rpc.Request) error {
	var req acpv1.SetupRequest
	if err := r.Decode(&req); err != nil {
		return err
	}
	req.SessionID = ""
	w, err := s.workspaceOf(req)
	if err != nil {
		return err
	}
	s.serve(func() {
		h, err := s.host()
		if err == nil {
			err = s.begin(h, r, w)
		}
		if err != nil {
			reply(r, nil, err)
		}
	})
	return nil
}

func (s *server) begin(h host, r *rpc.Request, w workspace) error {
	settings := ahead(h, wire.Settings, wire.SettingsRequest{Options: s.Options})
	state, err := call(h, wire.Create, wire.CreateRequest{NewTask: wire.NewTask{Folder: w.folder, Folders: w.folders}, Options: s.Options})
	list, settingsErr := settings()
	if err != nil {
		return err
	}
	t, err := s.open(state.Task.String())
	if err != nil {
		return err
	}
	defer t.release()
	t.turn.Lock()
	defer t.turn.Unlock()
	if err := cmp.Or(settingsErr, t.lend(h, w.servers)); err != nil {
		_, _ = call(h, wire.Delete, wire.TaskRequest{Task: t.task}) // it is empty and unlisted either way
		return err
	}
	t.show(func() {
		t.begin(state)
		t.answerSetup(r, list.Settings, acpv1.SetupResult{SessionID: t.encoder.session})
	})
	// After the answer, which it would only delay. If it fails, the next request attaches and says why.
	if sub, err := h.Follow(h.up, wire.FollowRequest{Task: t.task, From: &state.Cursor}); err == nil {
		t.follow(sub)
	}
	t.wake(h)
	s.refreshSettings(h)
	return nil
}

// restore serves session/load and session/resume.
func (s *server) restore(r *rpc.Request) error {
	var req acpv1.SetupRequest
	if err := r.Decode(&req); err != nil {
		return err
	}
	w, err := s.workspaceOf(req)
	if err != nil {
		return err
	}
	how := attachment{request: r, workspace: &w, replay: r.Method == acpv1.MethodLoad}
	if text := req.Meta.Taskhost.Cursor; text != "" && !how.replay {
		cursor, err := event.ParseCursor(text)
		if err != nil {
			return invalid("_meta.taskhost.cursor: %v", err)
		}
		how.from = &cursor
	}
	t, err := s.open(req.SessionID)
	if err != nil {
		return err
	}
	t.inTurn(func(h host) error { return t.attach(h, how) }, func(h host, err error) {
		if err != nil {
			reply(r, nil, err)
			return
		}
		s.refreshSettings(h)
	})
	return nil
}

// attachment is how an editor joins a task. The zero value joins it as it stands.
type attachment struct {
	request   *rpc.Request // answered unless attaching fails
	workspace *workspace
	replay    bool          // show the history before the answer
	from      *event.Cursor // continue from here, after the answer
}

// ready makes sure that a request's consequences will be shown, even to an
// editor that never loaded the session, and that a new host has its MCP servers.
func (t *session) ready(h host) error {
	if !t.following() {
		if err := t.attach(h, attachment{}); err != nil {
			return err
		}
	}
	return t.lend(h, t.lent)
}

// lend gives the task the editor's MCP servers, for as long as this connection to the host lasts.
func (t *session) lend(h host, servers []wire.MCPServer) error {
	if len(servers)+len(t.lent) == 0 {
		return nil
	}
	_, err := call(h, wire.OfferMCP, wire.OfferMCPRequest{Task: t.task, Servers: servers})
	if err == nil {
		t.lent = servers
	}
	return err
}

// lendAgain follows a reconnection, so that turns started elsewhere have the servers too.
func (t *session) lendAgain(h host) {
	t.turn.Lock()
	defer t.turn.Unlock()
	_ = t.lend(h, t.lent) // the next prompt tries again, and reports a refusal
}

func (t *session) attach(h host, how attachment) error {
	settings := ahead(h, wire.Settings, wire.SettingsRequest{Task: t.task})
	state, reset, err := t.locate(h, how.from)
	list, settingsErr := settings()
	if err := cmp.Or(err, settingsErr); err != nil {
		return err
	}
	if w := how.workspace; w != nil {
		if err := t.adopt(h, *w, &state); err != nil {
			return err
		}
	}
	sub, err := h.Follow(h.up, wire.FollowRequest{Task: t.task, From: &state.Cursor})
	if err != nil {
		return h.explain(err)
	}
	t.unfollow()
	t.show(func() {
		t.begin(state)
		if how.replay || reset || how.from != nil && how.from.Revision == 0 {
			// The editor begins with nothing, so it is shown its own messages too.
			t.mu.Lock()
			clear(t.origins)
			t.mu.Unlock()
		}
		result := acpv1.SetupResult{Meta: metaAt(state.Cursor)}
		result.Meta.Taskhost.Reset = reset
		if how.replay {
			err = t.replay(h)
			if err != nil {
				return
			}
		}
		t.answerSetup(how.request, list.Settings, result)
		if !how.replay {
			t.view.skip(how.from != nil)
			t.view.showState()
		}
		if w := how.workspace; w != nil && w.elsewhere(&state) {
			t.encoder.remark(0, warning, "This task works in "+state.Folder+".")
		}
		t.noteRun()
		t.reconcile(h)
		t.askQuestions()
	})
	if err != nil {
		sub.Close()
		return err
	}
	t.follow(sub)
	return nil
}

// locate returns the point that a session continues from. A cursor that is not
// in the log is a reset, and leads to the start.
func (t *session) locate(h host, from *event.Cursor) (state projections.State, reset bool, err error) {
	req := wire.SnapshotRequest{Task: t.task}
	if from != nil {
		state, held, err := h.StateAt(h.up, t.task, *from)
		if err != nil || held && from.Revision > 0 {
			return state, false, h.explain(err)
		}
		reset, req.At = !held, 1 // the first event only creates the task
	}
	snapshot, err := call(h, wire.GetSnapshot, req)
	return snapshot.State, reset, err
}

// adopt gives an existing task the editor's servers and further folders. The
// task stays in its own folder: opening it somewhere else must not move it.
func (t *session) adopt(h host, w workspace, state *projections.State) error {
	if err := t.lend(h, w.servers); err != nil || t.server.Far || slices.Equal(w.folders, state.Folders) {
		return err
	}
	_, err := call(h, wire.Change, wire.ChangeRequest{Task: t.task, Folders: &w.folders})
	return err
}

// elsewhere reports whether the editor has another folder open than the task works in.
func (w *workspace) elsewhere(state *projections.State) bool {
	if w.folder == "" || w.folder == state.Folder {
		return false
	}
	theirs, _ := os.Stat(w.folder)
	ours, _ := os.Stat(state.Folder)
	return !os.SameFile(theirs, ours)
}

// replay shows the whole history.
func (t *session) replay(h host) error {
	cursor := t.view.state.Cursor
	err := t.rows(h, 0, func(rows []projections.Row) bool {
		t.view.replay(rows)
		return rows[len(rows)-1].ID < cursor.Revision
	})
	if err == nil {
		t.view.showOpen(cursor.Revision)
		t.view.showState()
		t.encoder.mark(cursor)
	}
	return err
}

// rows calls each with pages of the settled rows after an id, for as long as it
// says to go on. The host reads the next page meanwhile.
func (t *session) rows(h host, after int64, each func([]projections.Row) bool) error {
	req := wire.RowsRequest{Task: t.task, After: after, Limit: pageRows}
	for next := ahead(h, wire.GetRows, req); ; {
		page, err := next()
		if err != nil || len(page.Rows) == 0 {
			return err
		}
		req.After = page.Rows[len(page.Rows)-1].ID
		if page.More {
			next = ahead(h, wire.GetRows, req)
		}
		if !each(page.Rows) || !page.More {
			_, err = next()
			return err
		}
	}
}

// answerSetup answers the request that set a session up, if one did. Editors
// drop updates about a session that they have not been told of, so the commands
// follow. Zed may not listen even then, and refuses a command that it has not heard of.
func (t *session) answerSetup(r *rpc.Request, settings []event.Setting, result acpv1.SetupResult) {
	t.remember(settings)
	if r != nil {
		result.ConfigOptions, result.Modes = acpv1.FromSettings(settings), acpv1.FromModeSetting(setting(settings, wire.SettingMode))
		t.encoder.reply(r, result, nil)
	}
	t.showCommands(true)
	t.server.spawn(func() {
		for _, pause := range []time.Duration{2 * time.Second, 10 * time.Second} {
			select {
			case <-time.After(pause):
				t.show(func() { t.showCommands(true) })
			case <-t.server.life.Done():
				return
			}
		}
	})
}
