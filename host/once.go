package host

import (
	"context"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/eventlog/json"
	"taskhost/host/wire"
)

// keyedLocks has a lock for each key, such as a receipt.
type keyedLocks[K comparable] struct {
	held sync.Map // for each key that is locked, a channel that is closed when it is unlocked
}

func (l *keyedLocks[K]) lock(key K) (unlock func()) {
	released := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(key, released)
		if !taken {
			break
		}
		<-other.(chan struct{})
	}
	return func() {
		l.held.Delete(key)
		close(released)
	}
}

// once calls admit, unless the receipt has been admitted before. In that case
// same compares the event that was admitted with this request. If they agree the
// first answer is repeated, and otherwise the request is a conflict.
//
// No digest of the request is stored, so a deleted task leaves no trace of its text.
func (c *Client) once(receipt event.ID, same func(*task, event.Data) bool, admit func() (event.Event, error)) (wire.Admission, error) {
	if receipt.IsZero() {
		return wire.Admission{}, wire.Errorf(wire.Invalid, "the request needs a receipt: a ULID that the client mints")
	}
	defer c.host.receipts.lock(receipt)()
	first, err := c.host.log.Lookup(c.epoch.account, receipt)
	switch {
	case err != nil:
		return wire.Admission{}, err
	case first == nil && c.overtaken.take(receipt):
		return wire.Admission{}, wire.Errorf(wire.Overtaken, "receipt %s was reported as not admitted; send it again to admit it", receipt)
	case first == nil:
		e, err := admit()
		return wire.Admission{Task: e.Task, Revision: e.Revision, Receipt: e.Receipt}, err
	case first.Deleted:
		return wire.Admission{}, wire.Errorf(wire.Deleted, "receipt %s was admitted to a task that has been deleted", receipt)
	}
	return with(c, first.Task, func(t *task) (wire.Admission, error) {
		e, err := t.log.Event(first.Revision)
		if err == nil && !same(t, e.Data) {
			err = wire.Errorf(wire.Conflict, "conflict: receipt %s was used for other content, at revision %d of task %s", receipt, first.Revision, first.Task)
		}
		return wire.Admission{Task: first.Task, Revision: first.Revision, Receipt: receipt}, err
	})
}

// sameJSON compares values as the log would store them.
func sameJSON(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && slices.Equal(x, y)
}

// Lookup says for certain whether a receipt was admitted.
func (c Messages) Lookup(_ context.Context, r wire.LookupRequest) (wire.LookupResult, error) {
	defer c.host.receipts.lock(r.Receipt)()
	first, err := c.host.log.Lookup(c.epoch.account, r.Receipt)
	switch {
	case err != nil:
		return wire.LookupResult{}, err
	case first == nil:
		// The request may still lie unread in the socket of a client that has given up on it.
		// So its first arrival is refused. A client that still wants it sends it again.
		for _, other := range c.host.clientsOf(c.epoch) {
			if other != c.Client || r.Relayed {
				other.overtaken.add(r.Receipt)
			}
		}
		return wire.LookupResult{}, nil
	case first.Deleted:
		return wire.LookupResult{Deleted: true}, nil
	}
	return wire.LookupResult{Admission: &wire.Admission{Task: first.Task, Revision: first.Revision, Receipt: r.Receipt}}, nil
}

// maxOvertaken is how many overtaken receipts are remembered for one client.
const maxOvertaken = 1024

// overtakenReceipts holds the receipts that another client was told are not
// admitted. The next request with such a receipt is refused, and only a repetition is admitted.
type overtakenReceipts struct {
	mu       sync.Mutex
	receipts []event.ID // oldest first
}

func (o *overtakenReceipts) add(receipt event.ID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if slices.Contains(o.receipts, receipt) {
		return
	}
	if len(o.receipts) == maxOvertaken {
		o.receipts = o.receipts[1:]
	}
	o.receipts = append(o.receipts, receipt)
}

// take forgets a receipt, and reports whether it was there.
func (o *overtakenReceipts) take(receipt event.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.receipts)
	o.receipts = slices.DeleteFunc(o.receipts, func(id event.ID) bool { return id == receipt })
	return len(o.receipts) < before
}
