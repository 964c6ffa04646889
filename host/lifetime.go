package host

import (
	"context"
	"maps"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

const (
	idleGrace        = 2 * time.Second  // after the last detach, and after the last work
	lossGrace        = 30 * time.Second // for a client that went without a goodbye
	firstClientGrace = 10 * time.Second // for whoever started the host to arrive
)

// lifetime is what keeps a host alive. It is guarded by the host's lock.
type lifetime struct {
	clients  int
	runs     int
	jobs     int
	expected map[event.ID]time.Time // until when each absent client is waited for
	lastWork time.Time
	timer    *time.Timer
}

func (l *lifetime) expect(client event.ID, grace time.Duration) {
	if l.expected == nil {
		l.expected = map[event.ID]time.Time{}
	}
	l.expected[client] = time.Now().Add(grace)
}

func (l *lifetime) disarm() {
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
}

func (l *lifetime) working() bool { return l.runs+l.jobs > 0 }

// attached and detached are called with h.mu held.
func (h *Host) attached(client event.ID) {
	h.lifetime.clients++
	delete(h.lifetime.expected, client)
	delete(h.lifetime.expected, event.ID{})
	h.reconsider()
}

func (h *Host) detached(client event.ID, onPurpose bool) {
	l := &h.lifetime
	l.clients--
	maps.DeleteFunc(l.expected, func(_ event.ID, until time.Time) bool { return time.Now().After(until) })
	if onPurpose {
		l.expect(event.ID{}, idleGrace)
	} else {
		l.expect(client, lossGrace)
	}
	h.reconsider()
}

// count adds to the runs or the jobs.
func (h *Host) count(work *int, n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	*work += n
	h.lifetime.lastWork = time.Now()
	h.reconsider()
}

// reconsider sets the timer for the end of the graces. It is called with h.mu held.
func (h *Host) reconsider() {
	l := &h.lifetime
	l.disarm()
	if l.clients > 0 || h.life.Err() != nil {
		return
	}
	var deadline time.Time
	if !l.working() {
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
		conf, err := h.config.current()
		h.mu.Lock()
		defer h.mu.Unlock()
		switch {
		case l.timer != timer:
		case !l.working() && h.opts.OnDemand:
			h.logger.Info("idle")
			h.stop()
		case l.working() && err == nil && conf.OnLastDetach == "cancel":
			last := h.era
			h.era = newEra(h.book)
			h.goroutines.Go(func() {
				h.endEra(last, wire.Errorf(wire.ShuttingDown, `the last client left, and on_last_detach is "cancel"`))
			})
		}
	})
	l.timer = timer
}

func init() {
	handle(wire.Status, (*connection).status)
	handle(wire.Stop, (*connection).stopHost)
}

func (c *connection) status(context.Context, wire.None) (wire.HostStatus, error) {
	h := c.host
	h.mu.Lock()
	defer h.mu.Unlock()
	s := wire.HostStatus{
		PID: pid, Build: h.opts.Build, Protocol: wire.Protocol, OldestProtocol: wire.OldestProtocol,
		Profile: h.opts.Profile.Data, Started: h.started, OnDemand: h.opts.OnDemand, Account: h.era.account,
		Clients: c.others(), Runs: []wire.RunInfo{}, Jobs: h.lifetime.jobs, Storage: h.storage.failure,
	}
	for id, t := range h.tasks {
		if r := t.running.Load(); r != nil {
			s.Runs = append(s.Runs, wire.RunInfo{Task: id, Run: r.start.Run, Engine: r.start.Options.Engine, Profile: r.start.Profile})
		}
	}
	return s, nil
}

// others counts the other clients. It is called with h.mu held, as is replaceable.
func (c *connection) others() int {
	if c.era != nil {
		return c.host.lifetime.clients - 1
	}
	return c.host.lifetime.clients
}

func (c *connection) replaceable() bool {
	return c.host.opts.OnDemand && c.others() == 0 && !c.host.lifetime.working()
}

func (c *connection) stopHost(_ context.Context, r wire.StopRequest) (wire.StopResult, error) {
	h := c.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if !r.IfIdle && !c.may(wire.Administer) {
		return wire.StopResult{}, forbidden(wire.Stop.Name, wire.Administer)
	}
	if !r.IfIdle || c.replaceable() {
		h.logger.Info("told to stop", "client", c.hello.Name)
		h.stop()
	}
	return wire.StopResult{Stopping: h.life.Err() != nil}, nil
}
