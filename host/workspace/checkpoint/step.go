package checkpoint

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// call is a tool call that may change files.
type call struct {
	id   string
	text string // its input and locations, in which a file's name can be looked for
	// open says that it may be running now, and started that it has said so.
	open, started bool
	// announced is when a hosted call was announced, which may be after it began. It is cleared once the folders have been compared for its start.
	announced time.Time
	// sandboxed says that it cannot change the protected names, and readOnly that it can change nothing.
	sandboxed, readOnly bool
	// canBeAllowed says that it is a command, which has a person's yes unless it is sandboxed.
	canBeAllowed bool
	// inferred marks a job that is known only by its processes, which may as well be servers of the agent.
	inferred bool
	ending   bool
	hasDiffs bool

	changed event.ChangedFiles
	named   map[string]bool
	diffs   []event.Diff
}

// Observe is called with each of the engine's events, before it is logged. It
// holds a step back until the state before it is safe. When a step ends, it logs
// the step's changes and adds them to the event.
func (r *Recorder) Observe(data event.Data) error {
	switch d := data.(type) {
	case *event.StepStarted:
		if !r.isReady() {
			time.AfterFunc(headStart, func() { r.want(true) })
		}
	case *event.ToolCalled:
		if projections.MayWrite(d.Name, d.Category) && r.add(d) != nil && r.run.Hosted {
			return r.announce(d.Call, d.ToolDetail)
		}
	case *event.ToolUpdated:
		late := false
		r.withCall(d.Call, func(c *call) {
			c.describe(d.ToolDetail)
			late = c.isLate()
		})
		if late && isDetailed(d.ToolDetail) {
			return r.announce(d.Call, d.ToolDetail)
		}
	case *event.QuestionAsked:
		// A call that waits for a person's answer is known not to have begun.
		r.withCall(d.Call, func(c *call) { c.open, c.announced = c.started, time.Time{} })
	case *event.ToolStarted:
		c := r.withCall(d.Call, func(c *call) { c.started, c.sandboxed, c.readOnly = true, d.Sandboxed, d.ReadOnly })
		if c != nil && !d.ReadOnly {
			return r.begin(c)
		}
	case *event.ToolEnded:
		if c := r.withCall(d.Call, func(c *call) { c.ending = true }); c != nil {
			r.finish(c, d)
			return r.Err() // the call must stay open in the log while its changes are owed
		}
	}
	return nil
}

// announce begins a hosted call, which need never say that it has started. Some agents
// give a call's input a moment later, and that is worth waiting for: it names the files.
func (r *Recorder) announce(id string, d event.ToolDetail) error {
	if !r.isReady() {
		return nil // the agent has had no prompt yet, so this is its history
	}
	c := r.withCall(id, func(c *call) { c.announced = time.Now() })
	if c == nil || !isDetailed(d) {
		return nil
	}
	return r.begin(c)
}

func isDetailed(d event.ToolDetail) bool {
	return len(d.Input) > len("{}") || len(d.Locations) > 0 || len(d.Diffs) > 0
}

func (c *call) isLate() bool { return !c.announced.IsZero() }

// add returns nil once the run has ended.
func (r *Recorder) add(called *event.ToolCalled) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return nil
	}
	c := &call{id: called.Call, canBeAllowed: r.runsOutside(called.Name, called.ByHost)}
	c.describe(called.ToolDetail)
	r.firstCall = cmp.Or(r.firstCall, time.Now())
	r.calls = append(slices.DeleteFunc(r.calls, func(old *call) bool { return old.id == c.id }), c)
	return c
}

// maxCallText bounds the search for a file's name in a call, which is made for each change.
const maxCallText = 8 << 10

func (c *call) describe(d event.ToolDetail) {
	words := []string{d.Title}
	for _, l := range d.Locations {
		words = append(words, l.Path)
	}
	for _, diff := range d.Diffs {
		words = append(words, diff.Path)
	}
	text := strings.Join(append(words, c.text, d.Input), "\n")
	c.text = text[:min(len(text), maxCallText)]
	c.hasDiffs = c.hasDiffs || len(d.Diffs) > 0
}

// withCall calls fn with a call while r.mu is held, and returns that call. For a call that is not followed it only returns nil.
func (r *Recorder) withCall(id string, fn func(*call)) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.calls, func(c *call) bool { return c.id == id })
	if i < 0 {
		return nil
	}
	fn(r.calls[i])
	return r.calls[i]
}

func (r *Recorder) locked(fn func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn()
}

// begin takes in what has changed before a step, so that it is not blamed on the step.
func (r *Recorder) begin(c *call) error {
	if !r.run.Hosted {
		r.want(true)
		select {
		case <-r.ready:
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	} else if !r.isReady() {
		return nil
	}
	r.compare(func(t *tree) {
		t.compare(false)
		t.makeSafe()
	})
	r.locked(func() {
		c.open, c.announced = true, time.Time{}
		r.worked = true
	})
	return r.Err()
}

func (r *Recorder) finish(c *call, ended *event.ToolEnded) {
	wasOpen := false
	r.locked(func() { wasOpen = c.open || c.isLate() })
	if wasOpen {
		r.compare(func(t *tree) { t.compare(false) })
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = slices.DeleteFunc(r.calls, func(other *call) bool { return other == c })
	if wasOpen {
		r.lastStep, r.worked = time.Now(), true
	}
	if c.changed.Count > 0 {
		ended.Changed = new(c.changed)
	}
	if !c.hasDiffs && len(ended.Diffs) == 0 {
		ended.Diffs = c.diffs
	}
}
