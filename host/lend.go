package host

import (
	"context"
	"maps"

	"taskhost/host/config"
	"taskhost/host/wire"
)

const maxLentServers = 64

// lending is the MCP servers that connections lend to a task. It is guarded by the host's lock.
type lending struct {
	by      map[*connection]map[string]config.MCPServer
	changed chan struct{} // nil if nobody has asked
}

func (l *lending) servers() map[string]config.MCPServer {
	all := map[string]config.MCPServer{}
	for _, servers := range l.by {
		maps.Copy(all, servers)
	}
	return all
}

func (l *lending) set(c *connection, servers map[string]config.MCPServer) {
	before := l.servers()
	if l.by == nil {
		l.by = map[*connection]map[string]config.MCPServer{}
	}
	l.by[c] = servers
	if len(servers) == 0 {
		delete(l.by, c)
	}
	if l.changed != nil && !sameJSON(before, l.servers()) {
		close(l.changed)
		l.changed = nil
	}
}

func (s *seat) MCP() (map[string]config.MCPServer, <-chan struct{}) {
	s.task.host.mu.Lock()
	defer s.task.host.mu.Unlock()
	l := &s.task.lent
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.servers(), l.changed
}

func init() { handle(wire.OfferMCP, (*connection).offerMCP) }

func (c *connection) offerMCP(_ context.Context, r wire.OfferMCPRequest) (wire.None, error) {
	caller, err := c.sender.callerNow()
	if err != nil {
		return wire.None{}, err
	} else if len(r.Servers) > maxLentServers {
		return wire.None{}, wire.Errorf(wire.TooLarge, "%d MCP servers were offered; the limit is %d", len(r.Servers), maxLentServers)
	}
	offered := map[string]config.MCPServer{}
	for _, s := range r.Servers {
		_, twice := offered[s.Name]
		if _, configured := caller.Config.MCP[s.Name]; configured || twice {
			return wire.None{}, wire.Errorf(wire.Conflict, "there is an MCP server named %q already, in the request or in %s", s.Name, c.host.config.path)
		}
		if s.Name == "" || (len(s.Command) == 0) == (s.URL == "") {
			return wire.None{}, wire.Errorf(wire.Invalid, "MCP server %q needs a name, and either a command or a URL", s.Name)
		}
		offered[s.Name] = config.MCPServer{Command: s.Command, Env: s.Env, URL: s.URL, Headers: s.Headers}
	}
	return with(c, r.Task, func(t *task) (wire.None, error) {
		c.host.mu.Lock()
		defer c.host.mu.Unlock()
		for other, servers := range t.lent.by {
			for name, lent := range servers {
				if mine, clash := offered[name]; clash && other != c && !sameJSON(mine, lent) {
					return wire.None{}, wire.Errorf(wire.Conflict, "another client lends this task a different MCP server named %q", name)
				}
			}
		}
		t.lent.set(c, offered)
		if len(offered) > 0 && !c.lending[t] {
			c.lending[t] = true
			t.users++
		}
		return wire.None{}, nil
	})
}

// recallMCP takes back what a connection that has finished its work lent.
func (c *connection) recallMCP() {
	for t := range c.lending {
		c.host.mu.Lock()
		t.lent.set(c, nil)
		c.host.mu.Unlock()
		t.release()
	}
}
