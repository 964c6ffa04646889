package tools

import (
	"context"
	"sync"

	"taskhost/host/config"
	"taskhost/host/engine"
)

// Box holds one worker's tools and what they remember: the files that were
// read and the background jobs. It is safe for concurrent use.
type Box struct {
	task engine.Task
	// life ends when the Box is closed, and takes every process with it.
	life    context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	caller  config.Caller
	mask    Mask
	seen    map[string]string // the hash of each file as the engine last saw it, by path
	jobs    map[int]*job
	lastJob int
}

// Open returns the tools for a task. It does no I/O.
func Open(task engine.Task) *Box {
	life, cancel := context.WithCancel(context.Background())
	return &Box{
		task: task, life: life, close: cancel,
		caller: config.Caller{Config: &config.Config{}}, seen: map[string]string{}, jobs: map[int]*job{},
	}
}

// Use says whose environment and keys apply from now on. Call it at the start of each turn.
func (b *Box) Use(caller config.Caller) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Earlier callers' keys stay masked: their jobs and files are still about.
	b.caller, b.mask = caller, b.mask.With(caller.Secrets()...)
}

// Close ends the background jobs and waits for them.
func (b *Box) Close() {
	b.close()
	b.running.Wait()
}

// Mask returns the mask for the provider keys of the task's callers.
func (b *Box) Mask() Mask {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.mask
}

func (b *Box) currentCaller() config.Caller {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.caller
}
