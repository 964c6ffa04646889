package host

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/config"
	"taskhost/host/engine"
	"taskhost/host/wire"
)

// Client is a program that has joined the host, such as a terminal command, an
// editor or the desktop. It sees only the tasks of the account that it joined.
type Client struct {
	host   *Host
	id     event.ID
	folder string
	forms  bool // it can show a form
	epoch  *accountEpoch
	sender *sender
	device *wire.Device    // nil unless the client acts for one
	access context.Context // ends when that device is revoked
	alert  func(wire.Notice)

	prepared  preparationTable
	overtaken overtakenReceipts
	lending   set[*task] // each is retained until the client leaves
}

// The subjects that a client can work on.
type (
	// Messages sends, answers and cancels.
	Messages struct{ *Client }
	// Tasks creates, changes, copies and deletes tasks.
	Tasks struct{ *Client }
	// Reader reads and follows the log.
	Reader struct{ *Client }
	// Files shows and undoes what tasks did to their folders.
	Files struct{ *Client }
	// Grants manages standing permissions.
	Grants struct{ *Client }
	// Accounts manages accounts and their keys.
	Accounts struct{ *Client }
	// Devices pairs and revokes devices.
	Devices struct{ *Client }
	// Preparations starts external agents that have no task yet.
	Preparations struct{ *Client }
)

// Join admits a client, which must call [Client.Leave] when its requests are
// done. The pid is that of its process, or 0 if unknown. Notices for the client
// go to alert, which must not block.
func (h *Host) Join(hello wire.HelloRequest, pid int, alert func(wire.Notice)) (*Client, wire.Welcome, error) {
	if err := h.checkProfile(hello.Profile); err != nil {
		return nil, wire.Welcome{}, err
	}
	h.log.CheckFiles()
	startedBy, err := h.originOf(pid)
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	if err := h.lifetime.attach(hello.Client); err != nil {
		return nil, wire.Welcome{}, err
	}
	epoch := h.accounts.epoch()
	from := &sender{
		host:       h,
		epoch:      epoch,
		by:         event.Actor{Client: hello.Name, PID: pid},
		env:        config.Env(hello.Env).Without(),
		unattended: hello.Answers.Unattended,
		origin:     startedBy,
	}
	c := &Client{
		host: h, id: hello.Client, folder: hello.Folder, forms: hello.Answers.Forms && startedBy == nil,
		epoch: epoch, sender: from, access: context.Background(), alert: alert,
	}
	if hello.Epoch != "" && hello.Epoch != epoch.name {
		err = wire.Errorf(wire.AccountChanged, "the account was logged out or switched while this client was away; %q is active now", epoch.account)
	} else if hello.Device != "" {
		err = c.actFor(hello.Device)
	}
	if err != nil {
		h.lifetime.detach(hello.Client, true)
		return nil, wire.Welcome{}, err
	}
	if startedBy != nil {
		from.by.Client = engine.ByTask + startedBy.task.String()
	}
	if hello.LoginPath {
		from.login = h.loginPaths.Start(h.lifetime.ctx, from.env, h.spawn)
	}
	h.clients.add(c)
	h.logger.Debug("client joined", "client", hello.Name, "pid", pid, "build", hello.Build)
	return c, wire.Welcome{
		Build:       h.opts.Build,
		PID:         os.Getpid(),
		Account:     epoch.account,
		Epoch:       epoch.name,
		Replaceable: h.opts.OnDemand && h.lifetime.besides(c) == usage{},
		Restricted:  from.env.Restrictions(),
		Device:      c.device,
	}, nil
}

// checkProfile refuses a client that meant to reach the host of another profile.
func (h *Host) checkProfile(meant string) error {
	own := h.opts.Profile.Data
	if meant == "" || meant == own || sameFolder(meant, own) {
		return nil
	}
	return wire.Errorf(wire.Incompatible,
		"this client's profile is %s, and the host that answered (pid %d) owns %s: check TASKHOST_HOME, or run `taskhost stop`",
		meant, os.Getpid(), own)
}

func sameFolder(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// Leave takes back what the client lent. The host waits a while for a client
// that left without a goodbye, since it will probably reconnect.
func (c *Client) Leave(saidGoodbye bool) {
	for _, t := range c.lending.list() {
		_ = t.lent.offer(c, nil) // An empty offer clashes with nothing.
		t.release()
	}
	h := c.host
	h.clients.remove(c)
	h.logger.Debug("client left", "client", c.sender.by.Client, "pid", c.sender.by.PID, "goodbye", saidGoodbye)
	h.lifetime.detach(c.id, saidGoodbye || c.Err() != nil)
}

// Err returns why the client may no longer act, or nil. The reason is a logout,
// a switch of account, the host's stop or its device's revocation.
func (c *Client) Err() error { return cmp.Or(c.Revoked(), c.epoch.err()) }

// Revoked returns an error if the client acts for a device that has been revoked.
func (c *Client) Revoked() error { return context.Cause(c.access) }

// OnDismissal calls fn once when the client should be disconnected, unless ctx ends first.
// By then [Client.Err] is set. If its account has ended, the ends of that account's runs are in the log.
func (c *Client) OnDismissal(ctx context.Context, fn func()) {
	fn = sync.OnceFunc(fn)
	for _, dismissal := range []context.Context{c.epoch.dismissed, c.access} {
		unwatch := context.AfterFunc(dismissal, fn)
		context.AfterFunc(ctx, func() { unwatch() })
	}
}

// clientsOf lists the clients that joined during an epoch.
func (h *Host) clientsOf(epoch *accountEpoch) []*Client {
	return slices.DeleteFunc(h.clients.list(), func(c *Client) bool { return c.epoch != epoch })
}
