package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"taskhost/eventlog/event"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/wake"
	"taskhost/projections"
)

const (
	maxProgressLine = 200 // bytes
	maxBacklog      = 100 // lines of progress that no call has shown yet
)

// delegates follows the child tasks that one run has given work to. None of that work outlives the run.
type delegates struct {
	task      engine.Task
	life      context.Context
	cancelAll func()
	running   sync.WaitGroup

	steered wake.Signal // announced when a steer should cut every wait short

	mu  sync.Mutex
	all []*delegate
}

// delegate is a child's run, as its parent sees it.
type delegate struct {
	task     event.ID
	cancel   context.CancelFunc
	done     chan struct{} // closed once end is set
	end      *event.RunEnded
	reported atomic.Bool // the model has been told of the end

	mu      sync.Mutex
	show    func(line string) // nil while no call waits for it
	backlog []string
	answer  string
}

func newDelegates(ctx context.Context, task engine.Task) *delegates {
	life, cancel := context.WithCancelCause(ctx)
	// A cancelled run can end before the cancellation has reached life. Passing the cause on keeps the name of whoever cancelled.
	cancelAll := func() { cancel(context.Cause(ctx)) }
	return &delegates{task: task, life: life, cancelAll: cancelAll}
}

// close cancels the delegates that still run, and waits for them.
func (c *delegates) close() {
	c.cancelAll()
	c.running.Wait()
}

// follow watches a child's run in the background.
func (c *delegates) follow(delegation engine.Delegation) *delegate {
	ctx, cancel := context.WithCancel(c.life)
	d := &delegate{task: delegation.Task, cancel: cancel, done: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = append(c.all, d)
	c.running.Go(func() {
		defer close(d.done)
		defer cancel()
		end, err := fault.CatchResult(func() (*event.RunEnded, error) { return delegation.Follow(ctx, d.observe) })
		if err != nil {
			end = &event.RunEnded{Outcome: event.Failed, Error: err.Error()}
		}
		d.end = end
	})
	return d
}

// find returns the newest delegate that matches, or nil.
func (c *delegates) find(match func(*delegate) bool) *delegate {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range slices.Backward(c.all) {
		if match(d) {
			return d
		}
	}
	return nil
}

// wait shows a delegate's progress as a call's output until the delegate ends or the person steers.
func (c *delegates) wait(ctx context.Context, d *delegate, call string) error {
	d.watch(func(line string) {
		_ = c.task.Emit(&event.ToolDelta{Call: call, Text: line + "\n"}) // If this fails, so does logging the call's end, which reports it.
	})
	defer d.watch(nil)
	steered := c.steered.Next()
	for !c.steerWaits() {
		select {
		case <-d.done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-steered:
			return nil
		case <-c.task.Steered():
		}
	}
	c.steered.Announce()
	return nil
}

func (c *delegates) steerWaits() bool {
	next := c.task.State().Next()
	if next == nil || next.Type != event.MessageSteer {
		return false
	}
	_, compacts := next.Compacts()
	return !compacts
}

func (d *delegate) watch(show func(line string)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.show = show
	if show != nil {
		for _, line := range d.backlog {
			show(line)
		}
		d.backlog = nil
	}
}

// observe turns a child's settled rows into a line of progress each.
func (d *delegate) observe(row projections.Row) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var line string
	switch {
	case row.Type == projections.RowText:
		d.answer = row.Text
		if !row.Open {
			line = row.Text
		}
	case row.Type == projections.RowTool && !row.Open:
		line = fmt.Sprintf("%s (%s)", cmp.Or(row.Tool.Title, row.Tool.Name), row.Tool.Status)
	}
	line, _, _ = strings.Cut(strings.TrimSpace(line), "\n")
	line = strings.ToValidUTF8(line[:min(len(line), maxProgressLine)], "")
	switch {
	case line == "":
	case d.show != nil:
		d.show(line)
	default:
		d.backlog = append(d.backlog[max(0, len(d.backlog)-maxBacklog+1):], line)
	}
}

// report tells the model where the delegate stands.
func (d *delegate) report() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !wake.Closed(d.done) {
		return fmt.Sprintf("Delegate %s is still running.", d.task)
	}
	d.reported.Store(true)
	text := fmt.Sprintf("Delegate %s: %s.", d.task, d.end.Outcome)
	if why := cmp.Or(d.end.Error, string(d.end.Reason)); why != "" {
		text += " " + why
	}
	if d.answer != "" {
		text += "\n\n" + d.answer
	}
	return text
}
