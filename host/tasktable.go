package host

import (
	"maps"
	"slices"
	"sync"

	"taskhost/eventlog"
)

// taskTable holds the tasks that are in use, so that all their users share one
// [task] and its lock. A task leaves memory with its last use. The zero value is empty.
type taskTable struct {
	mu sync.Mutex
	// The key is not the id, because a task that is deleted and then imported keeps its id.
	byLog map[*eventlog.Task]*task
	uses  map[*task]int
}

// adopt turns one use of a stored task into one use of its [task].
func (all *taskTable) adopt(h *Host, stored *eventlog.Task) *task {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byLog == nil {
		all.byLog, all.uses = map[*eventlog.Task]*task{}, map[*task]int{}
	}
	t := all.byLog[stored]
	if t == nil {
		t = newTask(h, stored)
		all.byLog[stored] = t
	} else {
		stored.Release() // t holds a use of it already, so this does not wait.
	}
	all.uses[t]++
	return t
}

// count adds to a task's uses, and returns how many it has then.
func (all *taskTable) count(t *task, change int) int {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.uses[t] += change
	if all.uses[t] == 0 {
		delete(all.uses, t)
		delete(all.byLog, t.log)
	}
	return all.uses[t]
}

// list returns the tasks that are in use now. It does not retain them.
func (all *taskTable) list() []*task {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.uses))
}
