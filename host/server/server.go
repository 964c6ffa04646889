// Package server speaks the wire protocol to a host's clients. It holds
// connections, subscriptions and the table of methods. Every rule about tasks
// is in package host.
//
// Invariants:
//
//   - Each request runs on a goroutine of its own, and a panic fails only that request.
//   - A subscription reads from the log only when its client has room for more.
//   - A client that reconnects hears nothing until the requests of its old
//     connection are done, so a lookup of a receipt is definite.
package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog/event"
	"taskhost/host"
	"taskhost/host/ipc"
	"taskhost/host/wire"
)

// Server serves one host.
type Server struct {
	host   *host.Host
	logger *slog.Logger

	mu          sync.Mutex
	connections map[*connection]event.ID // with the client's id, once it has said hello
}

// New returns a server that owns h, and closes it in [Server.Close].
func New(h *host.Host, logger *slog.Logger) *Server {
	return &Server{host: h, logger: logger, connections: map[*connection]event.ID{}}
}

// acceptRetry is the pause after a failed accept, such as for want of file descriptors.
const acceptRetry = 100 * time.Millisecond

// Accept serves the listener's connections until the host is to stop or ctx
// ends, and then closes the listener.
func (s *Server) Accept(ctx context.Context, listener net.Listener) {
	var closing sync.WaitGroup
	defer closing.Wait()
	defer s.host.Stop()
	defer context.AfterFunc(ctx, s.host.Stop)()
	closing.Go(func() {
		<-s.host.Stopping()
		listener.Close()
	})
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			go s.Serve(conn, ipc.PeerPID(conn))
		case errors.Is(err, net.ErrClosed) || s.stopping():
			return
		default:
			s.logger.Warn("accept failed", "error", err)
			time.Sleep(acceptRetry)
		}
	}
}

// Serve speaks the wire protocol on a stream until that ends, and closes it.
// The pid is that of the process at the other end, or 0 if unknown.
func (s *Server) Serve(stream io.ReadWriteCloser, pid int) {
	c := newConnection(s, stream, pid)
	defer close(c.done)
	if !s.add(c) {
		c.close()
		return
	}
	defer s.remove(c)
	c.serve()
}

// Close closes the host, which dismisses its clients, and then ends the connections that never joined.
func (s *Server) Close() error {
	err := s.host.Close()
	var leaving sync.WaitGroup
	for _, c := range s.list() {
		if c.client.Load() == nil {
			leaving.Go(func() {
				c.hangUp(wire.Errorf(wire.ShuttingDown, "the host was stopped"))
				<-c.done
			})
		}
	}
	leaving.Wait()
	return err
}

func (s *Server) stopping() bool {
	select {
	case <-s.host.Stopping():
		return true
	default:
		return false
	}
}

// add takes a connection, unless the host is stopping.
func (s *Server) add(c *connection) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping() {
		return false
	}
	s.connections[c] = event.ID{}
	return true
}

func (s *Server) remove(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, c)
}

func (s *Server) list() []*connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.connections))
}

// identify notes which client c belongs to, and returns that client's earlier connections.
func (s *Server) identify(c *connection, client event.ID) (earlier []*connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for other, id := range s.connections {
		if id == client {
			earlier = append(earlier, other)
		}
	}
	s.connections[c] = client
	return earlier
}
