package host

import (
	"context"

	"taskhost/host/wire"
)

func init() { handle(wire.Follow, (*connection).follow) }

func (c *connection) follow(_ context.Context, r wire.FollowRequest) (wire.None, error) {
	t, err := c.open(r.Task)
	if err != nil {
		return wire.None{}, err
	}
	err = c.subscribe(r.Subscription, r.Task, func(s *subscription) error {
		defer t.release()
		return t.feed(s, r)
	})
	if err != nil {
		t.release()
	}
	return wire.None{}, err
}

// feed is a cursor into the log. It reads only what the client has room for.
func (t *task) feed(s *subscription, r wire.FollowRequest) error {
	head := t.state().Cursor.Revision
	first, at, err := t.opening(r)
	if err != nil {
		return err
	}
	first.Live = at >= head
	if first.Live || first.Reset || first.Snapshot != nil {
		if err := s.send(first); err != nil {
			return err
		}
	}
	for {
		if err := s.awaitRoom(); err != nil {
			return err
		}
		events, committed, err := t.log.Tail(at, !r.Raw)
		switch {
		case err != nil:
		case len(events) == 0:
			err = s.await(committed)
		default:
			behind := at < head
			at = events[len(events)-1].Revision
			err = s.send(wire.Update{Events: events, Live: behind && at >= head})
		}
		if err != nil {
			return err
		}
	}
}

// opening returns what a subscription starts with, and the revision that this leaves it at.
func (t *task) opening(r wire.FollowRequest) (u wire.Update, at int64, err error) {
	if r.From != nil {
		valid, err := t.log.Holds(*r.From)
		if valid || err != nil {
			return u, r.From.Revision, err
		}
		u.Reset = true
		if r.Raw {
			return u, 0, nil
		}
	}
	snapshot, err := t.log.Snapshot(pageSize(r.Rows))
	u.Snapshot = &snapshot
	return u, snapshot.State.Cursor.Revision, err
}
