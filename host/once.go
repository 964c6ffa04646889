package host

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
)

// receiptLocks lets one request at a time deal with a receipt.
type receiptLocks struct {
	mu   sync.Mutex
	held map[event.ID]chan struct{}
}

func (l *receiptLocks) lock(receipt event.ID) (unlock func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.held[receipt] != nil {
		released := l.held[receipt]
		l.mu.Unlock()
		<-released
		l.mu.Lock()
	}
	if l.held == nil {
		l.held = map[event.ID]chan struct{}{}
	}
	released := make(chan struct{})
	l.held[receipt] = released
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.held, receipt)
		close(released)
	}
}

// once admits a request unless its receipt has been. Then it gives the first
// answer if same says that the admitted event had this content. Nothing but
// that event is compared, so a deleted task leaves no digest of its text.
func (c *connection) once(receipt event.ID, same func(*task, event.Data) bool, admit func() (event.Event, error)) (wire.Admission, error) {
	if receipt.IsZero() {
		return wire.Admission{}, wire.Errorf(wire.Invalid, "the request needs a receipt: a ULID that the client mints")
	}
	defer c.host.receipts.lock(receipt)()
	first, err := c.host.log.Lookup(c.era.account, receipt)
	switch {
	case err != nil:
		return wire.Admission{}, err
	case first == nil && c.wasOvertaken(receipt):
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

func init() { handle(wire.Lookup, (*connection).lookUp) }

func (c *connection) lookUp(_ context.Context, r wire.LookupRequest) (wire.LookupResult, error) {
	defer c.host.receipts.lock(r.Receipt)()
	first, err := c.host.log.Lookup(c.era.account, r.Receipt)
	switch {
	case err != nil:
		return wire.LookupResult{}, err
	case first == nil:
		// The request may lie unread in the socket of a client that has given up.
		// Only a client that is still there to repeat it may have it admitted now.
		for _, other := range c.host.connected(func(other *connection) bool { return other != c && other.era == c.era }) {
			other.overtake(r.Receipt)
		}
		return wire.LookupResult{}, nil
	case first.Deleted:
		return wire.LookupResult{Deleted: true}, nil
	}
	return wire.LookupResult{Admission: &wire.Admission{Task: first.Task, Revision: first.Revision, Receipt: r.Receipt}}, nil
}

// maxOvertaken is how many such receipts a connection remembers.
const maxOvertaken = 1024

func (c *connection) overtake(receipt event.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.overtaken, receipt) {
		c.overtaken = append(c.overtaken[max(0, len(c.overtaken)+1-maxOvertaken):], receipt)
	}
}

func (c *connection) wasOvertaken(receipt event.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.overtaken)
	c.overtaken = slices.DeleteFunc(c.overtaken, func(id event.ID) bool { return id == receipt })
	return len(c.overtaken) < before
}
