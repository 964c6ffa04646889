package external

import (
	"maps"
	"reflect"
	"slices"

	"taskhost/host/config"
	"taskhost/host/rpc/acpv1"
	"taskhost/host/sandbox/proc"
	"taskhost/host/wire"
)

// sessionSetup is what an agent is told when a session opens. A change needs a new session.
type sessionSetup struct {
	folder           string
	folders          []string
	configured, lent map[string]config.MCPServer
}

func (w *worker) sessionSetup(caller config.Caller) sessionSetup {
	state := w.task.State()
	lent, _ := w.task.MCP()
	return sessionSetup{state.Folder, state.Folders, caller.Config.MCP, lent}
}

func (a sessionSetup) equal(b sessionSetup) bool {
	return a.folder == b.folder && slices.Equal(a.folders, b.folders) &&
		maps.EqualFunc(a.configured, b.configured, sameServer) && maps.EqualFunc(a.lent, b.lent, sameServer)
}

func sameServer(a, b config.MCPServer) bool { return reflect.DeepEqual(a, b) }

// lostServers reports whether a client has taken back an MCP server that the agent was given.
func (s *session) lostServers() bool {
	now, _ := s.task.MCP()
	for name, server := range s.lent {
		if !sameServer(server, now[name]) {
			return true
		}
	}
	return false
}

// setupRequest holds as much of the set-up as the agent supports, and warns of the rest.
func (s *session) setupRequest() acpv1.SetupRequest {
	request := acpv1.SetupRequest{Cwd: s.folder, MCPServers: []acpv1.MCPServer{}}
	if s.agent.Capabilities.Session.Directories {
		request.Directories = s.folders
	}
	for _, servers := range []map[string]config.MCPServer{s.configured, s.lent} {
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			server := servers[name]
			command := slices.Clone(server.Command)
			if len(command) == 0 && !s.agent.Capabilities.MCP.HTTP {
				s.emit(warning("%s cannot reach MCP servers over HTTP, so it runs without %q.", s.name, name))
				continue
			}
			// ACP wants an absolute path. One that is not found is the agent's to report.
			if len(command) > 0 {
				if path, err := proc.LookPath(command[0], s.folder, s.Env); err == nil {
					command[0] = path
				}
			}
			request.MCPServers = append(request.MCPServers, acpv1.FromServer(wire.MCPServer{
				Name: name, Command: command, Env: server.Env, URL: server.URL, Headers: server.Headers,
			}))
		}
	}
	s.trace.Hide(s.tools.Mask().WithServers(s.lent))
	return request
}
