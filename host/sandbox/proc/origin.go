package proc

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
)

// markVariable names this host and a task in the environment of that task's
// commands. It identifies a process that has left its tree.
const markVariable = "TASKHOST_MARK"

// ErrProcessGone is returned by [Origin] for a process that has exited.
var ErrProcessGone = errors.New("the process that opened the connection has exited")

// Origin returns the task whose model or agent started a process, however
// indirectly. The result is zero for any other process, such as a person's.
//
// A process belongs to a task if it is in one of that task's trees, which a
// double fork or setsid does not change, or if it was started with that task's
// mark in its environment.
func Origin(pid int) (event.ID, error) {
	if pid <= 0 || pid == os.Getpid() || !origins.everUsed() {
		return event.ID{}, nil
	}
	task, err := treeOrigin(pid)
	if err != nil || !task.IsZero() {
		return task, err
	}
	if id, ours := strings.CutPrefix(startingEnv(pid).Get(markVariable), markPrefix()); ours {
		_ = task.UnmarshalText([]byte(id)) // anything else is not our mark
	}
	return task, nil
}

// Mark returns env with the mark of a task, unless task is zero. [Start] marks
// a command itself. This is for a process that another program starts for us.
func Mark(env config.Env, task event.ID) config.Env {
	if task.IsZero() {
		return env
	}
	return env.With(map[string]string{markVariable: markPrefix() + task.String()})
}

func markPrefix() string { return strconv.Itoa(os.Getpid()) + ":" }

// Assign makes a running tree a task's, as if [Command.Task] had named it.
func (p *Process) Assign(task event.ID) {
	origins.set(p.tree, task)
	go func() {
		<-p.done
		origins.remove(p.tree)
	}()
}

// origins holds the running trees that belong to a task.
var origins treeTable

type treeTable struct {
	mu    sync.Mutex
	tasks map[*tree]event.ID // nil until the first is added
}

func (o *treeTable) set(t *tree, task event.ID) {
	if task.IsZero() {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.tasks == nil {
		o.tasks = map[*tree]event.ID{}
	}
	o.tasks[t] = task
}

func (o *treeTable) remove(t *tree) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.tasks, t)
}

func (o *treeTable) everUsed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.tasks != nil
}

// find returns the task of a tree that matches, or zero.
func (o *treeTable) find(matches func(*tree) bool) event.ID {
	o.mu.Lock()
	defer o.mu.Unlock()
	for t, task := range o.tasks {
		if matches(t) {
			return task
		}
	}
	return event.ID{}
}

// StartedSince lists the running processes of a task that were started after a moment. On Windows it finds none.
func StartedSince(task event.ID, moment time.Time) []int {
	return slices.DeleteFunc(youngerThan(time.Since(moment)), func(pid int) bool {
		origin, _ := Origin(pid)
		return origin != task
	})
}
