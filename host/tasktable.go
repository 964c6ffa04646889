package host

import (
	"maps"
	"slices"
	"sync"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wake"
)

// taskTable holds the tasks that are in use, so that all their users share one
// [task] and its lock. A task leaves memory with its last use.
type taskTable struct {
	// permissions wakes the tasks that wait for an answer.
	permissions wake.Signal

	host *Host

	mu   sync.Mutex
	byID map[event.ID]*task
	uses map[*task]int
}

func newTaskTable(h *Host) *taskTable {
	return &taskTable{host: h, byID: map[event.ID]*task{}, uses: map[*task]int{}}
}

// adopt turns one use of a stored task into one use of its [task].
func (all *taskTable) adopt(stored *eventlog.Task) *task {
	t, known := all.use(stored)
	if known {
		stored.Release() // t already holds a use of it
	}
	return t
}

func (all *taskTable) use(stored *eventlog.Task) (t *task, known bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	t = all.byID[stored.ID()]
	// A task that was deleted and then imported has the same id and another log.
	known = t != nil && t.log == stored
	if !known {
		t = newTask(all.host, stored)
		all.byID[stored.ID()] = t
	}
	all.uses[t]++
	return t, known
}

func (all *taskTable) retain(t *task) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.uses[t]++
}

func (all *taskTable) release(t *task) (last bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.uses[t]--
	if all.uses[t] > 0 {
		return false
	}
	delete(all.uses, t)
	if all.byID[t.log.ID()] == t {
		delete(all.byID, t.log.ID())
	}
	return true
}

// list returns the tasks that are in use now. It does not retain them.
func (all *taskTable) list() []*task {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byID))
}
