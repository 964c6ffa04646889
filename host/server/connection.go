package server

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"taskhost/host"
	"taskhost/host/fault"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// maxRequests is how many requests of one connection are worked on at once. Further ones wait unread.
const maxRequests = 256

// connection is one client's stream.
type connection struct {
	server *Server
	rpc    *rpc.Conn
	stream io.Closer
	pid    int

	ctx      context.Context // ends when nothing more will be read
	cancel   context.CancelFunc
	done     chan struct{} // closed once every request is finished too
	slots    chan struct{}
	work     sync.WaitGroup
	draining chan struct{} // closed to make subscriptions end once they have caught up

	hello         atomic.Pointer[wire.HelloRequest] // nil before the hello
	client        atomic.Pointer[host.Client]       // nil unless the hello was accepted
	saidGoodbye   atomic.Bool
	subscriptions subscriptionTable

	mu      sync.Mutex
	closing bool // work takes no more goroutines
}

func newConnection(s *Server, stream io.ReadWriteCloser, pid int) *connection {
	direct := rpc.Direct(stream)
	ctx, cancel := context.WithCancel(context.Background())
	return &connection{
		server:   s,
		rpc:      rpc.NewConn(direct, direct),
		stream:   stream,
		pid:      pid,
		ctx:      ctx,
		cancel:   cancel,
		done:     make(chan struct{}),
		slots:    make(chan struct{}, maxRequests),
		draining: make(chan struct{}),
	}
}

// serve reads requests until the stream ends, and waits for their work.
func (c *connection) serve() {
	err := fault.Catch(func() error { return c.rpc.Serve(c.dispatch) })
	if err != nil {
		c.server.logger.Debug("connection broke", "pid", c.pid, "error", err)
	}
	c.cancel()
	c.finish()
	c.close()
	if client := c.client.Load(); client != nil {
		client.Leave(c.saidGoodbye.Load())
	}
}

// spawn runs fn as part of the connection's work. It reports false if the connection takes no more.
func (c *connection) spawn(fn func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing {
		return false
	}
	c.work.Go(fault.Contain(fn, func(error) { c.close() }))
	return true
}

// finish takes no more work and waits for what there is.
func (c *connection) finish() {
	c.mu.Lock()
	if !c.closing {
		c.closing = true
		close(c.draining)
	}
	c.mu.Unlock()
	c.work.Wait()
}

func (c *connection) close() {
	c.cancel()
	c.stream.Close()
}

// hangUpLimit is how long a hang-up waits for a client that is not reading.
const hangUpLimit = time.Second

// hangUp sends what the client has yet to see, says why the connection ends, and ends it.
func (c *connection) hangUp(why error) {
	stuck := time.AfterFunc(hangUpLimit, c.close)
	defer stuck.Stop()
	c.finish()
	c.alert(noticeOf(why))
	c.close()
}

func (c *connection) alert(notice wire.Notice) {
	_ = c.rpc.Notify(wire.Alert.Name, notice) // the read loop sees a broken stream
}
