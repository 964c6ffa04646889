package host

import (
	"context"
	"strconv"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/account"
	"taskhost/host/wire"
)

// era is a stretch of the host's life under one account. Every client and
// every run belongs to one, and ends with it. A logout, a switch, a stop and
// on_last_detach = "cancel" each end an era.
type era struct {
	account string
	epoch   string
	ctx     context.Context
	end     context.CancelCauseFunc // the cause is a *wire.Error
}

func newEra(book account.Book) *era {
	e := &era{account: book.Active, epoch: book.Active + "/" + strconv.FormatInt(book.Epoch, 10)}
	e.ctx, e.end = context.WithCancelCause(context.Background())
	return e
}

// err returns why the era has ended, or nil.
func (e *era) err() error { return context.Cause(e.ctx) }

// endEra cancels an era's runs, waits until that is recorded, closes its
// workers, and then has its clients told why and disconnected.
func (h *Host) endEra(e *era, why *wire.Error) (runs, clients int) {
	h.mu.Lock()
	var seats []*seat
	var ending []*run
	for _, t := range h.tasks {
		if r := t.running.Load(); r != nil && r.sender.era == e {
			ending = append(ending, r)
		}
		for _, s := range t.seats() {
			if s.era == e {
				seats = append(seats, s)
			}
		}
	}
	e.end(why)
	h.mu.Unlock()

	for _, r := range ending {
		<-r.done
	}
	var closing sync.WaitGroup
	for _, s := range seats {
		closing.Go(s.close)
	}
	closing.Wait()
	leaving := h.connected(func(c *connection) bool { return c.era == e })
	for _, c := range leaving {
		if why.Code == wire.ShuttingDown {
			closing.Go(func() { c.hangUp(why) })
		} else {
			// The request that ended the era is among those that a hang-up waits for.
			h.goroutines.Go(func() { c.hangUp(why) })
		}
	}
	closing.Wait()
	return len(ending), len(leaving)
}

// byHost is the actor of what the host does by itself.
var byHost = event.Actor{Client: "host"}
