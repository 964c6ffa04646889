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

// admit makes a request that happens once. It sees it through even if the page
// goes, so that the receipt has a definite answer when the page is back.
func admit[P any, O interface {
	*P
	wire.Once
}](d *Desktop, m wire.Method[P, wire.Admission]) func(context.Context, *client.Client, P) (wire.Admission, error) {
	return func(ctx context.Context, c *client.Client, request P) (wire.Admission, error) {
		ctx = context.WithoutCancel(ctx)
		defer d.sending.hold(*O(&request).ReceiptField())()
		if send, ok := any(&request).(*wire.SendRequest); ok {
			if err := d.attach(ctx, c, send); err != nil {
				return wire.Admission{}, err
			}
		}
		return client.Admit[P, O](ctx, c, m, request)
	}
}

func (d *Desktop) settle(ctx context.Context, c *client.Client, request wire.LookupRequest) (wire.LookupResult, error) {
	defer d.sending.hold(request.Receipt)()
	return client.Call(ctx, c, wire.Lookup, request)
}
