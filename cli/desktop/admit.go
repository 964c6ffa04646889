package desktop

import (
	"context"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/client"
	"taskhost/host/wire"
)

// admissions keeps a lookup from overtaking the request that it asks about.
type admissions struct {
	mu   sync.Mutex
	busy map[event.ID]chan struct{}
}

// hold waits until nothing else is being done with a receipt. Call the result when done.
func (a *admissions) hold(receipt event.ID) (release func()) {
	for {
		a.mu.Lock()
		earlier := a.busy[receipt]
		if earlier == nil {
			break
		}
		a.mu.Unlock()
		<-earlier
	}
	defer a.mu.Unlock()
	if a.busy == nil {
		a.busy = map[event.ID]chan struct{}{}
	}
	done := make(chan struct{})
	a.busy[receipt] = done
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.busy, receipt)
		close(done)
	}
}

func (d *Desktop) settle(ctx context.Context, c *client.Client, request wire.LookupRequest) (wire.LookupResult, error) {
	defer d.sending.hold(request.Receipt)()
	return client.Call(ctx, c, wire.Lookup, request)
}
