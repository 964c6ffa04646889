package host

import (
	"context"
	"encoding/json"
	"errors"

	"taskhost/eventlog"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

type method struct {
	scope wire.Scope
	call  func(*connection, *rpc.Request) (any, error)
}

var methods = map[string]method{}

// handle registers a method; call it from init. The handler runs on a goroutine
// of its own, and its context ends when the connection does.
func handle[P, R any](m wire.Method[P, R], handler func(*connection, context.Context, P) (R, error)) {
	methods[m.Name] = method{m.Scope, func(c *connection, r *rpc.Request) (any, error) {
		var params P
		if err := r.Decode(&params); err != nil {
			return nil, invalid(err)
		}
		return handler(c, c.ctx, params)
	}}
}

// dispatch runs on the read loop.
func (c *connection) dispatch(r *rpc.Request) {
	m, known := methods[r.Method]
	switch {
	case r.IsNotification():
		c.notified(r)
	case !known:
		_ = r.Reply(nil, rpc.Errorf(rpc.CodeMethodNotFound, "no method %.80q", r.Method)) // the read loop sees a broken stream
	case r.Method == wire.Hello.Name:
		c.answer(r, m)
	default:
		if err := c.permit(r.Method, m.scope); err != nil {
			c.reply(r, nil, err)
			return
		}
		c.slots <- struct{}{}
		if !c.spawn(func() { c.answer(r, m); <-c.slots }) {
			<-c.slots
			c.reply(r, nil, errStopping)
		}
	}
}

var errStopping = wire.Errorf(wire.ShuttingDown, "the host is stopping")

func (c *connection) permit(name string, scope wire.Scope) error {
	switch {
	case scope == "":
		return nil
	case c.era == nil:
		return wire.Errorf(wire.Invalid, "%s needs an accepted hello first", name)
	case !c.may(scope):
		return forbidden(name, scope)
	case scope == wire.Observe && wire.CodeOf(c.era.err()) == wire.ShuttingDown:
		return nil
	}
	return c.era.err()
}

func (c *connection) answer(r *rpc.Request, m method) {
	result, err := m.call(c, r)
	c.reply(r, result, err)
}

func (c *connection) reply(r *rpc.Request, result any, err error) {
	if err != nil {
		code := codeOf(err)
		c.host.logger.Debug("refused", "method", r.Method, "code", code)
		if code == wire.Storage {
			c.host.storageFailed(nil, err)
		}
		data, _ := json.Marshal(wire.ErrorData{Code: code}) // a string always encodes
		err = &rpc.Error{Code: refusalCode, Message: err.Error(), Data: data}
	}
	_ = r.Reply(result, err) // the read loop sees a broken stream
}

func (c *connection) notified(r *rpc.Request) {
	var params wire.Acknowledgement
	if r.Decode(&params) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch s := c.subscriptions[params.Subscription]; {
	case r.Method == wire.Goodbye.Name:
		c.saidGoodbye = true
	case r.Method == wire.Acknowledge.Name && s != nil:
		s.acknowledge(params.Bytes)
	case r.Method == wire.Unsubscribe.Name && s != nil:
		s.cancel()
	}
}

// refusalCode is the JSON-RPC code of every error that has a [wire.Code].
const refusalCode = 1

// codeOf gives the log's errors their codes on the wire.
func codeOf(err error) wire.Code {
	for _, known := range []struct {
		err  error
		code wire.Code
	}{
		{eventlog.ErrDamaged, wire.Damaged},
		{eventlog.ErrStorage, wire.Storage},
		{eventlog.ErrNotFound, wire.NotFound},
		{eventlog.ErrAmbiguous, wire.Ambiguous},
		{eventlog.ErrDeleted, wire.Deleted},
		{eventlog.ErrExists, wire.Conflict},
		{eventlog.ErrTooLarge, wire.TooLarge},
		{eventlog.ErrBadPage, wire.Invalid},
	} {
		if errors.Is(err, known.err) {
			return known.code
		}
	}
	return wire.CodeOf(err)
}

func invalid(err error) error { return &wire.Error{Code: wire.Invalid, Message: err.Error()} }

func forbidden(name string, scope wire.Scope) error {
	return wire.Errorf(wire.Forbidden, "%s needs the %s scope, which this connection does not have", name, scope)
}
