package host

import (
	"cmp"
	"context"
	"os"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

var pid = os.Getpid()

const maxNameBytes = 128

func init() { handle(wire.Hello, (*connection).greet) }

func (c *connection) greet(_ context.Context, r wire.HelloRequest) (wire.Welcome, error) {
	h := c.host
	if c.hello.Name != "" {
		return wire.Welcome{}, wire.Errorf(wire.Invalid, "this connection has said hello already")
	} else if len(r.Name) > maxNameBytes {
		return wire.Welcome{}, wire.Errorf(wire.TooLarge, "a client's name is at most %d bytes", maxNameBytes)
	}
	r.Name = cmp.Or(r.Name, "client")
	if r.Client.IsZero() {
		r.Client = event.NewID()
	}
	// What the client sent on its old connection is done with before it hears anything on this one.
	for _, old := range h.connected(func(old *connection) bool { return old.hello.Client == r.Client }) {
		old.close()
		<-old.done
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	c.hello = r
	if err := h.welcomes(r); err != nil {
		return wire.Welcome{}, err
	}
	c.era = h.era
	c.sender = h.newSender(c)
	h.attached(r.Client)
	h.logger.Debug("client joined", "client", r.Name, "pid", c.pid, "build", r.Build)
	return wire.Welcome{
		Protocol: min(r.Protocol, wire.Protocol), Build: h.opts.Build, PID: pid,
		Account: c.era.account, Epoch: c.era.epoch, Replaceable: c.replaceable(),
	}, nil
}

// welcomes is called with h.mu held.
func (h *Host) welcomes(r wire.HelloRequest) error {
	mismatch := func(way string) error {
		return wire.Errorf(wire.Incompatible, "this client (taskhost %s) speaks protocol %d to %d, and the running host (taskhost %s, pid %d) %d to %d: %s",
			r.Build, cmp.Or(r.OldestProtocol, r.Protocol), r.Protocol, h.opts.Build, pid, wire.OldestProtocol, wire.Protocol, way)
	}
	switch {
	case h.life.Err() != nil:
		return errStopping
	case r.Protocol < wire.OldestProtocol:
		return mismatch("upgrade this client")
	case cmp.Or(r.OldestProtocol, r.Protocol) > wire.Protocol:
		return mismatch("run `taskhost stop` when its work is done, and this build will start its own")
	case r.Profile != "" && r.Profile != h.opts.Profile.Data && !sameFolder(r.Profile, h.opts.Profile.Data):
		return wire.Errorf(wire.Incompatible, "this client's profile is %s, and the host that answered (pid %d) owns %s: check TASKHOST_HOME, or run `taskhost stop`",
			r.Profile, pid, h.opts.Profile.Data)
	case r.Epoch != "" && r.Epoch != h.era.epoch:
		return wire.Errorf(wire.AccountChanged, "the account was logged out or switched while this client was away; %q is active now", h.era.account)
	}
	return nil
}

func sameFolder(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}
