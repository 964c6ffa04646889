package host

import "taskhost/host/wire"

// Feed is the source of a subscription's updates. It does work only when it is
// asked, so a slow subscriber costs nothing. One goroutine uses it, and closes it.
type Feed interface {
	// Next returns the next update. If there is none yet, it returns a channel
	// instead, which receives when it is worth asking again.
	Next() (update wire.Update, later <-chan struct{}, err error)
	Close()
}

// Follow returns a task's events, after a cursor or a snapshot.
func (c Reader) Follow(r wire.FollowRequest) (Feed, error) {
	t, err := c.open(r.Task)
	if err != nil {
		return nil, err
	}
	f := &taskFeed{client: c.Client, task: t, request: r, head: t.state().Cursor.Revision}
	t.followers.add(f)
	return f, nil
}

// taskFeed is a cursor into a task's log.
type taskFeed struct {
	client  *Client
	task    *task
	request wire.FollowRequest
	head    int64 // the subscriber is live once it has this revision
	opened  bool
	at      int64 // the last revision that the subscriber has
}

func (f *taskFeed) Next() (wire.Update, <-chan struct{}, error) {
	if !f.opened {
		f.opened = true
		first, err := f.open()
		first.Live = f.at >= f.head
		if err != nil || first.Live || first.Reset || first.Snapshot != nil {
			return first, nil, err
		}
	}
	events, committed, err := f.task.log.Tail(f.at, !f.request.Raw)
	if err != nil || len(events) == 0 {
		return wire.Update{}, committed, err
	}
	wasBehind := f.at < f.head
	f.at = events[len(events)-1].Revision
	return wire.Update{Events: events, Live: wasBehind && f.at >= f.head}, nil, nil
}

// open places the cursor, and returns what the subscriber needs before any event.
func (f *taskFeed) open() (first wire.Update, err error) {
	if from := f.request.From; from != nil {
		valid, err := f.task.log.Holds(*from)
		if err != nil {
			return first, err
		}
		if valid {
			f.at = from.Revision
			return first, nil
		}
		first.Reset = true
		if f.request.Raw {
			return first, nil
		}
	}
	snapshot, err := f.task.log.Snapshot(pageSize(f.request.Rows))
	first.Snapshot = &snapshot
	f.at = snapshot.State.Cursor.Revision
	return first, err
}

func (f *taskFeed) Close() {
	f.task.followers.remove(f)
	f.task.release()
}
