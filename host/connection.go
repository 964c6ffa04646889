package host

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host/rpc"
	"taskhost/host/wire"
)

// maxRequests is how many requests of one connection are worked on at once. Further ones wait unread.
const maxRequests = 256

// connection is one client's stream.
type connection struct {
	host   *Host
	rpc    *rpc.Conn
	stream io.Closer
	pid    int

	// ctx ends when nothing more will be read. done is closed once every request is finished with too.
	ctx      context.Context
	cancel   context.CancelFunc
	done     chan struct{}
	slots    chan struct{}
	work     sync.WaitGroup
	draining chan struct{} // closed to make subscriptions end once they have caught up

	// These are set once, by the read loop under the host's lock, before any other request.
	hello  wire.HelloRequest
	era    *era // nil unless the hello was accepted
	sender *sender

	prepared preparations

	mu            sync.Mutex
	closing       bool // work takes no more goroutines
	saidGoodbye   bool
	subscriptions map[int64]*subscription
	overtaken     []event.ID
	lending       map[*task]bool
}

// Serve speaks the wire protocol on any byte stream until that ends, and
// closes it. The peer's pid is for the log, and may be 0.
func (h *Host) Serve(stream io.ReadWriteCloser, pid int) {
	direct := rpc.Direct(stream)
	c := &connection{
		host: h, rpc: rpc.NewConn(direct, direct), stream: stream, pid: pid,
		done: make(chan struct{}), slots: make(chan struct{}, maxRequests), draining: make(chan struct{}),
		subscriptions: map[int64]*subscription{}, lending: map[*task]bool{},
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	h.mu.Lock()
	h.connections[c] = true
	stopping := h.life.Err() != nil
	h.mu.Unlock()

	if !stopping {
		if err := c.rpc.Serve(c.dispatch); err != nil {
			h.logger.Debug("connection broke", "client", c.hello.Name, "error", err)
		}
	}
	c.cancel()
	c.finish()
	c.close()
	c.recallMCP()

	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.connections, c)
	if c.era != nil {
		h.logger.Debug("client left", "client", c.hello.Name, "pid", pid, "goodbye", c.saidGoodbye)
		h.detached(c.hello.Client, c.saidGoodbye || c.era.err() != nil)
	}
	close(c.done)
}

// spawn runs fn as part of the connection's work, unless that has been wound up.
func (c *connection) spawn(fn func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closing {
		c.work.Go(fn)
	}
	return !c.closing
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

// hangUpLimit bounds the last words to a client that is not reading.
const hangUpLimit = time.Second

// hangUp sends what the client has yet to see, says why the connection ends, and ends it.
func (c *connection) hangUp(why *wire.Error) {
	stuck := time.AfterFunc(hangUpLimit, c.close)
	defer stuck.Stop()
	c.finish()
	c.alert(wire.Notice{Code: why.Code, Message: why.Message})
	c.close()
}

func (c *connection) alert(notice wire.Notice) {
	_ = c.rpc.Notify(wire.Alert.Name, notice) // the read loop sees a broken stream
}

func (c *connection) may(scope wire.Scope) bool { return slices.Contains(c.hello.Scopes, scope) }
