package eventlog

import (
	"database/sql"
	"errors"
	"fmt"

	"taskhost/eventlog/event"
)

// span selects the revisions after one and up to another. With merge, adjacent deltas are read as one event.
type span struct {
	after, until int64
	merge        bool
}

// A page of events ends once it has this many, or this many bytes.
const (
	pageEvents = 4096
	pageBytes  = 256 << 10
)

// Read calls fn with each of a task's events after one revision and up to another, in bounded memory.
// If until is 0, it reads to the end.
func (r *Reader) Read(task event.ID, after, until int64, fn func(event.Event) error) error {
	return r.scanTask(task, span{after, until, false}, fn)
}

// ReadMerged is [Reader.Read] with adjacent deltas merged.
func (r *Reader) ReadMerged(task event.ID, after, until int64, fn func(event.Event) error) error {
	return r.scanTask(task, span{after, until, true}, fn)
}

func (r *Reader) scanTask(id event.ID, q span, fn func(event.Event) error) error {
	task, _, err := r.find(id)
	if err != nil {
		return err
	}
	if q.until <= 0 {
		q.until = maxRevision
	}
	return r.scan(task, q, fn)
}

func (r *Reader) scan(task ref, q span, fn func(event.Event) error) error {
	for {
		events, err := r.page(task, q)
		if len(events) == 0 {
			return err
		}
		for _, e := range events {
			if err := fn(e); err != nil {
				return err
			}
		}
		q.after = events[len(events)-1].Revision
	}
}

// page returns the first events of q, or none if q has no more. A page ends
// before a damaged row, and the request for the next page returns the error.
func (r *Reader) page(task ref, q span) ([]event.Event, error) {
	var (
		events           []event.Event
		last, count, ms  int64
		receipt, data    sql.RawBytes
		kind             string
		output           sql.NullString
		outputBlock      sql.RawBytes
		next, size, rows = q.after + 1, 0, 0
	)
	if q.after >= q.until {
		return nil, nil
	}
	err := r.db.each(`SELECT key & 0xffffffff, count, receipt, time, kind, events.data, output, payloads.data
		FROM events LEFT JOIN payloads ON hash = output WHERE key > ? AND key <= ? ORDER BY key`,
		[]any{key(task.n, q.after), key(task.n, maxRevision)},
		[]any{&last, &count, &receipt, &ms, &kind, &data, &output, &outputBlock}, func() (err error) {
			e := event.Event{Task: task.id, Revision: last - count + 1, Time: fromMillis(ms)}
			// Only the first row may begin before the revision that is wanted next.
			follows := e.Revision == next || rows == 0 && e.Revision < next
			if count < 1 || e.Revision < 1 || !follows || len(receipt) != len(e.Receipt) {
				return fmt.Errorf("%w: the revisions have a gap or an overlap, or a receipt is malformed", errMalformed)
			}
			e.Receipt = event.ID(receipt)
			var more []event.Event
			if isDelta(event.Kind(kind)) {
				more, err = decodeStretch(events, e, event.Kind(kind), count, data, q)
			} else {
				e.Data, err = decodeSingle(event.Kind(kind), count, data, output.Valid, outputBlock)
				more = append(events, e)
			}
			if err != nil {
				return err
			}
			for _, e := range more[len(events):] {
				size += weight(e.Data)
			}
			events, next = more, last+1
			size += len(data)
			rows++
			if last >= q.until || size >= pageBytes || len(events) >= pageEvents {
				return errEnough
			}
			return nil
		})
	if len(events) > 0 {
		if q.merge {
			events = event.Merge(events)
		}
		return events, nil
	}
	if errors.Is(err, errMalformed) || isCorrupt(err) {
		err = damaged(task.id, next, err)
	}
	return nil, err
}

func decodeSingle(kind event.Kind, count int64, raw []byte, hasOutput bool, outputBlock []byte) (event.Data, error) {
	data, err := event.Decode(kind, raw)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	} else if count != 1 {
		return nil, errMalformed
	}
	if ended, ok := data.(*event.ToolEnded); ok && hasOutput {
		output, err := decompress(outputBlock)
		ended.Output = string(output)
		return ended, err
	}
	return data, nil
}

// weight estimates the bytes that an event takes in memory or on the wire.
func weight(data event.Data) int {
	const overhead = 160
	if d := event.DeltaOf(data); d != nil {
		return overhead + len(d.Text)
	}
	size := overhead
	switch d := data.(type) {
	case *event.MessageAdmitted:
		size += blocksWeight(d.Blocks)
	case *event.MessageImported:
		size += blocksWeight(d.Blocks)
	case *event.ToolCalled:
		size += len(d.Input) + diffsWeight(d.Diffs)
	case *event.ToolUpdated:
		size += len(d.Input) + diffsWeight(d.Diffs)
	case *event.ToolEnded:
		size += len(d.Output) + diffsWeight(d.Diffs)
	case *event.StepEnded:
		size += len(d.Carry)
	case *event.ContextCompacted:
		size += len(d.Summary)
	case *event.AgentUpdated:
		size += len(d.Update)
	case *event.Unknown:
		size += len(d.Raw)
	}
	return size
}

func diffsWeight(diffs []event.Diff) (size int) {
	for _, d := range diffs {
		size += len(d.New)
		if d.Old != nil {
			size += len(*d.Old)
		}
	}
	return size
}

func blocksWeight(blocks []event.Block) (size int) {
	const blockOverhead = 96
	for _, b := range blocks {
		size += blockOverhead + len(b.Text)
	}
	return size
}

// Payload returns the bytes of a payload that a task refers to.
func (r *Reader) Payload(id event.ID, hash string) ([]byte, error) {
	task, _, err := r.find(id)
	if err != nil {
		return nil, err
	}
	var block []byte
	found, err := r.db.one(`SELECT data FROM payload_uses JOIN payloads USING (hash) WHERE task = ? AND hash = ?`, []any{task.n, hash}, &block)
	if err != nil {
		return nil, err
	} else if !found {
		return nil, fmt.Errorf("payload %.64q of task %s %w", hash, id, ErrNotFound)
	}
	data, err := decompress(block)
	if err != nil || event.Hash(data) != hash {
		return nil, fmt.Errorf("payload %s of task %s %w: its content does not match its hash", hash, id, ErrDamaged)
	}
	return append([]byte{}, data...), nil
}
