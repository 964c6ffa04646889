package client

import (
	"context"
	"errors"

	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// Progress is one step of following a subscription: an update, a change in the
// link to the host, or both.
type Progress struct {
	wire.Update // empty if only the link changed
	Link        Link
	// Current says that the subscription has caught up on the present connection.
	Current bool
	// Outage is set once for each time that the host is gone, and says why.
	Outage error
	// Lost is set once each time that the client gives up reconnecting, after all
	// the updates that had arrived. Following goes on after [Client.Reopen].
	Lost error
}

// Advance waits for the next update or change in the link. Unlike
// [Subscription.Next] it outlasts the loss of the host. It fails only when ctx
// ends, or when the host or [Subscription.Close] has ended the subscription.
func (s *Subscription) Advance(ctx context.Context) (Progress, error) {
	for {
		// The link is read first, so whatever arrived before it was lost is in the queue.
		s.client.mu.Lock()
		link, changed, connection := s.client.link, s.client.changed, s.client.conn
		s.client.mu.Unlock()
		d, arrived, err := s.pop()
		if err != nil {
			return Progress{}, err
		}
		if errors.Is(link.Err, ErrClosed) {
			return Progress{}, ErrClosed
		}
		if d.update.Live {
			s.caughtUp = d.conn
		}
		p := Progress{Update: d.update, Link: link, Current: connection != nil && connection == s.caughtUp}
		var gone <-chan struct{}
		if s.reportedOutage != link.Up.Done() {
			gone = link.Up.Done()
		}
		if !arrived && gone != nil && link.Up.Err() != nil {
			p.Outage, s.reportedOutage = context.Cause(link.Up), gone
		}
		if !arrived && s.reportedLink != changed && link.State == Lost {
			p.Lost = link.Err
		}
		if arrived && link.State == Lost {
			return p, nil // the change is reported once the queue is empty
		}
		if arrived || p.Outage != nil || s.reportedLink != changed {
			s.reportedLink = changed
			return p, nil
		}
		select {
		case <-s.arrived:
		case <-changed:
		case <-gone:
		case <-ctx.Done():
			return Progress{}, ctx.Err()
		}
	}
}

// StateAt returns a task as it stood at a cursor, to which the events after
// that cursor apply. If the log does not hold the cursor, held is false.
func (c *Client) StateAt(ctx context.Context, task event.ID, cursor event.Cursor) (state projections.State, held bool, err error) {
	if cursor.Revision == 0 {
		return state, true, nil
	}
	then, err := Call(ctx, c, wire.GetSnapshot, wire.SnapshotRequest{Task: task, At: cursor.Revision})
	if err == nil && then.State.Cursor == cursor {
		return then.State, true, nil
	}
	if errors.Is(err, wire.Invalid) || errors.Is(err, wire.NotFound) {
		err = nil
	}
	return state, false, err
}
