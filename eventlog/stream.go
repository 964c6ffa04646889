package eventlog

import (
	"runtime"
	"sync/atomic"
	"time"

	"taskhost/eventlog/event"
)

// Stream appends to a task in order. Once one of its events fails to commit,
// so do all that follow: the log never holds the later half of a reply without
// the earlier. It is safe for concurrent use.
//
// The caller must not change an event that it has passed. The log takes the bytes out of its payloads.
type Stream struct {
	task   *Task
	failed func(error)
	err    atomic.Pointer[error]
}

// Stream returns a new stream. Its first failure is passed to failed, which
// may be nil and must not block or call the log.
func (t *Task) Stream(failed func(error)) *Stream { return &Stream{task: t, failed: failed} }

// Err returns why the stream has failed, or nil.
func (s *Stream) Err() error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *Stream) fail(err error) {
	if s.err.CompareAndSwap(nil, &err) && s.failed != nil {
		s.failed(err)
	}
}

// Emit queues an event, and waits only while the log is behind. A delta that
// follows a pause is committed on the spot, if the writer is free.
func (s *Stream) Emit(data event.Data) error {
	if err := s.Err(); err != nil {
		return err
	}
	payloads, err := prepare(data)
	if err != nil {
		return err
	}
	s.task.emitted.Store(true)
	l := s.task.log
	wasEmpty, full := l.enqueue(request{Entry{Data: data}, payloads, s, nil})
	if full {
		l.flush()
	}
	if full || !wasEmpty {
		return nil
	}
	// Committing a lone delta here is sooner than waking a goroutine to do it.
	committed := event.DeltaOf(data) != nil && l.pace.Allow() && l.tryFlush()
	if committed {
		// The readers that the commit woke run before the producer's next read.
		// That takes about 5% off a delta's latency; see docs/performance.md.
		runtime.Gosched()
	} else {
		l.emitted.Ring()
	}
	return nil
}

// queueWait is how long the events of [Stream.Queue] wait for a commit to join.
const queueWait = 2 * time.Millisecond

// Queue adds events that commit together, as part of the commit that its caller is about to make.
// If that takes longer than [queueWait], they commit without it. Sharing takes 4% off a shell step.
func (s *Stream) Queue(data ...event.Data) error {
	requests := make([]request, len(data))
	for i, d := range data {
		payloads, err := prepare(d)
		if err != nil {
			return err
		}
		requests[i] = request{Entry{Data: d}, payloads, s, nil}
	}
	s.task.emitted.Store(true)
	s.task.log.enqueue(requests...)
	s.task.log.overdue.Reset(queueWait)
	return s.Err()
}

// Append commits entries together, after everything queued before them.
func (s *Stream) Append(entries ...Entry) ([]event.Event, error) {
	events, err := s.task.log.AppendTogether([]*Stream{s}, [][]Entry{entries})
	if err != nil {
		return nil, err
	}
	return events[0], nil
}

// AppendTogether commits entries to several streams in one transaction, and returns each stream's events.
func (l *Log) AppendTogether(streams []*Stream, entries [][]Entry) ([][]event.Event, error) {
	events := make([][]event.Event, len(streams))
	var requests []request
	for i, stream := range streams {
		for _, entry := range entries[i] {
			payloads, err := prepare(entry.Data)
			if err != nil {
				return nil, err
			}
			requests = append(requests, request{entry, payloads, stream, &events[i]})
		}
	}
	l.enqueue(requests...)
	l.flush()
	return events, streams[0].Err() // A failed commit fails every stream in it.
}

// Entries wraps events whose receipts the log is to mint.
func Entries(data ...event.Data) []Entry {
	entries := make([]Entry, len(data))
	for i, d := range data {
		entries[i].Data = d
	}
	return entries
}
