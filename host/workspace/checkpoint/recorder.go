package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/fault"
	"taskhost/host/secret"
	"taskhost/host/wake"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// Task is a recorder's access to its task. Its methods must not take a lock that a caller of this package may hold.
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
	// Confined says that the whole of a hosted engine runs in the sandbox, where it can write the folders.
	Confined bool
	// Stop ends the run, because its changes cannot be stored. It must not block.
	Stop func(why error)
	// Retain keeps Task usable until release is called. Only a hosted run needs it.
	Retain func() (release func())
}

// Recorder logs what one run changes, and what its jobs change after it. It is safe for concurrent use.
type Recorder struct {
	run        Run
	store      *Store
	ctx        context.Context
	id, family event.ID // family is the parent's id for a delegate
	crash      *crash   // set while a crashed run is recovered
	ending     sync.Once

	wanted chan bool     // says once whether to take the first look
	ready  chan struct{} // closed once the fields below it are set
	trees  []*tree
	home   string // the task's folder, without links

	mu        sync.Mutex
	dotenvs   *secret.Dotenvs // nil until the secrets are known
	mask      secret.Mask
	uses      int     // the run, the first look and each job
	calls     []*call // those that may write and have not ended, oldest first
	jobs      []*call
	prompted  time.Time // when a hosted agent was sent the prompt
	firstCall time.Time // when it first announced a call that may write
	lastStep  time.Time // when a step last ended
	jobMark   string    // see [Store.markJobs]
	worked    bool      // it has had a step
	checking  bool      // the scan at the run's end is on
	ended     bool
	failure   error          // why its changes cannot be stored
	told      map[*tree]bool // false once a tree's uncopied files have been logged, and true once its problem has
}

// Start takes the first look at a run's folders in the background, as soon as
// a model has been asked or a step needs it. The caller must call [Recorder.End]. ctx is the run's.
func (s *Store) Start(ctx context.Context, run Run) *Recorder {
	r := s.newRecorder(ctx, run)
	r.uses = 2
	s.goroutines.Go(func() {
		defer r.release()
		defer close(r.ready)
		if <-r.wanted {
			r.enter()
		}
	})
	if run.Hosted {
		r.want(true)
	}
	return r
}

func (s *Store) newRecorder(ctx context.Context, run Run) *Recorder {
	state := run.Task.State()
	return &Recorder{
		run: run, store: s, ctx: ctx, id: state.Task, family: cmp.Or(state.Parent, state.Task),
		wanted: make(chan bool, 1), ready: make(chan struct{}), told: map[*tree]bool{},
	}
}

// headStart delays the first look, so that it does not compete with sending the request to the model.
const headStart = 5 * time.Millisecond

// want starts the first look, or says that there will be no need of one. Only the first call counts.
func (r *Recorder) want(look bool) {
	select {
	case r.wanted <- look:
	default:
	}
}

func (r *Recorder) enter() {
	state := r.run.Task.State()
	r.home = files.RealPath(state.Folder)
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

// AwaitReady waits until the state before the run is safe. A hosted agent's prompt must follow it directly.
func (r *Recorder) AwaitReady(ctx context.Context) error {
	select {
	case <-r.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	r.locked(func() { r.prompted = time.Now() })
	return nil
}

// ErrNotStored is the cause of a run that was stopped because its changes could not be stored.
var ErrNotStored = errors.New("the changes to files could not be stored")

// Err returns why the run's changes could not be stored, or nil. [Store.Settle] stores them later.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}

func (r *Recorder) fail(why error) {
	why = fmt.Errorf("%w: %w", ErrNotStored, why)
	r.locked(func() { r.failure = cmp.Or(r.failure, why) })
	if r.run.Stop != nil {
		r.run.Stop(why)
	}
}

func (r *Recorder) isReady() bool { return wake.Closed(r.ready) }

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
		case r.failure != nil:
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
		r.note(gap)
	}
}

// End logs the last of a run's changes. Call it before the run's end is logged. Further calls do nothing.
func (r *Recorder) End() { r.ending.Do(r.end) }

func (r *Recorder) end() {
	r.want(false)
	defer r.release()
	defer r.locked(func() { r.ended, r.calls = true, nil })
	defer r.followJobs()
	worked := false
	r.locked(func() { worked = r.worked })
	if !r.isReady() || !worked && !r.run.Hosted {
		return
	}
	for _, t := range r.trees {
		t.locked(func() {
			scanned := t.compare(false)
			if worked && !scanned && t.checkIsDue(0) {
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
	if !last {
		return
	}
	if r.jobMark != "" {
		_ = os.Remove(r.jobMark)
	}
	for _, t := range r.trees {
		r.store.release(t, r)
	}
}
