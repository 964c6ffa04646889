package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/secret"
	"taskhost/projections"
)

// Task is a recorder's access to its task. No method may take a lock that is held around a call to this package.
type Task interface {
	State() *projections.State
	// Append commits events, after everything that the task's engine has emitted.
	Append(data ...event.Data) error
}

// Run describes the run that a recorder follows.
type Run struct {
	Task   Task
	Caller config.Caller
	// Hosted says that the engine runs its own tools, and waits for nobody before it does.
	Hosted bool
	// ReadOnly, unless nil, reports whether the run's commands are kept from writing.
	ReadOnly func() bool
}

// Recorder logs what one run changes, and what its jobs change after it. It is safe for concurrent use.
type Recorder struct {
	run        Run
	store      *Store
	ctx        context.Context
	id, family event.ID // family is the parent's id for a delegate
	crash      *crash   // set while a crashed run is recovered
	ending     sync.Once

	ready chan struct{} // closed once the fields below it are set
	trees []*tree
	home  string // the task's folder, without links

	mu       sync.Mutex
	dotenvs  *secret.Dotenvs // nil until the secrets are known
	mask     secret.Mask
	uses     int     // the run, the first look and each job
	calls    []*call // those that may write and have not ended, oldest first
	jobs     []*call
	lastStep time.Time // when a step last ended
	worked   bool      // it has had a step
	checking bool      // the scan at the run's end is on
	ended    bool
	told     map[*tree]bool // whose gaps have been logged
}

// call is a tool call that may change files.
type call struct {
	id   string
	text string // its input and locations, in which a file's name can be looked for
	// open says that it may be running now, and started that it has said so.
	open, started bool
	// announced is set on a hosted call until the folders have been compared for its start. It may have begun already.
	announced time.Time
	ending    bool
	hasDiffs  bool

	changed event.ChangedFiles
	named   map[string]bool
	diffs   []event.Diff
}

// Start takes the first look at a run's folders in the background. The caller must call [Recorder.End].
// ctx is the run's.
func (s *Store) Start(ctx context.Context, run Run) *Recorder {
	r := s.newRecorder(ctx, run)
	r.uses = 2
	s.goroutines.Go(func() {
		defer r.release()
		defer close(r.ready)
		r.enter()
	})
	return r
}

func (s *Store) newRecorder(ctx context.Context, run Run) *Recorder {
	state := run.Task.State()
	return &Recorder{
		run: run, store: s, ctx: ctx, id: state.Task, family: cmp.Or(state.Parent, state.Task),
		ready: make(chan struct{}), told: map[*tree]bool{},
	}
}

func (r *Recorder) enter() {
	state := r.run.Task.State()
	r.home = realFolder(state)
	// The secrets are learnt before any step, which could delete the file that they are in.
	var learning sync.WaitGroup
	defer learning.Wait()
	learning.Go(fault.Contain(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		dotenvs := secret.WatchDotenvs(state)
		dotenvs.Search()
		r.mask, r.dotenvs = dotenvs.AddTo(secret.Of(r.run.Caller)), dotenvs
	}, nil))
	for _, root := range rootsOf(state) {
		t := r.store.acquire(newSettings(root, r.run.Caller))
		r.trees = append(r.trees, t)
		t.locked(func() {
			if err := fault.Catch(func() error { t.prepare(); return nil }); err != nil {
				t.giveUp(err)
			}
			r.store.locked(func() { t.members = append(t.members, r) })
		})
	}
}

// Ready is closed once the state before the run is safe. A hosted agent must not be prompted before that.
func (r *Recorder) Ready() <-chan struct{} { return r.ready }

func (r *Recorder) isReady() bool {
	select {
	case <-r.ready:
		return true
	default:
		return false
	}
}

// Observe is called with each of the engine's events, before it is logged. It
// holds a step back until the state before it is safe. When a step ends, it logs
// the step's changes and adds them to the event.
func (r *Recorder) Observe(data event.Data) error {
	switch d := data.(type) {
	case *event.ToolCalled:
		if projections.MayWrite(d.Name, d.Category) && r.add(d.Call, d.ToolDetail) != nil && r.run.Hosted {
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
		if c := r.withCall(d.Call, func(c *call) { c.started = true }); c != nil {
			return r.begin(c)
		}
	case *event.ToolEnded:
		if c := r.withCall(d.Call, func(c *call) { c.ending = true }); c != nil {
			r.finish(c, d)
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
func (r *Recorder) add(id string, detail event.ToolDetail) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return nil
	}
	c := &call{id: id}
	c.describe(detail)
	r.calls = append(slices.DeleteFunc(r.calls, func(old *call) bool { return old.id == id }), c)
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

// withCall calls fn with r.mu held, and returns the call. Both are skipped for a call that is not followed.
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
	return nil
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

// compare calls fn with each tree, locked, and then logs what is not covered there.
func (r *Recorder) compare(fn func(*tree)) {
	for _, t := range r.trees {
		t.locked(func() {
			fn(t)
			r.tellGaps(t)
		})
	}
}

func (r *Recorder) tellGaps(t *tree) {
	var gap event.Data
	r.locked(func() {
		switch told, warned := r.told[t]; {
		case t.problem != "" && !told:
			r.told[t] = true
			gap = &event.FolderUncovered{Folder: t.Root, Reason: t.problem}
		case t.uncopied > 0 && !warned:
			r.told[t] = false
			gap = &event.Notice{Warning: true, Text: fmt.Sprintf(
				"%s holds over %d MiB that git has no copy of. Changes to its %d largest such files are named, and cannot be reverted.",
				t.Root, maxFirstCopy>>20, t.uncopied)}
		}
	})
	if gap != nil {
		_ = r.run.Task.Append(gap) // the engine's next event fails too, and that ends the run
	}
}

// Job marks background work that the newest step has left running, until done is called.
func (r *Recorder) Job() (done func()) {
	job := &call{}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return func() {}
	}
	for _, c := range r.calls {
		if c.open {
			job.id, job.text = c.id, c.text
		}
	}
	r.jobs = append(r.jobs, job)
	r.uses++
	return func() {
		defer r.release()
		r.locked(func() { job.ending = true })
		if r.isReady() {
			r.compare(func(t *tree) { t.compare(false) })
		}
		r.locked(func() { r.jobs = slices.DeleteFunc(r.jobs, func(other *call) bool { return other == job }) })
	}
}

// End logs the last of a run's changes. Call it before the run's end is logged. Further calls do nothing.
func (r *Recorder) End() { r.ending.Do(r.end) }

func (r *Recorder) end() {
	defer r.release()
	defer r.locked(func() { r.ended, r.calls = true, nil })
	worked := false
	r.locked(func() { worked = r.worked })
	if !r.isReady() || !worked && !r.run.Hosted {
		return
	}
	for _, t := range r.trees {
		t.locked(func() {
			scanned := t.compare(false)
			if worked && !scanned {
				// A watcher misses some changes, such as those made from another machine.
				r.locked(func() { r.checking = true })
				t.compare(true)
				r.locked(func() { r.checking = false })
			}
		})
	}
}

func (r *Recorder) release() {
	last := false
	r.locked(func() {
		r.uses--
		last = r.uses == 0
	})
	if last {
		for _, t := range r.trees {
			r.store.release(t, r)
		}
	}
}
