package host

import (
	"errors"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// storageRetry is how often a log that cannot be written is tried again.
const storageRetry = time.Second

// storageAlarm tells the clients when the log cannot be written, and when it can again.
type storageAlarm struct {
	host *Host

	mu        sync.Mutex
	failure   string
	unsettled []*task // those with a run's end to record; each is retained
}

// NoteFailure raises the alarm if a request failed because the log cannot be written.
func (h *Host) NoteFailure(err error) { h.storage.raise(err, nil) }

// raise starts the alarm if err is a failure of storage. The task, if one is
// given, has a run's end to record once there is room.
func (a *storageAlarm) raise(err error, t *task) {
	if !errors.Is(err, eventlog.ErrStorage) || errors.Is(err, eventlog.ErrReplaced) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.failure == "" {
		a.failure = err.Error()
		a.announce(wire.Notice{Code: wire.Storage, Message: a.failure + "; runs are stopped until there is room in " + a.host.opts.Profile.Data})
		a.host.spawn(a.awaitRoom)
	}
	if t != nil && !slices.Contains(a.unsettled, t) {
		a.unsettled = append(a.unsettled, t)
		t.retain()
	}
}

func (a *storageAlarm) problem() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.failure
}

func (a *storageAlarm) awaitRoom() {
	for wake.Sleep(a.host.lifetime.ctx, storageRetry) == nil {
		if a.host.log.Probe() != nil {
			continue
		}
		for _, t := range a.takeUnsettled() {
			_ = t.locked(t.settle) // If this fails, it raises the alarm for the task again.
			t.release()
		}
		if a.clearIfSettled() {
			return
		}
	}
}

func (a *storageAlarm) takeUnsettled() []*task {
	a.mu.Lock()
	defer a.mu.Unlock()
	tasks := a.unsettled
	a.unsettled = nil
	return tasks
}

func (a *storageAlarm) clearIfSettled() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.unsettled) > 0 {
		return false
	}
	a.failure = ""
	a.announce(wire.Notice{Message: "the log can be written again"})
	return true
}

func (a *storageAlarm) announce(notice wire.Notice) {
	a.host.logger.Warn(notice.Message)
	for _, c := range a.host.clients.list() {
		c.alert(notice)
	}
}

// logLost stops the host. Its successor opens whichever database is in the profile by then.
func (h *Host) logLost() {
	h.logger.Error("stopping, because the database was deleted or replaced")
	h.Stop()
}
