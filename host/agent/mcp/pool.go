// Package mcp lends a task the tools of Model Context Protocol servers.
//
// Invariants:
//
//   - No server starts before a run asks for tools.
//   - A server that is missing, slow or dead costs its own tools and nothing else.
//   - A call is made once. It is never repeated after a lost connection. It is sent
//     again only if the server turned it away because it had forgotten the session.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/secret"
	"taskhost/projections"
)

const (
	// startWait is how long a run waits for a server. A slower one joins at a later step.
	startWait       = 10 * time.Second
	startTimeout    = 2 * time.Minute
	callTimeout     = 10 * time.Minute
	maxRestarts     = 3       // of one server in one run
	maxInstructions = 8 << 10 // bytes, of one server
	maxTools        = 500     // of one server
)

// Spec says how to run a server. A change to it restarts the server.
type Spec struct {
	config.MCPServer
	Lent   bool // by a client, not from the config
	Folder string
	Logins string     // the folder that holds the stored logins
	Base   config.Env // the environment that Env is added to
	// Only, if set, lists the tools that may be used. Hidden lists arguments that may not.
	Only, Hidden []string
}

// Pool holds one task's servers. It is safe for concurrent use.
type Pool struct {
	// Task marks the servers' processes as started on a model's behalf.
	Task event.ID
	// Ask puts a server's form to the person. Nil values mean that they declined.
	Ask func(ctx context.Context, text string, schema json.RawMessage) (values json.RawMessage, err error)
	// HTTP returns a client with an environment's proxy and certificate
	// settings. It must not follow a redirect to another origin.
	HTTP func(config.Env) (*http.Client, error)
	// Mask returns what to hide in a server's standard error.
	Mask func() secret.Mask

	mu      sync.Mutex
	servers map[string]*server
	running sync.WaitGroup
}

// Tools makes the running servers match specs. It returns their tools in a stable order, and any
// problems that it has not returned before. A server that dies is started again a few times.
// With restartFailed, every server that has failed gets a fresh start.
func (p *Pool) Tools(ctx context.Context, specs map[string]Spec, restartFailed bool) (all []*Tool, problems []string) {
	taken := map[string]bool{}
	for _, s := range p.match(specs, restartFailed) {
		listed, err := s.list(ctx)
		if ctx.Err() != nil {
			break
		}
		if len(listed) > 0 {
			s.reported = ""
		} else if err != nil && err.Error() != s.reported {
			s.reported = err.Error()
			problems = append(problems, fmt.Sprintf("The tools of MCP server %q are missing: %v", s.name, err))
		}
		for _, tool := range listed {
			if !taken[tool.Name] {
				taken[tool.Name] = true
				all = append(all, tool)
			}
		}
	}
	return all, problems
}

func (p *Pool) match(specs map[string]Spec, restartFailed bool) (servers []*server) {
	p.Retain(func(name string, spec Spec) bool { return reflect.DeepEqual(spec, specs[name]) })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.servers == nil {
		p.servers = map[string]*server{}
	}
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		switch old := p.servers[name]; {
		case old == nil:
			p.start(name, specs[name], nil)
		case old.ctx.Err() == nil:
		case restartFailed:
			old.restarts = 0
			p.start(name, old.spec, old)
		case old.isReady() && old.restarts < maxRestarts:
			p.start(name, old.spec, old)
		}
		servers = append(servers, p.servers[name])
	}
	return servers
}

// start launches a server in place of old, which may be nil. The caller holds p.mu.
func (p *Pool) start(name string, spec Spec, old *server) {
	s := &server{pool: p, name: name, spec: spec, ready: make(chan struct{}), waitUntil: time.Now().Add(startWait)}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	if old != nil {
		s.reported, s.restarts = old.reported, old.restarts
		if !old.forgotten() {
			s.restarts++
		}
		if old.neverReady.Load() {
			s.waitUntil = time.Time{}
		}
	}
	p.servers[name] = s
	p.running.Go(fault.Contain(s.serve, s.stop))
}

// successor returns the connection that replaces one whose session the server has forgotten, and starts it if need be.
// It returns old if the server has been withdrawn or changed.
func (p *Pool) successor(old *server) *server {
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.servers[old.name]
	if current == nil || !reflect.DeepEqual(current.spec, old.spec) {
		return old
	}
	if current.forgotten() {
		p.start(old.name, old.spec, current)
	}
	return p.servers[old.name]
}

// live returns the servers that are ready, by name.
func (p *Pool) live() (servers []*server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(p.servers)) {
		if s := p.servers[name]; s.isReady() && s.ctx.Err() == nil {
			servers = append(servers, s)
		}
	}
	return servers
}

// Instructions returns what the servers that are ready say about using them, for a model.
func (p *Pool) Instructions() string {
	var text strings.Builder
	for _, s := range p.live() {
		// A server that is kept to some of its tools would describe the others too.
		if said := strings.TrimSpace(s.session.InitializeResult().Instructions); said != "" && s.spec.Only == nil {
			fmt.Fprintf(&text, "\n<server name=%q>\n%s\n</server>\n", s.name, projections.Clip(said, maxInstructions))
		}
	}
	return text.String()
}

// Retain stops the servers that keep says no to. Once it returns, their tools refuse every call.
func (p *Pool) Retain(keep func(name string, spec Spec) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, s := range p.servers {
		if !keep(name, s.spec) {
			s.stop(errWithdrawn)
			delete(p.servers, name)
		}
	}
}

// Close stops every server and waits for it.
func (p *Pool) Close() {
	p.Retain(func(string, Spec) bool { return false })
	p.running.Wait()
}
