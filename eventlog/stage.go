package eventlog

import (
	"errors"
	"fmt"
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

// Stage begins a task with the given id.
func (l *Log) Stage(id event.ID, account string) (*Stage, error) {
	s := &Stage{log: l, task: ref{id: id}, account: account, seen: map[event.ID]bool{}}
	err := l.write(false, func(w *writer) (err error) {
		s.task.n, err = w.addTask(event.ID{}, account, statusStaged)
		return err
	})
	return s, err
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
	s.events, s.payloads, s.size = append(s.events, e), append(s.payloads, payloads...), s.size+weight(e.Data)
	for _, p := range payloads {
		s.size += len(p.Data)
	}
	if s.size < packWeight {
		return nil
	}
	return s.log.write(false, s.store)
}

// admissions adds e to the events whose receipts a task has on record, if it is one.
func admissions(before []event.Cursor, e event.Event) []event.Cursor {
	switch d := e.Data.(type) {
	case *event.TaskCopied:
		if !d.Imported {
			return []event.Cursor{e.Cursor()} // the earlier ones are the original's
		}
	case *event.MessageAdmitted, *event.MessageRetried, *event.QuestionAnswered:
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

func (s *Stage) store(w *writer) error {
	err := w.putHistory(s.task.n, s.events, s.payloads, fold(&s.state, event.Merge(s.events)))
	s.events, s.payloads, s.size = nil, nil, 0
	return err
}

// Finish makes the task live, durably.
func (s *Stage) Finish() (*projections.State, error) {
	l, n, id := s.log, s.task.n, s.task.id
	var refusal error
	err := l.write(true, func(w *writer) error {
		if err := s.store(w); err != nil {
			return err
		}
		var live, missing bool
		_, err := w.one(`SELECT EXISTS (SELECT 1 FROM tasks WHERE id = ? AND status = 0),
			EXISTS (SELECT 1 FROM payload_uses WHERE task = ? AND hash NOT IN (SELECT hash FROM payloads))`, []any{id.String(), n}, &live, &missing)
		if live {
			refusal = fmt.Errorf("task %s %w", id, ErrExists)
		} else if missing {
			refusal = fmt.Errorf("a payload of task %s %w", id, ErrNotFound)
		}
		if err != nil || refusal != nil {
			return err
		}
		errs := []error{
			w.exec(`UPDATE tasks SET id = NULL WHERE id = ?`, id.String()),
			w.exec(`UPDATE tasks SET id = ?, status = 0 WHERE n = ?`, id.String(), n),
		}
		for _, at := range s.receipts {
			errs = append(errs, w.putReceipt(n, at))
		}
		_, err = w.putState(n, &s.state)
		return errors.Join(append(errs, err, w.putSummary(n, s.state.Summary()),
			w.exec(`UPDATE summaries SET packed = ? WHERE task = ?`, s.state.Cursor.Revision, n))...)
	})
	if err != nil || refusal != nil {
		return nil, errors.Join(err, refusal)
	}
	s.finished = true
	if l.opts.OnSummary != nil {
		l.opts.OnSummary(s.account, s.state.Summary())
	}
	signal(l.untidy)
	return &s.state, nil
}

// Close discards the stage unless it was finished.
func (s *Stage) Close() {
	if !s.finished {
		s.log.discard(s.task.n)
	}
}
