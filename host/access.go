package host

import (
	"errors"
	"fmt"
	"math"

	"taskhost/eventlog"
	"taskhost/eventlog/event"
	"taskhost/host/wire"
	"taskhost/projections"
)

// open returns a task of the client's account, which the caller releases. A
// task of another account is reported as not found.
func (c *Client) open(id event.ID) (*task, error) {
	t, err := c.host.open(id)
	if err != nil {
		if c.owns(id) != nil {
			return nil, notFound(id)
		}
		return nil, err
	}
	if t.log.Account() != c.epoch.account {
		t.release()
		return nil, notFound(id)
	}
	return t, nil
}

// owns fails unless a task belongs to the client's account. It works on damaged and deleted tasks too.
func (c *Client) owns(id event.ID) error {
	account, err := c.host.log.Account(id)
	if err == nil && account != c.epoch.account {
		return notFound(id)
	}
	return err
}

func notFound(id event.ID) error { return fmt.Errorf("task %s %w", id, eventlog.ErrNotFound) }

// isUnreadable reports whether err says that a task is unknown, deleted or damaged.
func isUnreadable(err error) bool {
	return errors.Is(err, eventlog.ErrNotFound) || errors.Is(err, eventlog.ErrDeleted) || errors.Is(err, eventlog.ErrDamaged)
}

// allTasks lists the account's tasks in a folder's project, or with no folder all of them.
func (c *Client) allTasks(folder string) ([]projections.Summary, error) {
	tasks, _, err := c.host.log.List(eventlog.Filter{Account: c.epoch.account, Project: project(folder), Limit: math.MaxInt})
	return tasks, err
}

func (c *Client) stateOf(id event.ID) (*projections.State, error) {
	return with(c, id, func(t *task) (*projections.State, error) { return t.state(), nil })
}

// with calls fn with a task of the client's account.
func with[R any](c *Client, id event.ID, fn func(*task) (R, error)) (R, error) {
	t, err := c.open(id)
	if err != nil {
		var none R
		return none, err
	}
	defer t.release()
	return fn(t)
}

// deciding is [with] for a decision: fn runs under the task's lock, after the
// end of the task's last run has been recorded.
func deciding[R any](c *Client, id event.ID, fn func(*task) (R, error)) (R, error) {
	return with(c, id, func(t *task) (R, error) {
		t.awaitEarlierEpochs(c.epoch)
		t.mu.Lock()
		defer t.mu.Unlock()
		err := t.settle()
		if t.deleting {
			err = fmt.Errorf("task %s %w", id, eventlog.ErrDeleted)
		}
		if err != nil {
			var none R
			return none, err
		}
		return fn(t)
	})
}

// update is [deciding] for a decision that has no result.
func (c *Client) update(id event.ID, fn func(*task) error) error {
	_, err := deciding(c, id, func(t *task) (wire.None, error) { return wire.None{}, fn(t) })
	return err
}

// awaitEarlierEpochs waits for a run of an earlier epoch to end. Such an end
// marks every queued message as held, so a message of this epoch must be queued after it.
func (t *task) awaitEarlierEpochs(current *accountEpoch) {
	for current.err() == nil {
		r := t.running.Load()
		if r == nil || r.sender.epoch == current {
			return
		}
		select {
		case <-r.done:
		case <-current.ctx.Done():
		}
	}
}
