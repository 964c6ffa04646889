package host

import (
	"context"
	"maps"
	"sync"

	"taskhost/host/config"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

const maxLentServers = 64

// OfferMCP replaces the MCP servers that the client lends to a task.
func (c Tasks) OfferMCP(_ context.Context, r wire.OfferMCPRequest) error {
	if err := c.sender.requirePerson("lend a task MCP servers"); err != nil {
		return err
	}
	caller, err := c.sender.callerNow()
	if err != nil {
		return err
	}
	if len(r.Servers) > maxLentServers {
		return wire.Errorf(wire.TooLarge, "%d MCP servers were offered; the limit is %d", len(r.Servers), maxLentServers)
	}
	offered := map[string]config.MCPServer{}
	for _, s := range r.Servers {
		_, twice := offered[s.Name]
		_, configured := caller.Config.MCP[s.Name]
		if configured || twice {
			return wire.Errorf(wire.Conflict, "there is an MCP server named %q already, in the request or in %s", s.Name, c.host.config.Path)
		}
		if s.Name == "" || (len(s.Command) == 0) == (s.URL == "") {
			return wire.Errorf(wire.Invalid, "MCP server %q needs a name, and either a command or a URL", s.Name)
		}
		offered[s.Name] = config.MCPServer{Command: s.Command, Env: s.Env, URL: s.URL, Headers: s.Headers}
	}
	t, err := c.open(r.Task)
	if err != nil {
		return err
	}
	defer t.release()
	err = t.lent.offer(c.Client, offered)
	if err == nil && len(offered) > 0 && c.lending.add(t) {
		t.retain()
	}
	return err
}

func (s *workerSlot) MCP() (map[string]config.MCPServer, <-chan struct{}) {
	return s.task.lent.current()
}

// lentServers holds the MCP servers that clients lend to one task. The zero value is empty.
type lentServers struct {
	mu       sync.Mutex
	byClient map[*Client]map[string]config.MCPServer
	changed  wake.Signal
}

// current returns the servers by name, and a channel that is closed when they change.
func (l *lentServers) current() (map[string]config.MCPServer, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.merged(), l.changed.Next()
}

// offer replaces a client's servers. Two clients may lend a server of the same name only if it is the same server.
func (l *lentServers) offer(c *Client, offered map[string]config.MCPServer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other, servers := range l.byClient {
		for name, theirs := range servers {
			mine, clash := offered[name]
			if clash && other != c && !sameJSON(mine, theirs) {
				return wire.Errorf(wire.Conflict, "another client lends this task a different MCP server named %q", name)
			}
		}
	}
	before := l.merged()
	if l.byClient == nil {
		l.byClient = map[*Client]map[string]config.MCPServer{}
	}
	l.byClient[c] = offered
	if len(offered) == 0 {
		delete(l.byClient, c)
	}
	if !sameJSON(before, l.merged()) {
		l.changed.Announce()
	}
	return nil
}

// merged is called with l.mu held.
func (l *lentServers) merged() map[string]config.MCPServer {
	all := map[string]config.MCPServer{}
	for _, servers := range l.byClient {
		maps.Copy(all, servers)
	}
	return all
}
