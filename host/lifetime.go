package host

import (
	"context"
	"maps"
	"os"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

const (
	idleGrace        = 2 * time.Second  // after the last detach, and after the last work
	lossGrace        = 30 * time.Second // for a client that went without a goodbye
	firstClientGrace = 10 * time.Second // for whoever started the host to arrive
)

// work is what keeps a host alive when it has no clients.
type work struct{ runs, jobs int }

// usage is everything that would notice if the host stopped.
type usage struct {
	clients int
	work
}

// lifetime decides when the host stops. That decision and a client's arrival
// are made under one lock, so a client is either refused or keeps the host alive.
type lifetime struct {
	host     *Host
	ctx      context.Context // ends when the host starts to stop
	cancel   context.CancelFunc
	attached sync.WaitGroup

	mu       sync.Mutex
	clients  int
	work     work
	lastWork time.Time
	expected map[event.ID]time.Time // until when each absent client is waited for; the zero id is anyone
	timer    *time.Timer
}

func newLifetime(h *Host) *lifetime {
	ctx, cancel := context.WithCancel(context.Background())
	return &lifetime{host: h, ctx: ctx, cancel: cancel, expected: map[event.ID]time.Time{}}
}

func (l *lifetime) awaitFirstClient() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expected[event.ID{}] = time.Now().Add(firstClientGrace)
	l.resetTimer()
}

func (l *lifetime) attach(client event.ID) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return ErrStopping
	}
	l.clients++
	l.attached.Add(1)
	delete(l.expected, client)
	delete(l.expected, event.ID{})
	l.resetTimer()
	return nil
}

func (l *lifetime) detach(client event.ID, onPurpose bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.attached.Done()
	l.clients--
	now := time.Now()
	maps.DeleteFunc(l.expected, func(_ event.ID, until time.Time) bool { return now.After(until) })
	if onPurpose {
		l.expected[event.ID{}] = now.Add(idleGrace)
	} else {
		l.expected[client] = now.Add(lossGrace)
	}
	l.resetTimer()
}

// begin counts work until the returned function is called.
func (l *lifetime) begin(w work) (end func()) {
	l.add(w.runs, w.jobs)
	return sync.OnceFunc(func() { l.add(-w.runs, -w.jobs) })
}

func (l *lifetime) add(runs, jobs int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.work.runs += runs
	l.work.jobs += jobs
	l.lastWork = time.Now()
	l.resetTimer()
}

// resetTimer sets the timer for the end of the last grace period. It is called with l.mu held.
func (l *lifetime) resetTimer() {
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
	if l.clients > 0 || l.ctx.Err() != nil {
		return
	}
	var deadline time.Time
	if l.work == (work{}) {
		deadline = l.lastWork.Add(idleGrace)
	}
	for _, until := range l.expected {
		if until.After(deadline) {
			deadline = until
		}
	}
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(deadline), func() {
		// A config that does not parse must not cost anyone their work.
		conf, err := l.host.config.Current()
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.timer == timer {
			l.leftAlone(err == nil && conf.OnLastDetach == "cancel")
		}
	})
	l.timer = timer
}

// leftAlone acts when no client is attached or expected. It is called with l.mu held.
func (l *lifetime) leftAlone(cancelWork bool) {
	h, idle := l.host, l.work == (work{})
	switch {
	case idle && h.opts.OnDemand:
		h.logger.Info("idle")
		l.cancel()
	case !idle && cancelWork:
		if old := h.accounts.renew(); old != nil {
			why := wire.Errorf(wire.ShuttingDown, `the last client left, and on_last_detach is "cancel"`)
			h.spawn(func() { h.endEpoch(old, why) })
		}
	}
}

func (l *lifetime) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel()
	l.resetTimer()
}

// besides returns the host's usage without the asker, which is nil if it has not joined.
func (l *lifetime) besides(asker *Client) usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.besidesLocked(asker)
}

func (l *lifetime) besidesLocked(asker *Client) usage {
	if asker == nil {
		return usage{l.clients, l.work}
	}
	return usage{l.clients - 1, l.work}
}

func (l *lifetime) stopIfUnused(asker *Client) (stopping bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.host.opts.OnDemand && l.besidesLocked(asker) == (usage{}) {
		l.cancel()
	}
	return l.ctx.Err() != nil
}

// StopIfIdle stops a host that was started on demand, and has no work and no
// client but the asker. The asker is nil if it has not joined.
func (h *Host) StopIfIdle(asker *Client) (stopping bool) { return h.lifetime.stopIfUnused(asker) }

// Status describes the host. The asker is nil if it has not joined.
func (h *Host) Status(asker *Client) wire.HostStatus {
	others := h.lifetime.besides(asker)
	s := wire.HostStatus{
		PID:            os.Getpid(),
		Build:          h.opts.Build,
		Protocol:       wire.Protocol,
		OldestProtocol: wire.OldestProtocol,
		Profile:        h.opts.Profile.Data,
		Started:        h.started,
		OnDemand:       h.opts.OnDemand,
		Account:        h.accounts.epoch().account,
		Clients:        others.clients,
		Jobs:           others.jobs,
		Runs:           []wire.RunInfo{},
		Storage:        h.storage.problem(),
	}
	for _, t := range h.tasks.list() {
		if r := t.running.Load(); r != nil {
			s.Runs = append(s.Runs, wire.RunInfo{Task: t.log.ID(), Run: r.start.Run, Engine: r.start.Options.Engine, Profile: r.start.Profile})
		}
	}
	return s
}
