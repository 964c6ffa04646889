package server

import (
	"cmp"
	"slices"

	"taskhost/eventlog/event"
	"taskhost/host"
	"taskhost/host/wire"
)

const maxNameBytes = 128

// greet runs on the read loop, so no other request is read before it is done.
func (c *connection) greet(r wire.HelloRequest) (wire.Welcome, error) {
	if c.hello.Load() != nil {
		return wire.Welcome{}, wire.Errorf(wire.Invalid, "this connection has said hello already")
	}
	if len(r.Name) > maxNameBytes {
		return wire.Welcome{}, wire.Errorf(wire.TooLarge, "a client's name is at most %d bytes", maxNameBytes)
	}
	r.Name = cmp.Or(r.Name, "client")
	if r.Client.IsZero() {
		r.Client = event.NewID()
	}
	for _, earlier := range c.server.identify(c, r.Client) {
		earlier.close()
		<-earlier.done
	}
	c.hello.Store(&r)
	if err := c.checkProtocol(r); err != nil {
		return wire.Welcome{}, err
	}
	client, welcome, err := c.server.host.Join(r, c.pid, func(notice wire.Notice) {
		c.spawn(func() { c.alert(notice) })
	})
	if err != nil {
		return wire.Welcome{}, err
	}
	c.client.Store(client)
	client.OnDismissal(c.ctx, func() { c.hangUp(client.Err()) })
	welcome.Protocol = min(r.Protocol, wire.Protocol)
	return welcome, nil
}

func (c *connection) checkProtocol(r wire.HelloRequest) error {
	oldest := cmp.Or(r.OldestProtocol, r.Protocol)
	var cure string
	switch {
	case r.Protocol < wire.OldestProtocol:
		cure = "upgrade this client"
	case oldest > wire.Protocol:
		cure = "run `taskhost stop` when its work is done, and this build will start its own"
	default:
		return nil
	}
	own := c.server.host.Status(nil)
	return wire.Errorf(wire.Incompatible, "this client (taskhost %s) speaks protocol %d to %d, and the running host (taskhost %s, pid %d) %d to %d: %s",
		r.Build, oldest, r.Protocol, own.Build, own.PID, own.OldestProtocol, own.Protocol, cure)
}

// checkScope fails unless the connection asked for a scope in its hello, and may have it. Even a refused hello counts.
func (c *connection) checkScope(method string, scope wire.Scope) error {
	hello := c.hello.Load()
	if hello == nil || !slices.Contains(hello.Scopes, scope) {
		return wire.Errorf(wire.Forbidden, "%s needs the %s scope, which this connection does not have", method, scope)
	}
	if scope == wire.Administer {
		return c.server.host.CheckAdministrator(c.pid)
	}
	return nil
}

func (c *connection) status(wire.None) (wire.HostStatus, error) {
	return c.server.host.Status(c.client.Load()), nil
}

func (c *connection) stopHost(r wire.StopRequest) (wire.StopResult, error) {
	h := c.server.host
	if !r.IfIdle {
		if err := c.checkScope(wire.Stop.Name, wire.Administer); err != nil {
			return wire.StopResult{}, err
		}
		h.Stop()
	} else if !h.StopIfIdle(c.client.Load()) {
		return wire.StopResult{}, nil
	}
	c.server.logger.Info("told to stop", "pid", c.pid)
	return wire.StopResult{Stopping: true}, nil
}

// checkDevice fails if the connection presented a device's credential, and that device may not call a method.
func (c *connection) checkDevice(method string) error {
	hello, client := c.hello.Load(), c.client.Load()
	switch {
	case hello == nil || hello.Device == "":
		return nil
	case client == nil:
		// Other clients may still stop the host after a refused hello.
		return wire.Errorf(wire.Forbidden, "%s needs an accepted hello first", method)
	case client.IsLimited() && !methods[method].givenToDevices:
		return host.RefuseDevice("call " + method)
	}
	return client.Revoked()
}
