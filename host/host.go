package host

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/account"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/ipc"
	"taskhost/host/rpc"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Options wire a host to its profile and its engines.
type Options struct {
	Profile  ipc.Profile
	Build    string
	OnDemand bool // stop when idle
	Logger   *slog.Logger

	Builtin, Shell engine.Engine
	External       Agents
	Models         Catalog
}

// Agents is the engine of external agents.
type Agents interface {
	engine.Engine
	// Names lists the agents that the caller can run.
	Names(caller config.Caller) []string
	// Profile returns the runtime profile of a run whose admission requires a transport, or none.
	Profile(caller config.Caller, agent, transport string) string
	// List describes those agents, as they would start in a folder.
	List(caller config.Caller, folder string) []wire.AgentInfo
	// Prepare starts an agent and pauses it before any session exists.
	Prepare(context.Context, config.Caller, wire.PrepareRequest) (engine.Prepared, error)
}

// Catalog knows the providers' models.
type Catalog interface {
	Cached(config.Endpoint) []string
	Fetch(context.Context, config.Env, config.Endpoint) ([]string, error)
	// Check fails unless the provider accepts the key.
	Check(context.Context, config.Env, config.Endpoint) error
}

// Host is the owner of a profile. Its caller holds the profile's lock.
type Host struct {
	opts       Options
	log        *eventlog.Log
	logger     *slog.Logger
	started    time.Time
	config     configFile
	loginPaths loginPaths
	receipts   receiptLocks
	switching  sync.Mutex // held while the book of accounts changes
	goroutines sync.WaitGroup
	life       context.Context // ends when the host starts to stop
	stop       context.CancelFunc

	mu          sync.Mutex
	book        account.Book
	era         *era
	connections map[*connection]bool
	tasks       map[event.ID]*task
	watches     map[*watch]bool
	idleSeats   []*seat // oldest first
	lifetime    lifetime
	storage     storage
}

// New opens a profile's log and ends the runs that its last host left open.
func New(ctx context.Context, opts Options) (*Host, error) {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	book, err := account.Load(opts.Profile.Data)
	if err != nil {
		return nil, err
	}
	h := &Host{
		opts: opts, logger: opts.Logger, started: time.Now().UTC(), book: book, era: newEra(book),
		config:      configFile{path: opts.Profile.ConfigFile()},
		connections: map[*connection]bool{}, tasks: map[event.ID]*task{}, watches: map[*watch]bool{},
	}
	h.goroutines.Go(func() {
		rpc.Rehearse(&wire.HelloRequest{}, &wire.Welcome{}, &wire.SettingsRequest{}, &wire.SettingsResult{}, &wire.CreateRequest{},
			&event.TaskCreated{}, &projections.Summary{}, &projections.Snapshot{})
	})
	h.log, err = eventlog.Open(ctx, opts.Profile.Database(), eventlog.Options{Logger: h.logger, OnSummary: h.summaryChanged})
	if err != nil {
		return nil, err
	}
	h.life, h.stop = context.WithCancel(context.WithoutCancel(ctx))
	pending, err := h.log.Pending()
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	for _, id := range pending {
		// Opening a task recovers it. One that is damaged is listed as such.
		if t, err := h.open(id); err == nil {
			t.release()
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lifetime.expect(event.ID{}, firstClientGrace)
	h.reconsider()
	return h, nil
}

// Accept serves the listener's connections until the host is to stop or ctx
// ends, and then closes the listener.
func (h *Host) Accept(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, h.stop)()
	defer context.AfterFunc(h.life, func() { listener.Close() })()
	for h.life.Err() == nil {
		conn, err := listener.Accept()
		if err == nil {
			h.goroutines.Go(func() { h.Serve(conn, ipc.PeerPID(conn)) })
			continue
		}
		if errors.Is(err, net.ErrClosed) {
			h.stop()
		} else if h.life.Err() == nil {
			h.logger.Warn("accept failed", "error", err) // such as for want of file descriptors
			sleep(h.life, 100*time.Millisecond)
		}
	}
	listener.Close()
}

// Stopping is closed when the host has decided to stop, or was told to.
func (h *Host) Stopping() <-chan struct{} { return h.life.Done() }

// stopLimit bounds how long [Host.Close] waits for engines and clients.
const stopLimit = 10 * time.Second

// Close cancels every run, records that, ends every child and connection, and closes the log.
func (h *Host) Close() error {
	h.mu.Lock()
	h.stop()
	h.lifetime.disarm()
	last := h.era
	h.mu.Unlock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		why := wire.Errorf(wire.ShuttingDown, "the host was stopped")
		h.endEra(last, why)
		for _, c := range h.connected(func(c *connection) bool { return c.era != last }) {
			h.goroutines.Go(func() { c.hangUp(why) })
		}
		h.goroutines.Wait()
	}()
	select {
	case <-done:
	case <-time.After(stopLimit):
		h.logger.Error("gave up waiting for work to stop")
	}
	return h.log.Close()
}

func (h *Host) connected(match func(*connection) bool) []*connection {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(h.connections)), func(c *connection) bool { return !match(c) })
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
