package tools

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/sandbox"
	"taskhost/host/secret"
	"taskhost/host/workspace/files"
)

// Box holds one worker's tools and what they remember: the files that were
// read and the background jobs. It is safe for concurrent use.
type Box struct {
	task engine.Task
	// origin is the task that the Box's commands count as coming from. It is zero if a person types them.
	origin event.ID
	// lender is the Box whose sandbox this one's commands run in, if not its own.
	lender *Box
	// life ends when the Box is closed, and takes every process with it.
	life       context.Context
	close      context.CancelFunc
	running    sync.WaitGroup
	warned     sync.Once // of limits that the host cannot lift
	waiting    waitClock
	commandRan atomic.Bool // in this turn

	mu      sync.Mutex
	caller  config.Caller
	mask    secret.Mask
	dotenvs *secret.Dotenvs   // nil until the turn first needs its mask
	seen    map[string]string // the hash of each file as the engine last saw it, by path
	sandbox *sandbox.Sandbox  // nil until it is first needed
	hidden  []string          // see hiddenPaths; nil until the turn first needs them
	hosts   map[string]error  // a person's answer for each host; nil is a yes
	jobs    map[int]*job
	lastJob int
}

// Open returns the tools for a task. It does no I/O.
func Open(task engine.Task) *Box {
	life, cancel := context.WithCancel(context.Background())
	return &Box{
		task: task, origin: task.ID(), life: life, close: cancel,
		caller: config.Caller{Config: &config.Config{}}, seen: map[string]string{}, jobs: map[int]*job{}, hosts: map[string]error{},
	}
}

// Use says whose environment and keys apply from now on. Call it at the start of each turn.
func (b *Box) Use(caller config.Caller) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.caller, b.dotenvs, b.hidden = caller, nil, nil
	b.commandRan.Store(false)
	maps.DeleteFunc(b.hosts, func(_ string, refusal error) bool { return refusal != nil })
	if b.sandbox != nil {
		b.sandbox.Refresh()
	}
}

// Close ends the background jobs and waits for them.
func (b *Box) Close() {
	b.close()
	b.running.Wait()
	b.Sandbox().Close()
}

// Mask returns the mask for the secrets that the task has met. Those of earlier
// turns stay in it, because a job or a file from then may still show them.
func (b *Box) Mask() secret.Mask {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.loadSecrets()
	return b.mask
}

// loadSecrets reads the turn's secrets, unless that has been done. The caller holds the lock.
func (b *Box) loadSecrets() {
	if b.dotenvs != nil {
		return
	}
	lent, _ := b.task.MCP()
	b.dotenvs = secret.WatchDotenvs(b.task.State())
	b.mask = b.dotenvs.AddTo(b.mask.Merge(secret.Of(b.caller)).WithServers(lent))
}

// RefreshSecrets brings the mask up to date with the task's .env files, and
// with any among paths. Call it before and after each tool call.
func (b *Box) RefreshSecrets(paths ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.loadSecrets()
	b.dotenvs.Search()
	for _, path := range paths {
		if secret.IsDotenv(path) {
			b.dotenvs.Watch(path)
		}
	}
	b.mask = b.dotenvs.AddTo(b.mask)
}

// latestMask is the part of [Box.RefreshSecrets] that is quick enough for each piece of a command's output.
func (b *Box) latestMask() secret.Mask {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.dotenvs != nil {
		b.mask = b.dotenvs.AddTo(b.mask)
	}
	return b.mask
}

// Locate resolves a path that is absolute, or relative to the task's folder or to "~".
// What is hidden from the sandbox counts as outside, even in the task's folders.
func (b *Box) Locate(path string) (*files.File, error) {
	f, err := files.Locate(b.task.State(), b.currentCaller(), path)
	if err == nil && !f.Outside && b.hides(f) {
		f.Outside, f.Name = true, f.Path
	}
	return f, err
}

func (b *Box) currentCaller() config.Caller {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.caller
}
