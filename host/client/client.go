package client

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/ipc"
	"taskhost/host/remote"
	"taskhost/host/wire"
)

// Options say who a client is and how it finds its host. The zero Options
// join the running host of this process's profile.
type Options struct {
	Name    string       // appears in the log beside what this client does
	Scopes  []wire.Scope // Observe and Drive if nil
	Answers wire.Answers
	// Env locates the profile and is given to this client's runs. It is os.Environ() if nil.
	Env       []string
	Folder    string // where new tasks work; the working directory if empty
	LoginPath bool   // add the login shell's PATH to Env
	// Device is the credential of a paired device. The client then has that device's name and limits.
	Device string

	// Host names another machine whose host to join: one in the config, or any
	// destination of ssh. If it is empty, TASKHOST_HOST in Env decides. "local" is this machine.
	// For another machine, Env serves only to run ssh, and Folder is as [Client.Abs] describes.
	Host string
	// Prompts lets ssh ask on the terminal, for a password or about a host key, when it first connects.
	Prompts bool

	// Start lets Connect start a host, or replace an older one that is idle.
	Start bool
	// Spawner starts the host. By default that is this program if it is
	// taskhost, and otherwise the taskhost on PATH.
	Spawner ipc.Spawner
	// Dial replaces the profile's socket by any byte stream.
	Dial func(ctx context.Context, start bool) (io.ReadWriteCloser, error)

	// OnNotice gets the host's unlogged notices. It must not block or call the client.
	OnNotice func(wire.Notice)
}

// ErrNoHost means that no host is running and none was to be started.
var ErrNoHost = ipc.ErrNoHost

// ErrClosed is the error of everything done after [Client.Close].
var ErrClosed = errors.New("the client is closed")

// Client is a connection to a host that mends itself.
type Client struct {
	opts    Options
	profile ipc.Profile
	id      event.ID
	machine *remote.Machine // nil for this machine

	life       context.Context
	end        context.CancelFunc
	goroutines sync.WaitGroup
	dialing    chan struct{} // held by whoever is making a connection

	mu      sync.Mutex
	conn    *conn // nil unless connected
	link    Link
	changed chan struct{}           // closed when link is replaced
	down    context.CancelCauseFunc // ends link.Up
	subs    map[int64]*Subscription
	lastSub int64
	farHome string
}

// Connect joins the profile's host.
func Connect(ctx context.Context, opts Options) (*Client, error) {
	c, err := newClient(opts)
	if err != nil {
		return nil, err
	}
	if err := c.establish(ctx, opts.Start, ""); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func newClient(opts Options) (*Client, error) {
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	machine, err := FindMachine(opts)
	if err != nil {
		return nil, err
	}
	opts.Env = withBundle(opts.Env)
	if opts.Scopes == nil {
		opts.Scopes = []wire.Scope{wire.Observe, wire.Drive}
	}
	if opts.Folder == "" && machine == nil {
		// From a folder that has gone, everything but creating a task there still works.
		opts.Folder, _ = os.Getwd()
	}
	profile, err := ipc.FindProfile(config.Env(opts.Env).Get)
	if err != nil {
		return nil, err
	}
	c := &Client{
		opts: opts, profile: profile, machine: machine, id: event.NewID(), dialing: make(chan struct{}, 1),
		link: Link{State: Reconnecting}, changed: make(chan struct{}), subs: map[int64]*Subscription{},
	}
	c.link.Up, c.down = context.WithCancelCause(context.Background())
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Profile returns the folders of this machine's profile.
func (c *Client) Profile() ipc.Profile { return c.profile }

// Close detaches from the host. Runs go on.
func (c *Client) Close() {
	c.mu.Lock()
	c.end()
	last := c.conn
	c.setLink(nil, Link{State: Lost, Err: ErrClosed})
	c.mu.Unlock()
	if last != nil {
		last.leave()
	}
	c.goroutines.Wait()
}
