package host

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/account"
	"taskhost/host/config"
	"taskhost/host/device"
	"taskhost/host/engine"
	"taskhost/host/fault"
	"taskhost/host/ipc"
	"taskhost/host/loginpath"
	"taskhost/host/safefile"
	"taskhost/host/wake"
	"taskhost/host/wire"
	"taskhost/host/workspace/checkpoint"
	"taskhost/host/workspace/worktree"
)

// Options give a host its profile and its engines.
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
	// Profile returns the runtime profile of an agent's run. The transport is the one that its message requires, if any.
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
	goroutines sync.WaitGroup
	unprotect  func()

	config     config.Watched
	loginPaths loginpath.Cache
	receipts   keyedLocks[event.ID]
	accounts   *accountBook
	devices    device.Store
	lifetime   *lifetime
	clients    set[*Client]
	watches    set[*watch]
	tasks      taskTable
	workers    *workerPool
	storage    *storageAlarm

	checkpoints *checkpoint.Store
	permissions wake.Signal // announces a new grant or mode to the tasks that wait for an answer

	worktrees     worktree.Store
	worktreeLocks keyedLocks[string] // by path; held while a worktree is made, landed or removed
	finishing     sync.Mutex         // held while a landing changes a checkout
	unmeasured    set[event.ID]      // the tasks whose run a crash ended before their work was measured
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
		opts:     opts,
		logger:   opts.Logger,
		started:  time.Now().UTC(),
		config:   config.Watched{Path: opts.Profile.ConfigFile()},
		accounts: &accountBook{folder: opts.Profile.Data, book: book, current: newEpoch(book)},
		devices:  device.Store{Folder: opts.Profile.Data},
	}
	h.checkpoints = checkpoint.NewStore(opts.Profile.Data)
	h.worktrees = worktree.Store{Data: opts.Profile.Data, Announce: h.checkpoints.Expect}
	h.lifetime = newLifetime(h)
	h.workers = &workerPool{host: h, uses: map[*workerSlot]int{}}
	h.storage = &storageAlarm{host: h}
	h.log, err = eventlog.Open(ctx, opts.Profile.Database(), eventlog.Options{Logger: h.logger, OnSummary: h.summaryChanged, OnLost: h.logLost})
	if err != nil {
		return nil, err
	}
	// Recovery opens the tasks' files, so the database must be out of reach before it starts.
	h.unprotect, err = safefile.Protect(opts.Profile.Database())
	if err != nil {
		return nil, errors.Join(err, h.log.Close())
	}
	pending, err := h.log.Pending()
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	h.recoverLandings(ctx)
	h.recoverTasks(pending)
	h.lifetime.awaitFirstClient()
	return h, nil
}

// Stop tells the host to stop. Its owner then calls [Host.Close].
func (h *Host) Stop() { h.lifetime.stop() }

// Stopping is closed when the host has decided to stop, or was told to.
func (h *Host) Stopping() <-chan struct{} { return h.lifetime.ctx.Done() }

// ErrStopping refuses what arrives after the host has decided to stop.
var ErrStopping = wire.Errorf(wire.ShuttingDown, "the host is stopping")

// stopLimit bounds how long [Host.Close] waits for engines and clients.
const stopLimit = 10 * time.Second

// Close cancels every run and records that. It then ends every child process,
// dismisses the clients, waits for them to leave, and closes the log.
func (h *Host) Close() error {
	defer h.unprotect()
	h.Stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		h.endEpoch(h.accounts.close(), wire.Errorf(wire.ShuttingDown, "the host was stopped"))
		h.lifetime.attached.Wait()
		h.goroutines.Wait()
		h.checkpoints.Close()
	}()
	select {
	case <-done:
	case <-time.After(stopLimit):
		h.logger.Error("gave up waiting for work to stop")
	}
	return h.log.Close()
}

// spawn runs fn in the background. [Host.Close] waits for it, and a panic ends only fn.
func (h *Host) spawn(fn func()) { h.goroutines.Go(fault.Contain(fn, nil)) }

func invalid(err error) error { return &wire.Error{Code: wire.Invalid, Message: err.Error()} }
