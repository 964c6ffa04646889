package server

import (
	"errors"

	"taskhost/eventlog"
	"taskhost/eventlog/json"
	"taskhost/host"
	"taskhost/host/fault"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// dispatch runs on the read loop.
func (c *connection) dispatch(r *rpc.Request) {
	if r.IsNotification() {
		c.notified(r)
		return
	}
	m, known := methods[r.Method]
	if !known {
		_ = r.Reply(nil, rpc.Errorf(rpc.CodeMethodNotFound, "no method %.80q", r.Method)) // the read loop sees a broken stream
		return
	}
	if err := c.permit(m); err != nil {
		c.refuse(r, err)
		return
	}
	if m.name == wire.Hello.Name {
		c.answer(r, m)
		return
	}
	c.slots <- struct{}{}
	started := c.spawn(func() {
		defer func() { <-c.slots }()
		c.answer(r, m)
	})
	if !started {
		<-c.slots
		c.refuse(r, host.ErrStopping)
	}
}

func (c *connection) permit(m method) error {
	if err := c.checkDevice(m.name); err != nil {
		return err
	}
	if m.scope == "" {
		return nil
	}
	client := c.client.Load()
	if client == nil {
		return wire.Errorf(wire.Invalid, "%s needs an accepted hello first", m.name)
	}
	if err := c.checkScope(m.name, m.scope); err != nil {
		return err
	}
	err := client.Err()
	if m.scope == wire.Observe && errors.Is(err, wire.ShuttingDown) {
		return nil // A client may still read how its runs ended.
	}
	return err
}

func (c *connection) answer(r *rpc.Request, m method) {
	var result any
	err := fault.Catch(func() (err error) {
		result, err = m.call(c, r)
		return err
	})
	if page, ok := result.(wire.EventsResult); ok && err == nil {
		var text json.Encoded[wire.EventsResult]
		text, err = appendEvents([]byte("{"), page.Events)
		result = text
	}
	if err != nil {
		c.refuse(r, err)
		return
	}
	_ = r.Reply(result, nil) // the read loop sees a broken stream
}

// refusalCode is the JSON-RPC code of every error that has a [wire.Code].
const refusalCode = 1

func (c *connection) refuse(r *rpc.Request, err error) {
	code := codeOf(err)
	c.server.logger.Debug("refused", "method", r.Method, "code", code)
	c.server.host.NoteFailure(err)
	data, _ := json.Marshal(wire.ErrorData{Code: code})                               // a string always encodes
	_ = r.Reply(nil, &rpc.Error{Code: refusalCode, Message: err.Error(), Data: data}) // the read loop sees a broken stream
}

func (c *connection) notified(r *rpc.Request) {
	var params wire.Acknowledgement
	if r.Decode(&params) != nil {
		return
	}
	s := c.subscriptions.find(params.Subscription)
	switch {
	case r.Method == wire.Goodbye.Name:
		c.saidGoodbye.Store(true)
	case r.Method == wire.Acknowledge.Name && s != nil:
		s.acknowledge(params.Bytes)
	case r.Method == wire.Unsubscribe.Name && s != nil:
		s.cancel()
	}
}

// logCodes gives the log's errors their codes on the wire.
var logCodes = []struct {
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
}

func codeOf(err error) wire.Code {
	for _, known := range logCodes {
		if errors.Is(err, known.err) {
			return known.code
		}
	}
	return wire.CodeOf(err)
}

func noticeOf(err error) wire.Notice { return wire.Notice{Code: codeOf(err), Message: err.Error()} }
