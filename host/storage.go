package host

import (
	"errors"
	"maps"
	"slices"
	"time"

	"taskhost/eventlog"
	"taskhost/host/wire"
)

// storageRetry is how often a log that cannot be written is tried again.
const storageRetry = time.Second

// storage is the state of a log that cannot be written. It is guarded by the host's lock.
type storage struct {
	failure string
	owing   map[*task]bool // the tasks with an ending to record
}

// storageFailed tells the clients, and retries until there is room. The task,
// if one is given, has an ending that is owed.
func (h *Host) storageFailed(t *task, err error) {
	if !errors.Is(err, eventlog.ErrStorage) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	s := &h.storage
	if s.failure == "" {
		s.failure, s.owing = err.Error(), map[*task]bool{}
		h.announce(wire.Notice{Code: wire.Storage, Message: s.failure + "; runs are stopped until there is room in " + h.opts.Profile.Data})
		h.goroutines.Go(h.awaitRoom)
	}
	if t != nil && !s.owing[t] {
		s.owing[t] = true
		t.users++
	}
}

func (h *Host) awaitRoom() {
	for sleep(h.life, storageRetry) {
		if h.log.Probe() != nil {
			continue
		}
		h.mu.Lock()
		owing := slices.Collect(maps.Keys(h.storage.owing))
		clear(h.storage.owing)
		h.mu.Unlock()
		for _, t := range owing {
			t.mu.Lock()
			_ = t.settle() // if it fails, the task is owing again
			t.mu.Unlock()
			t.release()
		}
		h.mu.Lock()
		mended := len(h.storage.owing) == 0
		if mended {
			h.storage.failure = ""
			h.announce(wire.Notice{Message: "the log can be written again"})
		}
		h.mu.Unlock()
		if mended {
			return
		}
	}
}

// announce is called with h.mu held.
func (h *Host) announce(notice wire.Notice) {
	h.logger.Warn(notice.Message)
	for c := range h.connections {
		if c.era != nil {
			c.spawn(func() { c.alert(notice) })
		}
	}
}
