package host

import (
	"slices"
	"sync"
	"sync/atomic"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wake"
	"taskhost/host/workspace/files"
	"taskhost/projections"
)

// task is a task that is in use by a request, a subscriber, a run or a worker.
type task struct {
	host      *Host
	log       *eventlog.Task
	running   atomic.Pointer[run] // changed under mu
	steered   wake.Bell
	recovery  sync.Once
	lent      lentServers
	followers set[*taskFeed]

	mu          sync.Mutex
	deleting    bool                                     // it refuses every request
	unloggedEnd *event.RunEnded                          // a run's end that is not in the log yet
	senders     map[event.ID]*sender                     // of the queued messages that are not held
	asked       map[event.ID]chan event.QuestionAnswered // the questions that an engine waits on
	offered     event.ID                                 // the steer that an engine is considering
}

func newTask(h *Host, stored *eventlog.Task) *task {
	return &task{
		host:    h,
		log:     stored,
		steered: wake.NewBell(),
		senders: map[event.ID]*sender{},
		asked:   map[event.ID]chan event.QuestionAnswered{},
	}
}

// open returns a task, which the caller releases. If a crash left work open in
// it, the first caller ends that work.
func (h *Host) open(id event.ID) (*task, error) {
	stored, err := h.log.Task(id)
	if err != nil {
		return nil, err
	}
	t := h.tasks.adopt(h, stored)
	t.recovery.Do(t.recover)
	return t, nil
}

// create returns a task that will exist once its first events commit. The caller releases it.
func (h *Host) create(account string) *task {
	t := h.tasks.adopt(h, h.log.Create(account))
	t.recovery.Do(func() {}) // Its first run must not be taken for one that a crash left open.
	return t
}

func (t *task) recover() {
	t.mu.Lock()
	defer t.mu.Unlock()
	state := t.state()
	if state.Run == nil && len(state.Closing(event.ToolUnknown)) == 0 {
		return
	}
	t.host.logger.Info("recovering", "task", t.log.ID())
	removeDrafts(state)
	t.unloggedEnd = &event.RunEnded{Run: state.Run.ID(), Outcome: event.Interrupted, Hold: true, Error: "the host stopped unexpectedly"}
	_ = t.settle() // If this fails, the storage alarm tries again.
}

// removeDrafts clears up after the writes that a crash interrupted.
func removeDrafts(state *projections.State) {
	for _, row := range state.Open {
		if row.Tool == nil || row.Tool.Category != "edit" || row.Tool.Status != event.ToolRunning {
			continue
		}
		for _, location := range row.Tool.Locations {
			files.RemoveDrafts(location.Path)
		}
	}
}

// retain adds a use, which needs its own release.
func (t *task) retain() { t.host.tasks.count(t, 1) }

func (t *task) release() {
	if t.host.tasks.count(t, -1) == 0 {
		t.log.Release()
	}
}

// locked calls fn with t.mu held.
func (t *task) locked(fn func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fn()
}

func (t *task) state() *projections.State { return t.log.State() }

// Read and Payload make a task an [engine.Log].
func (t *task) Read(after int64, fn func(event.Event) error) error { return t.log.Read(after, fn) }

func (t *task) Payload(hash string) ([]byte, error) { return t.host.log.Payload(t.log.ID(), hash) }

// decide commits entries. If they leave the task idle with a message to run,
// that run's start is in the same commit. It is called with t.mu held.
func (t *task) decide(entries ...eventlog.Entry) ([]event.Event, error) {
	entries, next := t.withNextRun(entries)
	events, err := t.log.Append(entries...)
	if err == nil && next != nil {
		t.launch(next)
	}
	t.forgetSenders()
	if slices.ContainsFunc(entries, changesOptions) {
		t.host.permissions.Announce()
	}
	return events, err
}

// record is [task.decide] for one event that needs no receipt of its own.
func (t *task) record(data event.Data) error {
	_, err := t.decide(eventlog.Entry{Data: data})
	return err
}

// firstEvent picks the first event out of the results of a commit.
func firstEvent(events []event.Event, err error) (event.Event, error) {
	if err != nil {
		return event.Event{}, err
	}
	return events[0], nil
}

func changesOptions(entry eventlog.Entry) bool {
	_, changes := entry.Data.(*event.TaskChanged)
	return changes
}

// withNextRun adds the start of a run to entries that leave the task idle with a
// message to run. It also returns that run, to be launched once they are committed.
func (t *task) withNextRun(entries []eventlog.Entry) ([]eventlog.Entry, *run) {
	after := *t.state()
	for _, entry := range entries {
		after.Apply(event.Event{Receipt: entry.Receipt, Data: entry.Data}, nil)
	}
	m := after.Next()
	if m == nil || after.Run != nil || t.senders[m.ID] == nil {
		return entries, nil
	}
	next := t.plan(&after, *m)
	return append(entries, eventlog.Entry{Data: next.start}), next
}

// forgetSenders drops the senders of messages that have started or are held.
// A sender holds an environment, which is kept no longer than it is needed.
func (t *task) forgetSenders() {
	state := t.state()
	if state.Run != nil && len(t.senders) <= len(state.Queue) {
		return
	}
	kept := map[event.ID]*sender{}
	for _, m := range state.Queue {
		if s := t.senders[m.ID]; s != nil && !m.Held {
			kept[m.ID] = s
		}
	}
	t.senders = kept
}

// settle records a run's end that is not in the log yet, if there is one. It first logs the
// changes and closes the tool calls and questions that the run left open.
// It is called with t.mu held.
func (t *task) settle() error {
	if t.unloggedEnd == nil {
		return nil
	}
	started := event.ToolUnknown
	if t.unloggedEnd.Outcome == event.Cancelled {
		started = event.ToolCancelled
	}
	ending := t.state().Closing(started)
	if !t.unloggedEnd.Run.IsZero() {
		ending = append(ending, t.unloggedEnd)
	}
	err := t.host.checkpoints.Settle(t.log.ID())
	if err == nil {
		_, err = t.decide(eventlog.Entries(ending...)...)
	}
	if err != nil {
		held := *t.unloggedEnd
		held.Hold = true
		t.unloggedEnd = &held
		t.host.storage.raise(err, t)
		return err
	}
	t.unloggedEnd = nil
	return nil
}
