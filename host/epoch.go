package host

import (
	"context"
	"strconv"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/account"
	"taskhost/host/fault"
	"taskhost/host/wire"
)

// accountEpoch is a stretch of the host's life under one account. Every client
// and every run belongs to one, and ends with it. A logout, a switch, a stop
// and on_last_detach = "cancel" each end an epoch.
type accountEpoch struct {
	account string
	name    string // what a client presents when it reconnects

	ctx context.Context
	end context.CancelCauseFunc // the cause is a *wire.Error

	dismissed context.Context // see [Client.OnDismissal]
	dismiss   context.CancelFunc
}

func newEpoch(book account.Book) *accountEpoch {
	e := &accountEpoch{account: book.Active, name: book.Active + "/" + strconv.FormatInt(book.Epoch, 10)}
	e.ctx, e.end = context.WithCancelCause(context.Background())
	e.dismissed, e.dismiss = context.WithCancel(context.Background())
	return e
}

// err returns why the epoch has ended, or nil.
func (e *accountEpoch) err() error { return context.Cause(e.ctx) }

// byHost is the actor of what the host does by itself.
var byHost = event.Actor{Client: "host"}

// endEpoch cancels an epoch's runs and waits until that is recorded. It then
// closes the epoch's workers and dismisses its clients.
func (h *Host) endEpoch(e *accountEpoch, why *wire.Error) (runs, clients int) {
	defer e.dismiss()
	ofEpoch := func(s *workerSlot) bool { return s.epoch == e }
	ending, slots := h.runsOf(e), h.workers.where(ofEpoch)
	e.end(why)
	// A run or a worker may have started between the first look and the end.
	for _, r := range append(ending, h.runsOf(e)...) {
		<-r.done
	}
	var closing sync.WaitGroup
	for _, s := range append(slots, h.workers.where(ofEpoch)...) {
		closing.Go(fault.Contain(s.close, nil))
	}
	closing.Wait()
	return len(ending), len(h.clientsOf(e))
}

func (h *Host) runsOf(e *accountEpoch) (runs []*run) {
	for _, t := range h.tasks.list() {
		if r := t.running.Load(); r != nil && r.sender.epoch == e {
			runs = append(runs, r)
		}
	}
	return runs
}

// accountBook holds the profile's accounts and the current epoch.
type accountBook struct {
	folder string
	// changing is held for the whole of a login, a logout or a switch, including the end of the old epoch.
	changing sync.Mutex

	mu      sync.Mutex
	book    account.Book
	current *accountEpoch
	closed  bool // the current epoch is the last
}

// read returns the accounts. The result must not be changed.
func (b *accountBook) read() account.Book {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.book
}

func (b *accountBook) epoch() *accountEpoch {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current
}

// save stores a changed book. If that starts a new epoch, it returns the old one for the caller to end.
func (b *accountBook) save(book account.Book) (*accountEpoch, error) {
	if err := book.Save(b.folder); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	sameEpoch := book.Epoch == b.book.Epoch
	b.book = book
	if sameEpoch {
		return nil, nil
	}
	return b.renewLocked(), nil
}

// renew starts a new epoch of the same account, and returns the old one for
// the caller to end. It returns nil if the host is closing, because the host then ends the epoch itself.
func (b *accountBook) renew() *accountEpoch {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.renewLocked()
}

func (b *accountBook) renewLocked() *accountEpoch {
	if b.closed {
		return nil
	}
	old := b.current
	b.current = newEpoch(b.book)
	return old
}

// close returns the last epoch for the caller to end.
func (b *accountBook) close() *accountEpoch {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	return b.current
}
