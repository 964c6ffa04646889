package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// ErrExists is the error for finishing a stage under the id of a live task.
var ErrExists = errors.New("exists already")

// Stage builds a task from events that already have their receipts and times,
// for a fork or an import. Nobody sees the task until it is whole. A stage
// belongs to one goroutine, and must be closed.
type Stage struct {
	log      *Log
	task     ref
	account  string
	state    projections.State
	events   []event.Event // not stored yet
	payloads []event.Payload
	size     int
	receipts []event.Cursor
	seen     map[event.ID]bool
	finished bool
}

// Stage begins a task with the given id. Nothing is written until it has a batch of events.
func (l *Log) Stage(id event.ID, account string) *Stage {
	return &Stage{log: l, task: ref{id: id}, account: account, seen: map[event.ID]bool{}}
}

// Revision returns the revision of the last event added.
func (s *Stage) Revision() int64 { return s.state.Cursor.Revision + int64(len(s.events)) }

// Add takes the next event. A payload without its bytes must be in the log already.
func (s *Stage) Add(e event.Event) error {
	if e.Revision != s.Revision()+1 || e.First != 0 {
		return fmt.Errorf("revision %d follows revision %d", e.Revision, s.Revision())
	}
	payloads, err := prepare(e.Data)
	if err != nil {
		return err
	}
	e.Task, e.Time = s.task.id, fromMillis(e.Time.UnixMilli())
	if event.DeltaOf(e.Data) == nil {
		if s.seen[e.Receipt] {
			return fmt.Errorf("receipt %s is used twice", e.Receipt)
		}
		s.seen[e.Receipt] = true
	}
	s.receipts = admissions(s.receipts, e)
	s.events = append(s.events, e)
	s.payloads = append(s.payloads, payloads...)
	s.size += weight(e.Data)
	for _, p := range payloads {
		s.size += len(p.Data)
	}
	if s.size < packWeight {
		return nil
	}
	return s.store()
}

// admissions is given the events so far whose receipts belong in the receipts table, and returns them after e.
func admissions(before []event.Cursor, e event.Event) []event.Cursor {
	switch d := e.Data.(type) {
	case *event.TaskCopied:
		if !d.Imported {
			return []event.Cursor{e.Cursor()} // The earlier receipts belong to the original.
		}
	case *event.MessageAdmitted, *event.MessageRetried, *event.QuestionAnswered, *event.TaskRewound:
		return append(before, e.Cursor())
	}
	return before
}

// Append adds a new event, minting its receipt if that is zero.
func (s *Stage) Append(receipt event.ID, data event.Data) error {
	if receipt.IsZero() {
		receipt = event.NewID()
	}
	return s.Add(event.Event{Revision: s.Revision() + 1, Receipt: receipt, Time: time.Now(), Data: data})
}

// State returns the task as of the last event added.
func (s *Stage) State() *projections.State {
	state := s.state
	fold(&state, event.Merge(s.events))
	return &state
}

// maxOpenWork bounds what an archive can make a task's state hold. The time to fold an event grows with the open work.
const maxOpenWork = 5000

// store writes the events that have gathered. Until the task is finished it has
// no id and no account, so no list, search or lookup finds it.
func (s *Stage) store() error {
	ctx, l := context.Background(), s.log
	if s.task.n == 0 {
		var n int64
		err := l.write(false, func(w *writer) (err error) {
			n, err = w.addTask(event.ID{}, "", statusStaged)
			return err
		})
		if err != nil {
			return err
		}
		s.task.n = n
	}
	n, events, payloads := s.task.n, s.events, s.payloads
	s.events, s.payloads, s.size = nil, nil, 0
	rows := fold(&s.state, event.Merge(events))
	if open := len(s.state.Queue) + len(s.state.Open); open > maxOpenWork {
		return fmt.Errorf("a task with %d queued messages and open steps %w; the limit is %d", open, ErrTooLarge, maxOpenWork)
	}
	return cmp.Or(
		writeEach(ctx, l, payloads, func(w *writer, p event.Payload) error { return w.putPayload(n, p) }),
		writeEach(ctx, l, slices.Collect(stretches(events)), func(w *writer, stretch []event.Event) error { return w.putStretch(n, stretch) }),
		writeEach(ctx, l, rows, func(w *writer, row settledRow) error { return w.putRow(n, row) }),
	)
}

// Finish makes the task live, durably.
func (s *Stage) Finish() (*projections.State, error) {
	if err := s.complete(); err != nil {
		return nil, err
	}
	l, n, id := s.log, s.task.n, s.task.id.String()
	var exists bool
	err := l.write(true, func(w *writer) (err error) {
		exists, err = w.exists(`SELECT 1 FROM tasks WHERE id = ? AND status = 0`, id)
		if err != nil || exists {
			return err
		}
		return errors.Join(
			w.exec(`UPDATE tasks SET id = NULL WHERE id = ?`, id),
			w.exec(`UPDATE tasks SET id = ?, account = ?, status = 0 WHERE n = ?`, id, s.account, n),
			w.exec(`UPDATE summaries SET account = ?, packed = ? WHERE task = ?`, s.account, s.state.Cursor.Revision, n),
		)
	})
	if err != nil {
		return nil, err
	} else if exists {
		return nil, fmt.Errorf("task %s %w", id, ErrExists)
	}
	s.finished = true
	if l.opts.OnSummary != nil {
		l.opts.OnSummary(s.account, s.state.Summary())
	}
	l.untidy.Ring()
	return &s.state, nil
}

// complete stores all that remains. It indexes the task too, so that no search has to wait for that.
func (s *Stage) complete() error {
	if err := s.store(); err != nil {
		return err
	}
	ctx, l, n := context.Background(), s.log, s.task.n
	missing, err := l.db.exists(`SELECT 1 FROM payload_uses WHERE task = ? AND hash NOT IN (SELECT hash FROM payloads)`, n)
	if err != nil {
		return err
	} else if missing {
		return fmt.Errorf("a payload of task %s %w", s.task.id, ErrNotFound)
	}
	if err := writeEach(ctx, l, s.receipts, func(w *writer, at event.Cursor) error { return w.putReceipt(n, at) }); err != nil {
		return err
	}
	err = l.write(false, func(w *writer) error {
		_, err := w.putState(n, &s.state)
		return errors.Join(err, w.putSummary(n, s.state.Summary()))
	})
	if err != nil {
		return err
	}
	return l.index(ctx, s.task, &s.state, false)
}

// Close discards the stage unless it was finished.
func (s *Stage) Close() {
	if !s.finished && s.task.n != 0 {
		s.log.discard(s.task.n)
	}
}
