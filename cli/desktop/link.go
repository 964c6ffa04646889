package desktop

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"

	"taskhost/host/client"
	"taskhost/host/wake"
	"taskhost/host/wire"
)

// link is the desktop's connection to one host. It has no client until it
// has reached a compatible host.
type link struct {
	opts    client.Options
	opening sync.Mutex

	mu      sync.Mutex
	client  *client.Client
	refusal error
	storage wire.Notice // the host's latest notice about whether it can write its log
	changed wake.Signal // of the fields above
}

func newLink(opts client.Options) *link {
	l := new(link)
	opts.Name, opts.Start = "desktop", true
	opts.Scopes = []wire.Scope{wire.Observe, wire.Drive, wire.Administer}
	opts.Answers = wire.Answers{Permissions: true, Forms: true}
	opts.OnNotice = func(notice wire.Notice) {
		if notice.Code == wire.Storage || notice.Code == "" {
			l.set(func() { l.storage = notice })
		}
	}
	l.opts = opts
	return l
}

func (l *link) set(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Announce()
}

// get returns the client, or why there is none.
func (l *link) get() (*client.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil {
		return nil, l.refusal
	}
	return l.client, nil
}

// reopen connects, starting a host if there is none.
func (l *link) reopen(ctx context.Context) error {
	l.opening.Lock()
	defer l.opening.Unlock()
	c, _ := l.get()
	var err error
	if c == nil {
		c, err = client.Connect(ctx, l.opts)
	} else {
		err = c.Reopen(ctx)
	}
	l.set(func() { l.client, l.refusal, l.storage = c, err, wire.Notice{} })
	return err
}

// stop stops whichever host is running.
func (l *link) stop(ctx context.Context) error {
	if _, err := client.Stop(ctx, l.opts); !errors.Is(err, client.ErrNoHost) {
		return err
	}
	return nil
}

func (l *link) close() {
	l.opening.Lock()
	defer l.opening.Unlock()
	if c, _ := l.get(); c != nil {
		c.Close()
	}
}

// linkView is the state of the link as the page shows it.
type linkView struct {
	State   client.LinkState `json:"state"` // or "incompatible"
	Message string           `json:"message,omitempty"`
	Storage string           `json:"storage,omitempty"` // why the log cannot be written
}

// views yields the state of the link, now and after each change, until ctx ends.
func (l *link) views(ctx context.Context) iter.Seq[linkView] {
	return func(yield func(linkView) bool) {
		for ctx.Err() == nil {
			l.mu.Lock()
			c, refusal, storage, changed := l.client, l.refusal, l.storage, l.changed.Next()
			l.mu.Unlock()
			state, moved := client.Link{State: client.Lost}, (<-chan struct{})(nil)
			if c != nil {
				state, moved = c.Link()
			}
			view := linkView{State: state.State}
			if storage.Code != "" {
				view.Storage = storage.Message
			}
			if state.State == client.Lost {
				refusal = cmp.Or(refusal, state.Err)
				if reason, ok := errors.AsType[*wire.Error](refusal); ok {
					view.Message = reason.Message
				}
				if errors.Is(refusal, wire.Incompatible) {
					view.State = "incompatible"
				}
			}
			if !yield(view) {
				return
			}
			select {
			case <-changed:
			case <-moved:
			case <-ctx.Done():
			}
		}
	}
}

// await returns the client once it is connected.
func (l *link) await(ctx context.Context) (*client.Client, error) {
	for view := range l.views(ctx) {
		if view.State == client.Connected {
			return l.get()
		}
	}
	return nil, ctx.Err()
}
