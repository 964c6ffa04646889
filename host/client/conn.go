package client

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"taskhost/host/config"
	"taskhost/host/ipc"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// conn is one connection to a host.
type conn struct {
	rpc    *rpc.Conn
	stream io.Closer
	pid    int // the host's, or 0 if the stream does not say
	ended  chan struct{}
	reason atomic.Pointer[wire.Error] // why the host said that it would hang up
}

// dial opens a connection and starts reading from it.
func (c *Client) dial(ctx context.Context, start bool) (*conn, error) {
	var stream io.ReadWriteCloser
	var err error
	switch {
	case c.opts.Dial != nil:
		stream, err = c.opts.Dial(ctx, start)
	case c.machine != nil:
		stream, err = c.dialFar(ctx, start)
	case start:
		stream, err = ipc.Connect(ctx, c.profile, c.spawner())
	default:
		stream, err = ipc.Dial(ctx, c.profile)
	}
	if err != nil {
		return nil, err
	}
	direct := rpc.Direct(stream)
	n := &conn{rpc: rpc.NewConn(direct, direct), stream: stream, ended: make(chan struct{})}
	n.rpc.Trusted = true
	if socket, ok := stream.(net.Conn); ok {
		n.pid = ipc.PeerPID(socket)
	}
	c.goroutines.Go(func() {
		// However reading ends, the remedy is the same.
		_ = n.rpc.Serve(func(r *rpc.Request) { c.notified(n, r) })
		n.close()
		close(n.ended)
		c.reconnect(n)
	})
	return n, nil
}

func (c *Client) spawner() ipc.Spawner {
	getenv := config.Env(c.opts.Env).Get
	switch {
	case c.opts.Spawner != nil:
		return c.opts.Spawner
	case isTaskhost():
		return ipc.Spawn(getenv)
	}
	return ipc.SpawnProgram("taskhost", getenv)
}

func (c *Client) notified(n *conn, r *rpc.Request) {
	switch r.Method {
	case wire.Updated.Name:
		u, err := decodeUpdate(r.Params)
		if err != nil {
			n.reason.Store(wire.Errorf(wire.Incompatible, "the host sent an update that this build cannot read: %v", err))
			n.close()
			return
		}
		c.mu.Lock()
		sub := c.subs[u.Subscription]
		c.mu.Unlock()
		if sub != nil {
			sub.received(n, u, len(r.Params))
		}
	case wire.Alert.Name:
		var notice wire.Notice
		if r.Decode(&notice) != nil {
			return
		}
		if notice.Code == wire.AccountChanged || notice.Code == wire.ShuttingDown || notice.Code == wire.Unpaired {
			n.reason.Store(&wire.Error{Code: notice.Code, Message: notice.Message})
		}
		if c.opts.OnNotice != nil {
			c.opts.OnNotice(notice)
		}
	default:
		_ = r.Reply(nil, rpc.Errorf(rpc.CodeMethodNotFound, "no method %q", r.Method)) // the read loop sees a broken stream
	}
}

// close cannot lose anything, because nothing is buffered.
func (n *conn) close() { _ = n.stream.Close() }

// goodbyeWait bounds the goodbye to a host that is not reading.
const goodbyeWait = time.Second

// leave hangs up on purpose, so that the host does not wait for this client to return.
func (n *conn) leave() {
	stuck := time.AfterFunc(goodbyeWait, n.close)
	defer stuck.Stop()
	_ = n.rpc.Notify(wire.Goodbye.Name, wire.None{}) // without it the host only waits longer
	n.close()
}

// call makes one request and gives a refusal its [wire.Code].
func call[P, R any](ctx context.Context, n *conn, m wire.Method[P, R], params P) (R, error) {
	var result R
	err := n.rpc.Call(ctx, m.Name, params, &result)
	if refusal, ok := errors.AsType[*rpc.Error](err); ok {
		data := wire.ErrorData{Code: wire.Internal}
		if refusal.Code == rpc.CodeMethodNotFound {
			return result, wire.Errorf(wire.Unsupported, "the running host does not have %s; run `taskhost stop` so that this build can start its own", m.Name)
		}
		_ = rpc.Unmarshal(refusal.Data, &data) // an error without a code stays Internal
		return result, &wire.Error{Code: data.Code, Message: refusal.Message}
	}
	if errors.Is(err, rpc.ErrTooLong) {
		return result, &wire.Error{Code: wire.TooLarge, Message: err.Error()}
	}
	return result, err
}

func (c *Client) hello(ctx context.Context, n *conn, epoch string) (wire.Welcome, error) {
	hello := wire.HelloRequest{
		Protocol: wire.Protocol, OldestProtocol: wire.Protocol, Build: Version(),
		Client: c.id, Name: c.opts.Name, Scopes: c.opts.Scopes, Answers: c.opts.Answers, Epoch: epoch, Device: c.opts.Device,
	}
	if c.machine != nil {
		hello.Folder, _ = c.Abs("") // The relay adds the far machine's profile and environment.
	} else {
		hello.Profile, hello.Folder, hello.LoginPath = c.profile.Data, c.opts.Folder, c.opts.LoginPath
		hello.Env = config.Env(c.opts.Env).Without(config.HostVariable).WithInherited()
	}
	welcome, err := callPromptly(ctx, n, wire.Hello, hello)
	if err == nil && hello.Device != "" && welcome.Device == nil {
		// Such a host would let any credential do anything.
		err = wire.Errorf(wire.Incompatible, "the running host is too old to know devices; run `taskhost stop` so that this build can start its own")
	}
	return welcome, err
}

// retire stops an older or a restricted host if nobody would notice, and reports whether it is going.
// It is given the host's answer to the hello.
func retire(ctx context.Context, n *conn, welcome wire.Welcome, refusal error) bool {
	restricted := refusal == nil && welcome.Restricted != ""
	unfit := errors.Is(refusal, wire.Incompatible) || welcome.Replaceable && (restricted || olderBuild(welcome.Build))
	if !unfit {
		return false
	}
	status, err := call(ctx, n, wire.Status, wire.None{})
	if err != nil || !restricted && status.Protocol >= wire.Protocol && !olderBuild(status.Build) {
		return false
	}
	result, err := call(ctx, n, wire.Stop, wire.StopRequest{IfIdle: true})
	return result.Stopping || errors.Is(err, rpc.ErrClosed)
}
