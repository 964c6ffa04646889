package content

import "taskhost/eventlog/event"

// A batch is committed at either of these sizes, which keeps other tasks' commits from waiting long.
const (
	batchEvents = 256
	batchBytes  = 2 << 20
)

// Batch commits events that carry content in groups, so that thousands of files
// cost neither a sync each nor memory for all.
type Batch struct {
	Commit func([]event.Data) error

	events []event.Data
	size   int
}

// Add queues an event, and commits the queue if it is full.
func (b *Batch) Add(data event.Data) error {
	b.events = append(b.events, data)
	for _, p := range event.Payloads(data) {
		b.size += len(p.Data)
	}
	if len(b.events) < batchEvents && b.size < batchBytes {
		return nil
	}
	return b.Flush()
}

// Flush commits the queue.
func (b *Batch) Flush() error {
	events := b.events
	b.events, b.size = nil, 0
	if len(events) == 0 {
		return nil
	}
	return b.Commit(events)
}
