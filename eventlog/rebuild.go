package eventlog

import (
	"errors"

	"taskhost/eventlog/event"
	"taskhost/projections"
)

// Rebuild drops a task's stored projections and folds them again from its events.
func (l *Log) Rebuild(id event.ID) error {
	t := l.hold(id)
	defer t.Release()
	t.load.Do(func() { t.loadErr = t.read() })
	if t.loadErr != nil && !errors.Is(t.loadErr, ErrDamaged) {
		return t.loadErr
	}
	return t.noted(l.refold(t))
}

// refold holds the writer throughout, so that no event comes between. If the
// events cannot all be read it changes nothing.
func (l *Log) refold(t *Task) error {
	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if t.stored.deleted {
		return deleted(t.ID())
	}
	state, w, n := new(projections.State), &l.w, t.ref.n
	err := w.transact(false, false, func() error {
		for _, step := range projectionErasures {
			for changed := int64(1); changed > 0; {
				var err error
				changed, err = w.changes(step, n)
				if err != nil {
					return err
				}
			}
		}
		err := l.scan(t.ref, span{0, maxRevision, true}, func(e event.Event) error {
			return w.putRows(n, fold(state, []event.Event{e}))
		})
		if err == nil && state.Cursor.Revision == 0 {
			err = damaged(t.ID(), 1, errors.New("it has no events"))
		}
		if err != nil {
			return err
		}
		return errors.Join(w.putSummary(n, state.Summary()), w.exec(`UPDATE tasks SET damage = NULL WHERE n = ?`, n))
	})
	if d, ok := errors.AsType[*damage](err); ok {
		return d
	} else if err != nil {
		return err
	}
	t.stored = stored{pending: true}
	t.forgetRecent()
	t.state.Store(state)
	signal(l.untidy)
	return nil
}
