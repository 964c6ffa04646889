package host

import (
	"errors"
	"fmt"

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
func (c *Client) allTasks(folder string) (all []projections.Summary, err error) {
	filter := eventlog.Filter{Account: c.epoch.account, Project: project(folder), Limit: wire.MaxPage}
	for {
		tasks, next, err := c.host.log.List(filter)
		all = append(all, tasks...)
		if next == "" || err != nil {
			return all, err
		}
		filter.After = next
	}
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
		if t.gone {
			err = fmt.Errorf("task %s %w", id, eventlog.ErrDeleted)
		}
		if err != nil {
			var none R
			return none, err
		}
		return fn(t)
	})
}

// awaitEarlierEpochs waits for a run of an earlier epoch to end. That ending
// holds every queued message, so a message of this epoch must be queued after it.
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
