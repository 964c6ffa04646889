// Package mcp lends a task the tools of Model Context Protocol servers.
//
// Invariants:
//
//   - No server starts before a run asks for tools.
//   - A server that is missing, slow or dead costs its own tools and nothing else.
//   - A call is made once. It is never repeated after a lost connection.
package mcp

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/tools"
)

const (
	// startWait is how long a run waits for a server. A slower one joins at a later step.
	startWait    = 10 * time.Second
	startTimeout = 2 * time.Minute
	callTimeout  = 10 * time.Minute
	maxTools     = 500 // of one server
)

// Spec says how to run a server. A change to it restarts the server.
type Spec struct {
	config.MCPServer
	Lent   bool // by a client, not from the config
	Folder string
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
	Mask func() tools.Mask

	mu      sync.Mutex
	servers map[string]*server
	running sync.WaitGroup
}

// Tools makes the running servers match specs and returns their tools, in a
// stable order, and any problems that it has not returned before. With restartFailed,
// servers that have failed are started again.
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
				taken[tool.Name], all = true, append(all, tool)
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
		old := p.servers[name]
		if old == nil || restartFailed && old.ctx.Err() != nil {
			s := &server{pool: p, name: name, spec: specs[name], ready: make(chan struct{}), waitUntil: time.Now().Add(startWait)}
			s.ctx, s.stop = context.WithCancelCause(context.Background())
			if old != nil {
				s.reported = old.reported
				if old.neverReady.Load() {
					s.waitUntil = time.Time{}
				}
			}
			p.servers[name] = s
			p.running.Go(fault.Contain(s.serve, s.stop))
		}
		servers = append(servers, p.servers[name])
	}
	return servers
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
